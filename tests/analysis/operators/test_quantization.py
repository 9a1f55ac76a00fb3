import pytest

from tests.single_nodes import assert_broken, assert_doubtful, assert_sound, case, findings

QUANTIZE = case("QuantizeLinear", "f[2,6] f[6]=1 u[6]=0")
BLOCKED = case("DequantizeLinear", "c[2,6] f[2,2]=1", block_size=4)
MATMUL = case("QLinearMatMul", "u[2,3] f[]=1 u[]=0 u[3,4] f[4]=1 u[4]=0 f[]=1 u[]=0")
CONV = case("QLinearConv", "u[1,3,4,4] f[]=1 u[]=0 u[4,3,1,1]=1 f[4]=1 u[4]=0 f[]=1 u[]=0 i[4]=0")
INTEGER = case("MatMulInteger", "u[2,3] u[3,4] u[]=0 u[4]=0")

SOUND = [
    *(QUANTIZE, BLOCKED, MATMUL, CONV, INTEGER),
    QUANTIZE.but(_1="f[1]=1", _2="u[]=0", axis=7),
    MATMUL.but(_3="u[5,3,4]", _4="f[5,1,4]=1", _5="u[5,1,4]=0"),
    MATMUL.but(_5="u[]=0"),
    CONV.but(_5="u[1]=0"),
    INTEGER.but(_1="u[3]", _3="u[]=0"),
    case("DynamicQuantizeLinear", "f[2,3]", 3),
]
BROKEN = [
    (QUANTIZE.but(axis=0), "scale-shape-mismatch"),
    (QUANTIZE.but(axis=2), "scale-shape-mismatch"),
    (QUANTIZE.but(_0="f[6]"), "scale-shape-mismatch"),
    (QUANTIZE.but(_1="f[1,6]=1", _2="u[1,6]=0"), "scale-shape-mismatch"),
    (QUANTIZE.but(_2="u[]=0"), "zero-point-shape-mismatch"),
    (QUANTIZE.but(_1="f[]=1"), "zero-point-shape-mismatch"),
    (QUANTIZE.but(output_dtype=3), "conflicting-arguments"),
    (QUANTIZE.but(block_size=-1), "invalid-block-size"),
    (BLOCKED.but(block_size=2), "invalid-block-size"),
    (BLOCKED.but(_1="f[]=1"), "invalid-block-size"),
    (BLOCKED.but(_1="f[1,2]=1"), "scale-shape-mismatch"),
    (BLOCKED.but(_2="c[2]=0"), "zero-point-shape-mismatch"),
    (BLOCKED.but(_2="u[2,2]=0"), "operand-types-differ"),
    (MATMUL.but(_4="f[3]=1", _5="u[3]=0"), "scale-shape-mismatch"),
    (MATMUL.but(_2="u[2]=0"), "zero-point-shape-mismatch"),
    (CONV.but(_1="f[3]=1"), "scale-shape-mismatch"),
    (CONV.but(_3="u[8,3,1,1]=1"), "dimension-mismatch"),
    (CONV.but(_5="u[3]=0"), "zero-point-shape-mismatch"),
    (INTEGER.but(_3="u[3]=0"), "zero-point-shape-mismatch"),
    (case("ConvInteger", "u[1,3,4,4] u[4,3,1,1] u[3]=0"), "zero-point-shape-mismatch"),
]


@pytest.mark.parametrize("node", SOUND, ids=str)
def test_outputs_match_a_real_run(node):
    assert_sound(node)


@pytest.mark.parametrize(("node", "rule"), BROKEN, ids=str)
def test_what_the_runtime_refuses_is_an_error(node, rule):
    assert_broken(node, rule)


def test_scales_per_channel_before_their_opset_are_a_warning():
    assert_doubtful(QUANTIZE.at(10), "scale-shape-mismatch")


def test_the_axis_that_fits_is_suggested():
    (message,) = findings(QUANTIZE.but(_0="f[6,2]"))
    assert "2 channels on the default axis 1" in message.message
    assert message.suggestion == "Set axis to 0."


def test_parameters_per_row_are_valid_although_the_cpu_kernel_lacks_them():
    assert findings(INTEGER.but(_2="u[2]=0")) == []
