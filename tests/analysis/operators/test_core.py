"""The everyday operators of the default domain: shapes, indices, layers and reductions."""

import numpy as np
import pytest

from onnx_doctor.analysis.algebra.dims import Expr
from tests.single_nodes import (
    assert_broken,
    assert_doubtful,
    assert_sound,
    case,
    findings,
    inferred,
    passes_checker,
    run,
)

CONV = case("Conv", "f[1,4,5,5] f[6,4,3,3] f[6]")
DECONV = case("ConvTranspose", "f[1,4,5] f[4,2,3]", strides=[2])
POOL = case("MaxPool", "f[1,2,6,6]", kernel_shape=[2, 2])
EINSUM = case("Einsum", "f[5,2,3] f[3,4]", equation="...ij,jk")
GRU = case("GRU", "f[5,2,3] f[1,12,3] f[1,12,4] - i[2]=5,2", 2, hidden_size=4)
BATCH_NORM = case("BatchNormalization", "f[2,3,4] f[3] f[3] f[3] f[3]")
GROUP_NORM = case("GroupNormalization", "f[2,6,4] f[6] f[6]", num_groups=2)
RESHAPE = case("Reshape", "f[2,6] l[2]=0,-1")
PAD = case("Pad", "f[3,4] l[2]=1,2 - l[1]=-1")
SPLIT = case("Split", "f[7,2] l[2]=3,4", 2)
RESIZE = case("Resize", "f[1,2,4,4] - f[4]=1,1,2,2")
SIZED = RESIZE.but(_2="-", _3="l[4]=1,2,6,6")
ONE_HOT = case("OneHot", "l[2,3] l[]=4 f[2]=0,1")
TOP_K = case("TopK", "f[2,5] l[1]=3", 2)
GATHER = case("GatherND", "f[2,3,4] l[2,1]", batch_dims=1)
SCATTER = case("ScatterND", "f[4] l[2,1]=0,2 f[2]")
FILL = case("ConstantOfShape", "l[2]=2,3")

