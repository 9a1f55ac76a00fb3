"""ONNX Runtime's operators that scikit-learn, TensorFlow and Whisper converters use."""

from onnx import TensorProto

from onnx_doctor.analysis.algebra.clauses import Cause
from onnx_doctor.analysis.algebra.dims import UNKNOWN
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.formulas import Work, no_arithmetic, per_input, per_output
from onnx_doctor.analysis.operators.microsoft.operands import MICROSOFT, float_type, shared_type
from onnx_doctor.analysis.operators.requirements import indices_below, positive
from onnx_doctor.analysis.operators.standard.strings import check_pattern
from onnx_doctor.analysis.operators.standard.vision import grid_sample_cost, roi_align_cost
from onnx_doctor.analysis.operators.table import Outputs, cost, operator
from onnx_doctor.analysis.value_facts import tensor


@operator("Tokenizer", domain=MICROSOFT)
def tokenizer(op: Op) -> Outputs:
    shared_type(op, [0], [TensorProto.STRING])
    check_pattern(op, "tokenexp")
    if "mincharnum" in op.attributes:
        positive(op, "mincharnum")
    return tensor(None if op.shape(0) is None else (*op.ranked(0, 1, 2), UNKNOWN), TensorProto.STRING)


@operator("MurmurHash3", domain=MICROSOFT)
def murmur_hash(op: Op) -> Outputs:
    return tensor(op.shape(0), TensorProto.UINT32 if op.attribute("positive", 1) else TensorProto.INT32)


@operator("CDist", domain=MICROSOFT)
def pairwise_distances(op: Op) -> Outputs:
    dtype = float_type(op, 0, 1)
    rows, features = op.ranked(0, 2)
    return tensor((rows, op.expect(1, (UNKNOWN, features))[0]), dtype)


@cost("CDist", domain=MICROSOFT)
def distances_cost(op: Op) -> Work:
    return Work(other=3 * op.output().size * op.dim(0, -1))


@operator("CropAndResize", domain=MICROSOFT)
def crop_and_resize(op: Op) -> Outputs:
    batch, channels, _, _ = op.ranked(0, 4)
    (regions,) = op.expect(2, op.expect(1, (UNKNOWN, 4))[:1])
    indices_below(op, 2, batch, f"images in {op.name(0)}")
    op.expect(3, (2,))
    return tensor((regions, channels, *(op.data(3) or (UNKNOWN, UNKNOWN))), op.input(0).dtype)


cost("CropAndResize", domain=MICROSOFT)(roi_align_cost)


@operator("GridSample", domain=MICROSOFT)
def grid_sample(op: Op) -> Outputs:
    batch, channels, _, _ = op.ranked(0, 4)
    batch, height, width, _ = op.expect(1, (batch, UNKNOWN, UNKNOWN, 2))
    return tensor((batch, channels, height, width), op.input(0).dtype)


cost("GridSample", domain=MICROSOFT)(grid_sample_cost)


@operator("Trilu", domain=MICROSOFT)
def trilu(op: Op) -> Outputs:
    return tensor(op.at_least(0, 2), op.input(0).dtype)


@operator("NGramRepeatBlock", domain=MICROSOFT)
def n_gram_repeat_block(op: Op) -> Outputs:
    positive(op, "ngram_size")
    return tensor(op.expect(1, (op.ranked(0, 2)[0], UNKNOWN)), op.input(1).dtype)


cost("MurmurHash3", "Tokenizer", "NGramRepeatBlock", "Trilu", domain=MICROSOFT)(no_arithmetic)


@operator("BeamSearch", "WhisperBeamSearch", domain=MICROSOFT)
def beam_search(op: Op) -> Outputs:
    batch = op.dim(0, 0)
    sequences = tensor((batch, UNKNOWN, UNKNOWN), TensorProto.INT32)
    return [sequences, tensor((batch, UNKNOWN), op.input(5).dtype), tensor((UNKNOWN,) * 4, op.input(5).dtype)]


@operator("GreedySearch", "Sampling", domain=MICROSOFT)
def greedy_search(op: Op) -> Outputs:
    return tensor((op.dim(0, 0), UNKNOWN), TensorProto.INT32)


@operator("UnfoldTensor", domain=MICROSOFT)
def unfold(op: Op) -> Outputs:
    size, step, shape = positive(op, "size"), positive(op, "step", 1), op.shape(0)
    if shape is None:
        return tensor(None, op.input(0).dtype)
    axis = op.axis(op.attribute("dim", -1), len(shape), "dim")
    message = f"has windows of {size}, but axis {axis} of {op.label(0)} is shorter."
    op.at_most(size, shape[axis], message, cause=Cause.WINDOW)
    windows = (shape[axis] - size) // step + 1
    return tensor((*shape[:axis], windows, *shape[axis + 1 :], size), op.input(0).dtype)


@operator("DynamicTimeWarping", domain=MICROSOFT)
def dynamic_time_warping(op: Op) -> Outputs:
    float_type(op, 0)
    if len(op.ranked(0, 2, 3)) == 3:
        op.expect(0, (1, UNKNOWN, UNKNOWN))
    return tensor((2, UNKNOWN), TensorProto.INT32)


cost("UnfoldTensor", domain=MICROSOFT)(no_arithmetic)
cost("DynamicTimeWarping", domain=MICROSOFT)(per_input(3))


@operator("MemcpyFromHost", "MemcpyToHost")
def copy_between_devices(op: Op) -> Outputs:
    return op.input(0)


cost("MemcpyFromHost", "MemcpyToHost")(no_arithmetic)


# These have no inference of their own.
cost("ExpandDims", "GatherND", "Pad", domain=MICROSOFT)(no_arithmetic)
cost("Range", domain=MICROSOFT)(per_output(1))
cost("Unique", domain=MICROSOFT)(per_input(1))
