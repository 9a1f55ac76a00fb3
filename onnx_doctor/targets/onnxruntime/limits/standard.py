"""Limits of the other standard operators."""

from collections.abc import Iterator

from onnx import TensorProto

from onnx_doctor.analysis.op import Op
from onnx_doctor.model.dtypes import dtype_name
from onnx_doctor.targets.onnxruntime.limits.registry import limit
from onnx_doctor.targets.target import Refusal
from onnx_doctor.text.wording import quote

_PER_TENSOR_ZERO_POINTS = {
    "ConvInteger": "w_zero_point",
    "MatMulInteger": "a_zero_point",
    "QLinearMatMul": "a_zero_point",
}
_HALF, _BOOL, _STRING = TensorProto.FLOAT16, TensorProto.BOOL, TensorProto.STRING
_UNREDUCIBLE = {
    "add": (_HALF,),
    "mul": (_HALF, _STRING),
    "max": (_BOOL, _STRING),
    "min": (_BOOL, _STRING),
}
_BUILT_IN_LOCALES = ("", "C", "POSIX", "C.UTF-8", "C.utf8")


@limit("RNN", "GRU", "LSTM")
def recurrent(op: Op) -> Iterator[Refusal]:
    if op.attribute("layout"):
        yield Refusal(
            "has layout=1 (batch first), which {runtime} does not implement.",
            "Use layout=0, with a Transpose before and after.",
        )
    if op.attribute("hidden_size") is None:
        yield Refusal("has no hidden_size, which {runtime} requires.", "Set it to the last dimension of R.")


@limit("GRU", "LSTM")
def gated_recurrent(op: Op) -> Iterator[Refusal]:
    if (clip := op.attribute("clip", 1)) <= 0:
        yield Refusal(
            f"has clip {clip:g}, but {{runtime}} needs it positive.", "Drop `clip` to clip nothing."
        )
    if op.input(0).dtype == TensorProto.DOUBLE:
        text = "is in float64, which {runtime} lists for this kernel but does not implement."
        yield Refusal(text, "Export the model in float32.", fails="run")


@limit(*_PER_TENSOR_ZERO_POINTS)
def per_tensor_zero_point(op: Op) -> Iterator[Refusal]:
    operand = _PER_TENSOR_ZERO_POINTS[op.node.op_type]
    if isinstance(size := op.input(operand).size, int) and size > 1:
        text = f"has {op.label(operand)} as {operand}, but {{runtime}} fails to run with more than one."
        yield Refusal(text, "Quantize this operand per tensor.", "run")


@limit("QLinearConv")
def filter_zero_points(op: Op) -> Iterator[Refusal]:
    if len(set(op.numbers("w_zero_point") or ())) > 1:
        text = f"has differing zero points in {op.label('w_zero_point')}, but {{runtime}} needs them equal."
        yield Refusal(text, "Quantize the weights symmetrically.", fails="run", lifted=(1, 27))


@limit("ScatterND", "ScatterElements")
def scatter_reduction(op: Op) -> Iterator[Refusal]:
    reduction, dtype = op.attribute("reduction"), op.input(0).dtype
    if dtype in _UNREDUCIBLE.get(reduction, ()) and 0 not in (op.shape("updates") or ()):
        # In float16 the runtime may choose to compute the node in float32, along with its neighbours.
        yield Refusal(
            f"reduces {dtype_name(dtype)} with {reduction}, which {{runtime}} does not implement.",
            "Cast to another type around this node.",
            fails="maybe" if dtype == _HALF else "run",
        )


@limit("ReduceMax", "ReduceMin")
def extreme_of_no_truth_values(op: Op) -> Iterator[Refusal]:
    if op.input(0).dtype == _BOOL and op.input(0).size == 0 and op.output().size != 0:
        yield Refusal("reduces an empty bool tensor, which {runtime} may refuse to run.", fails="maybe")


@limit("LpNormalization")
def norm_order(op: Op) -> Iterator[Refusal]:
    if (order := op.attribute("p", 2)) not in (1, 2):
        yield Refusal(f"has p={order}, but {{runtime}} implements only 1 and 2.")


@limit("Softmax", "LogSoftmax", "Hardmax")
def axis_after_the_last(op: Op) -> Iterator[Refusal]:
    """The first version flattens from `axis` on, so that it may equal the rank."""
    if op.version < 11 and (axis := op.attribute("axis", 1)) == op.input(0).rank:
        text = f"has axis {axis}, but {{runtime}} needs one of the axes of {op.label(0)}."
        yield Refusal(text, "Set axis to the last axis.", fails="run")


@limit("Einsum")
def summed_ellipsis(op: Op) -> Iterator[Refusal]:
    operands, arrow, result = op.attribute("equation", "").replace(" ", "").partition("->")
    if not arrow or "..." in result:
        return
    for position, term in enumerate(operands.split(",")):
        if "..." in term and (op.input(position).rank or 0) > len(term) - len("..."):
            text = f"sums over the '...' of {op.label(position)}, which {{runtime}} needs in the output."
            yield Refusal(text, "Write a letter for each of those axes.", fails="run")
            return


@limit("DFT")
def inverse_real_transform(op: Op) -> Iterator[Refusal]:
    if op.attribute("inverse") and op.attribute("onesided"):
        yield Refusal("is both inverse and onesided, which {runtime} cannot combine.", lifted=(1, 25))


@limit("RotaryEmbedding")
def partial_rotation(op: Op) -> Iterator[Refusal]:
    if op.attribute("rotary_embedding_dim") and not op.attribute("num_heads"):
        yield Refusal("has rotary_embedding_dim, with which {runtime} needs num_heads.", lifted=(1, 24))


@limit("RotaryEmbedding")
def short_rotary_cache(op: Op) -> Iterator[Refusal]:
    length, rows = op.dim("X", -2), op.dim("cos_cache", 0)
    if op.has("position_ids") and isinstance(length, int) and isinstance(rows, int) and length > rows:
        text = f"gets {length} tokens, but {{runtime}} needs a row for each in {op.label('cos_cache')}."
        yield Refusal(text, "Export with longer caches.", fails="run")


@limit("StringNormalizer")
def locale(op: Op) -> Iterator[Refusal]:
    name = op.attribute("locale", "en_US.UTF-8")
    if name in _BUILT_IN_LOCALES:
        return
    folds_case = not op.attribute("is_case_sensitive")
    stopwords = bool(op.attribute("stopwords"))
    always = op.attribute("case_change_action", "NONE") != "NONE" or (folds_case and stopwords)
    yield Refusal(
        f"needs the locale {quote(name)}. {{runtime}} fails without it, as in a slim container.",
        fails="maybe",
        lifted=None if always else (1, 27) if folds_case or stopwords else (1, 18),
        rule="locale-required",
    )