SOUND = [
    *(CONV, DECONV, POOL, EINSUM, GRU, BATCH_NORM, GROUP_NORM, RESHAPE, PAD, SPLIT, RESIZE, SIZED),
    *(ONE_HOT, TOP_K, GATHER, SCATTER),
    DECONV.but(output_shape=[10]),
    DECONV.but(auto_pad="SAME_UPPER"),
    case("MeanVarianceNormalization", "f[2,3,4]", axes=[0, 2]),
    case("LRN", "f[1,3,4,4]", size=3),
    case("Hardmax", "f[2,3]", axis=0),
    case("Softmax@9", "f[2,3]", axis=1),
    case("Sum@7", "f[2,3] f[2,3]"),
    case("RandomNormalLike", "f[2,3]"),
    case("Dropout", "f[2,3] f[]=0.5 b[]=0", 2),
    case("Trilu", "f[2,3] l[]=1"),
    case("Gather", "f[4,3] l[2]=0,-1"),
    case("GatherElements", "f[4,3] l[2,3]=1"),
    case("ArgMax", "f[2,3]"),
    case("Flatten", "f[2,3,4]"),
    case("Tile", "f[2,3] l[2]=2,1"),
    case("SplitToSequence", "f[5,2] l[2]=2,3"),
    case("SplitToSequence", "f[4,2] l[]=1", keepdims=0),
    case("BatchNormalization@7", "f[2,3,4] f[3,4] f[3,4] f[3,4] f[3,4]", spatial=0),
]
BROKEN = {
    "invalid-attribute-value": [
        CONV.but(group=0),
        DECONV.but(output_shape=[5, 5]),
        EINSUM.but(equation="i1,jk"),
        EINSUM.but(equation="ijk"),
        EINSUM.but(equation="bij,jk->ii"),
        GRU.but(hidden_size=0),
        GRU.but(direction="both"),
        GRU.but(activations=["Tanh"]),
        GRU.but(activations=["Tanh", "Swish"]),
        GROUP_NORM.but(num_groups=0),
        SPLIT.but(_1="-", num_outputs=3),
        GATHER.but(batch_dims=-1),
        FILL.but(value=np.ones(2, "float32")),
        case("Transpose", "f[2,3]", perm=[0, 0]),
        case("DepthToSpace", "f[1,4,2,2]", blocksize=0),
        case("Cast", "f[2]", to=0),
        case("Mod", "f[2] f[2]"),
        case("RandomNormal", "", shape=[2, -1]),
    ],
    "invalid-operand-value": [
        RESHAPE.but(_1="l[2]=-1,-1"),
        RESHAPE.but(_1="l[3]=2,6,0"),
        PAD.but(_1="l[4]=1"),
        PAD.but(_1="l[2]=-3"),
        SPLIT.but(_1="l[2]=8,-1"),
        RESIZE.but(_2="f[4]=1,1,0,2"),
        RESIZE.but(_2="f[2]=2"),
        RESIZE.but(_1="f[2]=0,1", coordinate_transformation_mode="tf_crop_and_resize"),
        SIZED.but(_3="l[4]=1,2,0,6"),
        ONE_HOT.but(_1="l[]=0"),
        TOP_K.but(_1="l[1]=-1"),
        case("Expand", "f[2,1] l[2]=-1,3"),
        case("Range", "l[] l[] l[]=0"),
        case("Dropout", "f[2] f[]=1.5"),
        case("SplitToSequence", "f[5,2] l[]=0"),
        case("Col2Im", "f[1,4,1] l[2]=2,2 l[1]=2"),
    ],
    "conflicting-arguments": [
        BATCH_NORM.but(training_mode=1),
        SPLIT.but(num_outputs=2),
        RESIZE.but(_3="l[4]=1,2,6,6"),
        RESIZE.but(_2="-"),
        case("Constant", "", value_int=1, value_float=1.0),
        case("DFT", "f[2,8,2]", onesided=1),
    ],
    "rank-mismatch": [
        CONV.but(_0="f[1,4,5]"),
        POOL.but(_0="f[1,2,6]"),
        EINSUM.but(_1="f[2,3,4]"),
        BATCH_NORM.but(_1="f[1,3]"),
        GATHER.but(_1="l[2,3]"),
        case("Transpose", "f[2,3]", perm=[0, 2, 1]),
        case("Slice", "f[] l[1]=0 l[1]=1"),
        case("Concat", "f[2,3] f[2]", axis=0),
        case("Clip", "f[2] f[2]"),
    ],
    "dimension-mismatch": [
        DECONV.but(pads=[6, 6]),
        GROUP_NORM.but(_1="f[2]"),
        GATHER.but(_1="l[3,1]"),
        case("ArgMax", "f[2,0]", axis=1),
        case("Col2Im", "f[1,4,1] l[2]=1,1 l[2]=2,2"),
    ],
    "axis-out-of-range": [
        case("Unsqueeze", "f[2] l[2]=0,-3"),
        case("MeanVarianceNormalization", "f[2,3]", axes=[2]),
    ],
    "element-count-mismatch": [ONE_HOT.but(_2="f[3]")],
    "index-out-of-range": [GRU.but(_4="i[2]=6")],
    "inference-failure": [
        case("STFT", "f[2,32,2] l[]=4 - l[]=8"),
        GROUP_NORM.but(_2="f[1]"),
        case("Reshape", "f[0,3] l[2]=0,-1", allowzero=1),
    ],
    "broadcast-mismatch": [case("Sum@7", "f[2,3] f[3]"), case("Gemm", "f[2,3] f[3,4] f[1,2,4]")],
}
DOUBTFUL = [
    (case("Expand", "f[2,1] l[1,2]=2,3"), "rank-mismatch"),
    (POOL.but(_0="f[1,2,1,1]", ceil_mode=1), "dimension-mismatch"),
    (POOL.but(pads=[1, 1, 1, 1], auto_pad="VALID"), "conflicting-arguments"),
    (SCATTER.but(_1="l[2,1]=2"), "invalid-operand-value"),
    (GATHER.but(_1="l[4,1]"), "dimension-mismatch"),
    (case("Clip", "f[2] f[]=6 f[]=0"), "conflicting-arguments"),
    (case("NonMaxSuppression", "f[1,6,4] f[1,2,6]"), "invalid-operand-value"),
    (case("NonMaxSuppression", "f[1,6,4] f[1,2,6] l[2]=3"), "rank-mismatch"),
]


