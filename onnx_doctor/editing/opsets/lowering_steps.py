"""How a node of each version of an operator is said in the version before.

Most versions only add types, attributes with a default, or optional operands, and `step_down` sees to
those from the schemas. A step here deals with the rest: what moved, and what changed its meaning.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from onnx import TensorProto, helper

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.schemas import Signature, signature
from onnx_doctor.editing.opsets.expansions import WRITTEN_OUT, expand
from onnx_doctor.editing.opsets.rewritten_node import RewrittenNode, UnconvertibleError
from onnx_doctor.text.wording import quote

Step = Callable[[RewrittenNode], None]

_REVIEWED = 25
"""Past this opset, a version is left only if it is described in the same words as the one before."""
_STEPS: dict[tuple[str, int], list[Step]] = {}
_REDUCTIONS = "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd"
_REDUCTIONS += " ReduceSumSquare"
_SOFTMAXES = "Softmax LogSoftmax Hardmax"
_GAINED_VALUES = {
    ("Pad", 19): ("mode", {"wrap"}),
    ("Resize", 19): ("coordinate_transformation_mode", {"half_pixel_symmetric"}),
    ("ScatterElements", 18): ("reduction", {"max", "min"}),
    ("ScatterND", 18): ("reduction", {"max", "min"}),
}
_REDEFINED = {("GroupNormalization", 21), ("Resize", 11), ("Resize", 10), ("NonMaxSuppression", 11)}


def step_down(lowered: RewrittenNode) -> None:
    key = lowered.op_type, lowered.version
    if key in _GAINED_VALUES and (value := lowered.get((gained := _GAINED_VALUES[key])[0])) in gained[1]:
        raise UnconvertibleError(f"its {gained[0]} {quote(value)} is not there before")
    new = lowered.formal
    for step in _STEPS.get(key, ()):
        step(lowered)
    old = signature("", lowered.op_type, new.version - 1)
    if old is None and lowered.op_type in WRITTEN_OUT:
        expand(lowered)
        return
    if old is None or old.deprecated:
        raise UnconvertibleError("the operator is not there before")
    if key in _REDEFINED or (new.version > _REVIEWED and _wording(new) != _wording(old)):
        raise UnconvertibleError("the operator was redefined there")
    for name in [name for name in lowered.attributes if name not in old.attribute_types]:
        if lowered.take(name) != new.defaults.get(name):
            raise UnconvertibleError(f"its attribute {quote(name)} is not there before")
    _fit_ports(lowered, old)
    lowered.version = old.version


@cache
def _wording(formal: Signature) -> list[object]:
    schema = formal.schema
    parts: tuple[Any, ...] = (*schema.inputs, *schema.outputs, *schema.attributes.values())
    return [schema.doc, *(part.description for part in parts)]


def _fit_ports(lowered: RewrittenNode, old: Signature) -> None:
    for side, names, counts, formal in (
        ("operands", lowered.inputs, old.input_counts, old.input),
        ("results", lowered.outputs, old.output_counts, old.output),
    ):
        while len(names) >= counts.stop and not names[-1]:
            names.pop()
        if len(names) not in counts or any(formal(at).required for at, name in enumerate(names) if not name):
            raise UnconvertibleError(f"it takes other {side} before")
        for at, name in enumerate(names):
            info = lowered.info(name)
            if info.type_string and info.type_string not in formal(at).types:
                raise UnconvertibleError(f"{quote(name)} cannot be {info.type_text} before")
    bound: dict[str, str] = {}
    for at, name in enumerate(lowered.inputs):
        spelled, parameter = lowered.info(name).type_string, old.input(at)
        if spelled and parameter.homogeneous and bound.setdefault(parameter.variable, spelled) != spelled:
            raise UnconvertibleError("its operands must have one type before")


def _leaving(version: int, op_types: str) -> Callable[[Step], Step]:
    def register(step: Step) -> Step:
        for op_type in op_types.split():
            _STEPS.setdefault((op_type, version), []).append(step)
        return step

    return register


def _require(holds: object, reason: str) -> None:
    if not holds:
        raise UnconvertibleError(reason)


def _to_attribute(lowered: RewrittenNode, position: int, name: str, *, single: bool = False) -> None:
    if elements := lowered.take_constant(position):
        lowered.set(name, elements[0] if single else elements)


@_leaving(18, _REDUCTIONS)
@_leaving(13, "ReduceSum")
def _reduction(lowered: RewrittenNode) -> None:
    _to_attribute(lowered, 1, "axes")
    _require(not lowered.take("noop_with_empty_axes") or "axes" in lowered.attributes, "it reduces no axis")


@_leaving(13, "Squeeze Unsqueeze")
def _axes(lowered: RewrittenNode) -> None:
    _require(lowered.operand(1).size != 0, "its list of axes is empty")
    _to_attribute(lowered, 1, "axes")


@_leaving(18, "Split")
def _split_evenly(lowered: RewrittenNode) -> None:
    if count := lowered.take("num_outputs"):
        size = lowered.shape()[lowered.from_the_front(lowered.get("axis"))]
        if size % count != 0:
            if not isinstance(size, int):
                raise UnconvertibleError("its parts may differ in size")
            part = -(-size // count)
            parts = [part] * (count - 1) + [size - part * (count - 1)]
            lowered.inputs[1:] = [lowered.constant(TensorProto.INT64, parts)]


@_leaving(13, "Split")
def _split(lowered: RewrittenNode) -> None:
    _to_attribute(lowered, 1, "split")


@_leaving(13, _SOFTMAXES)
def _softmax(lowered: RewrittenNode) -> None:
    """The old one works on all axes from `axis` on, which is the same for the last."""
    axis = lowered.get("axis")
    if axis != -1 and (at := lowered.from_the_front(axis)) != len(lowered.shape()) - 1:
        order = list(range(len(lowered.shape())))
        order[at], order[-1], axis = order[-1], at, -1
        lowered.precede("Transpose", perm=order)
        lowered.follow("Transpose", perm=order)
    lowered.set("axis", axis)


@_leaving(14, "Reshape")
def _reshape(lowered: RewrittenNode) -> None:
    if lowered.take("allowzero"):
        target, source = lowered.operand(1).data, lowered.operand(0).shape or ()
        _require(
            target is not None
            and all(
                size == -1 or dims.bounds(size)[0] > 0 or (at < len(source) and dims.same(size, source[at]))
                for at, size in enumerate(target)
            ),
            "its target may hold a 0, which would copy a size",
        )


@_leaving(15, "Shape")
def _shape(lowered: RewrittenNode) -> None:
    start, end = lowered.take("start"), lowered.take("end")
    if start or end is not None:
        end = dims.LARGEST if end is None else end
        if lowered.target < 10:
            lowered.follow("Slice", starts=[start], ends=[end])
        else:
            lowered.follow("Slice", [start], [end])


@_leaving(15, "CastLike")
def _cast_like(lowered: RewrittenNode) -> None:
    _require(dtype := lowered.operand(1).dtype, "the type that it casts to is not known")
    lowered.op_type, lowered.inputs[1] = "Cast", ""
    lowered.set("to", dtype)


@_leaving(19, "Cast CastLike QuantizeLinear")
def _saturate(lowered: RewrittenNode) -> None:
    """It concerns only the float8 types, which came with it."""
    lowered.take("saturate")


@_leaving(21, "QuantizeLinear")
def _output_type(lowered: RewrittenNode) -> None:
    if lowered.has(2) or lowered.get("output_dtype") == TensorProto.UINT8:
        lowered.take("output_dtype")


@_leaving(13, "QuantizeLinear DequantizeLinear")
def _per_tensor(lowered: RewrittenNode) -> None:
    _require(lowered.operand(1).size == 1, "it has a scale for each index of an axis")
    lowered.take("axis")


@_leaving(19, "AveragePool")
@_leaving(18, "LpPool")
@_leaving(10, "MaxPool")
def _dilations(lowered: RewrittenNode) -> None:
    if set(lowered.get("dilations") or ()) <= {1}:
        lowered.take("dilations")


@_leaving(22, "AveragePool LpPool MaxPool")
def _last_window(lowered: RewrittenNode) -> None:
    if not lowered.get("ceil_mode"):
        return
    kernel = lowered.get("kernel_shape")
    count, shape = len(kernel), lowered.operand(0).shape
    sizes = shape[2:] if shape else [dims.UNKNOWN] * count
    strides, dilations = (lowered.get(name) or [1] * count for name in ("strides", "dilations"))
    pads = lowered.get("pads") or [0] * 2 * count
    for size, width, stride, dilation, before, after in zip(
        sizes, kernel, strides, dilations, pads, pads[count:], strict=False
    ):
        extent = (width - 1) * dilation + 1
        if stride + after > extent:
            last = dims.ceil_divide(size + before + after - extent, max(stride, 1)) * stride
            is_inside = dims.at_most(last + 1, size + before)
            _require(is_inside, "with ceil_mode, a last window in the padding counts before")


@_leaving(11, "AveragePool Conv ConvTranspose LpPool MaxPool")
def _same_padding(lowered: RewrittenNode) -> None:
    strides = set(lowered.get("strides") or ())
    is_plain = lowered.get("auto_pad") in ("NOTSET", "VALID") or strides <= {1}
    _require(is_plain and "output_shape" not in lowered.attributes, "its automatic padding was redefined")


@_leaving(13, "Resize")
def _resize(lowered: RewrittenNode) -> None:
    for position in range(1, min(3, len(lowered.inputs))):
        lowered.inputs[position] = lowered.inputs[position] or lowered.constant(TensorProto.FLOAT, [])


@_leaving(20, "GridSample")
def _grid_sample(lowered: RewrittenNode) -> None:
    _require(len(lowered.shape()) == 4, "it takes only images before")
    mode = lowered.get("mode")
    lowered.set("mode", {"linear": "bilinear", "cubic": "bicubic"}.get(mode, mode))


@_leaving(20, "DFT")
def _dft(lowered: RewrittenNode) -> None:
    (axis, *_) = lowered.take_constant(2) or [-2]
    lowered.set("axis", lowered.from_the_front(axis))


@_leaving(16, "RoiAlign")
def _roi_align(lowered: RewrittenNode) -> None:
    mode = lowered.take("coordinate_transformation_mode")
    _require(mode == "output_half_pixel", "it does not shift by half a pixel before")


@_leaving(24, "Attention")
def _attention(lowered: RewrittenNode) -> None:
    if lowered.has(3):
        keys = lowered.shape(1)[-2] + (lowered.shape(4)[-2] if lowered.has(4) else 0)
        _require(dims.same(lowered.shape(3)[-1], keys), "its mask may be shorter than the keys")


@_leaving(12, "Dropout")
def _dropout(lowered: RewrittenNode) -> None:
    _require(not any(lowered.take_constant(2) or ()), "it is in training mode")
    _require(not any(lowered.outputs[1:]), "ONNX Runtime fills its mask with false before")
    lowered.take("seed")
    del lowered.inputs[1:]


@_leaving(12, "Constant")
def _literal(lowered: RewrittenNode) -> None:
    for name in lowered.attributes.keys() - {"value", "sparse_value"}:
        dtype = {"i": TensorProto.INT64, "f": TensorProto.FLOAT, "s": TensorProto.STRING}[name[6]]
        proto, value = lowered.attributes[name], lowered.take(name)
        if dtype == TensorProto.STRING:
            value = list(proto.strings) if isinstance(value, list) else proto.s
        shape, elements = ([len(value)], value) if isinstance(value, list) else ([], [value])
        lowered.set("value", helper.make_tensor("", dtype, shape, elements))


@_leaving(11, "Clip")
def _clip(lowered: RewrittenNode) -> None:
    _require(lowered.operand(0).dtype == TensorProto.FLOAT, "its bounds are float32 before")
    for position, name in ((1, "min"), (2, "max")):
        _to_attribute(lowered, position, name, single=True)
    if {"min", "max"} <= lowered.attributes.keys():
        _require(lowered.get("min") <= lowered.get("max"), "its minimum may not be above its maximum before")


@_leaving(11, "Pad")
def _pad(lowered: RewrittenNode) -> None:
    _require(
        not lowered.has(2) or lowered.operand(0).dtype != TensorProto.DOUBLE, "its value is float32 before"
    )
    _to_attribute(lowered, 1, "pads")
    _to_attribute(lowered, 2, "value", single=True)


@_leaving(11, "Slice")
def _slice_axes(lowered: RewrittenNode) -> None:
    if lowered.has(3) and not all(dims.bounds(axis)[0] >= 0 for axis in lowered.operand(3).data or [-1]):
        dtype = lowered.operand(3).dtype
        lowered.inputs[3] = lowered.constant(
            dtype, [lowered.from_the_front(axis) for axis in lowered.take_constant(3) or ()]
        )


@_leaving(10, "Slice")
def _slice(lowered: RewrittenNode) -> None:
    _require(set(lowered.take_constant(4) or ()) <= {1}, "it has no steps before")
    for position, name in enumerate(("starts", "ends", "axes"), 1):
        _to_attribute(lowered, position, name)


@_leaving(10, "TopK")
def _top_k(lowered: RewrittenNode) -> None:
    _to_attribute(lowered, 1, "k", single=True)


@_leaving(10, "Dropout")
def _mask_type(lowered: RewrittenNode) -> None:
    _require(not any(lowered.outputs[1:]), "its mask has another type before")


@_leaving(11, "Gather OneHot")
def _indices(lowered: RewrittenNode) -> None:
    """Indices from the data are taken not to be negative. ONNX Runtime allows those at any opset."""
    known = lowered.operand(lowered.op_type == "Gather").data or ()
    _require(not any(isinstance(each, int) and each < 0 for each in known), "it has a negative index")


@_leaving(11, f"ArgMax ArgMin Compress Concat Flatten Gather Split Squeeze TopK ReduceSum {_REDUCTIONS}")
@_leaving(11, f"Unsqueeze {_SOFTMAXES}")
def _count_from_the_front(lowered: RewrittenNode) -> None:
    if (axis := lowered.get("axis")) is not None and axis < 0:
        lowered.set("axis", lowered.from_the_front(axis))
    if min(axes := lowered.get("axes") or [0]) < 0:
        rank = len(lowered.shape()) + len(axes) * (lowered.op_type == "Unsqueeze")
        lowered.set("axes", [axis + rank * (axis < 0) for axis in axes])


@_leaving(11, "If")
def _branches(lowered: RewrittenNode) -> None:
    """Also a branch that never runs has to fit, and the node's own results say nothing of that one."""
    shapes, *others = map(lowered.result_shapes, lowered.node.subgraphs)
    are_known = all(shape is not None and dims.UNKNOWN not in shape for shape in shapes)
    _require(are_known and others == [shapes], "its branches must give one shape before")


@_leaving(11, "Scan")
def _scan(lowered: RewrittenNode) -> None:
    axes = (*(lowered.get("scan_input_axes") or ()), *(lowered.get("scan_output_axes") or ()))
    _require(min(axes, default=0) >= 0, "it has a negative axis")