@pytest.mark.parametrize("node", SOUND, ids=str)
def test_outputs_match_a_real_run(node):
    assert_sound(node)


@pytest.mark.parametrize(
    ("node", "rule"), [(node, rule) for rule, broken in BROKEN.items() for node in broken], ids=str
)
def test_what_the_runtime_refuses_is_an_error(node, rule):
    assert_broken(node, rule)


@pytest.mark.parametrize(("node", "rule"), DOUBTFUL, ids=str)
def test_what_the_runtime_tolerates_is_a_warning(node, rule):
    assert_doubtful(node, rule)


@pytest.mark.parametrize(
    "node",
    [
        case("Reshape@1", "f[2,3]", shape=[3, 2]),
        case("Tile@1", "f[2,3] f[]=2 f[]=0"),
        case("Pad@1", "f[2,3]", paddings=[0, 1, 0, 1]),
        case("Upsample@1", "f[1,1,2,2]", height_scale=2.0, width_scale=2.0),
        case("Cast@1", "f[2,3]", to="FLOAT16"),
        case("PRelu@6", "f[2,3,4] f[3]"),
    ],
    ids=str,
)
def test_versions_that_no_runtime_has_any_more_are_no_error(node):
    assert passes_checker(node)
    assert [message.message for message in findings(node) if message.severity == "error"] == []


def test_bounds_of_random_numbers_in_the_wrong_order():
    """The runtime may abort on this, so it is not run."""
    node = case("RandomUniformLike", "f[2]", low=1.0, high=0.0)
    assert [message.rule.name for message in findings(node)] == ["conflicting-arguments"]


@pytest.mark.parametrize(
    ("node", "is_known"),
    [
        (case("Clip", "l[3]=-4,2,9 l[]=0 l[]=6"), True),
        (case("Mod", "l[2]=-7,7 l[]=3", fmod=1), True),
        (case("Pow", "f[]=49 f[]=0.5"), True),
        (case("Pow", "f[]=50 f[]=0.5"), False),
        (case("NonZero", "l[4]=0,3,0,1"), True),
        (case("Tile", "l[2,2]=1,2,3,4 l[2]=2,3"), True),
        (case("ScatterND", "l[3]=1,2,3 l[2,1]=-1,0 l[2]=8,9"), True),
        (case("ReduceSum", "l[2]=16777217,2"), False),
        (case("Slice", "f[0,3] l[1]=1 l[1]=2"), False),
        (case("Reshape", "f[0,3] l[2]=0,3", allowzero=1), False),
        (case("Range", "f[]=0.5 f[]=2 f[]=0.4"), False),
    ],
    ids=str,
)
def test_constants_are_folded_as_they_are_computed_or_not_at_all(node, is_known):
    (info,), (result,) = inferred(node.build()[0]), run(node)
    assert info.shape == result.shape
    numbers = None if any(isinstance(each, Expr) for each in info.data or ()) else info.data
    assert numbers == (tuple(result.ravel().tolist()) if is_known else None)


def test_a_range_whose_length_hangs_on_rounding_is_left_open():
    assert_sound(case("Range", "f[]=0 f[]=1 f[]=0.1"), unknown=1)
