"""How a node of each version of an operator is said in the version before.

Most versions only add types, attributes with a default, or optional operands, and `step_down` sees to
those from the schemas. A step here deals with the rest: what moved, and what changed its meaning.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from onnx import TensorProto, helper

from onnx_doctor.analysis import dims
from onnx_doctor.analysis.schemas import Signature, signature
from onnx_doctor.surgery.draft import Draft, NoWayDownError
from onnx_doctor.surgery.expansions import WRITTEN_OUT, expand
from onnx_doctor.text.wording import quote

Step = Callable[[Draft], None]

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


def step_down(draft: Draft) -> None:
    key = draft.op_type, draft.version
    if key in _GAINED_VALUES and (value := draft.get((gained := _GAINED_VALUES[key])[0])) in gained[1]:
        raise NoWayDownError(f"its {gained[0]} {quote(value)} is not there before")
    new = draft.formal
    for step in _STEPS.get(key, ()):
        step(draft)
    old = signature("", draft.op_type, new.version - 1)
    if old is None and draft.op_type in WRITTEN_OUT:
        expand(draft)
        return
    if old is None or old.deprecated:
        raise NoWayDownError("the operator is not there before")
    if key in _REDEFINED or (new.version > _REVIEWED and _wording(new) != _wording(old)):
        raise NoWayDownError("the operator was redefined there")
    for name in [name for name in draft.attributes if name not in old.attribute_types]:
        if draft.take(name) != new.defaults.get(name):
            raise NoWayDownError(f"its attribute {quote(name)} is not there before")
    _fit_ports(draft, old)
    draft.version = old.version


@cache
def _wording(formal: Signature) -> list[object]:
    schema = formal.schema
    parts: tuple[Any, ...] = (*schema.inputs, *schema.outputs, *schema.attributes.values())
    return [schema.doc, *(part.description for part in parts)]


def _fit_ports(draft: Draft, old: Signature) -> None:
    for side, names, counts, formal in (
        ("operands", draft.inputs, old.input_counts, old.input),
        ("results", draft.outputs, old.output_counts, old.output),
    ):
        while len(names) >= counts.stop and not names[-1]:
            names.pop()
        if len(names) not in counts or any(formal(at).required for at, name in enumerate(names) if not name):
            raise NoWayDownError(f"it takes other {side} before")
        for at, name in enumerate(names):
            info = draft.info(name)
            if info.type_string and info.type_string not in formal(at).types:
                raise NoWayDownError(f"{quote(name)} cannot be {info.type_text} before")
    bound: dict[str, str] = {}
    for at, name in enumerate(draft.inputs):
        spelled, parameter = draft.info(name).type_string, old.input(at)
        if spelled and parameter.homogeneous and bound.setdefault(parameter.variable, spelled) != spelled:
            raise NoWayDownError("its operands must have one type before")


def _leaving(version: int, op_types: str) -> Callable[[Step], Step]:
    def register(step: Step) -> Step:
        for op_type in op_types.split():
            _STEPS.setdefault((op_type, version), []).append(step)
        return step

    return register


def _require(holds: object, reason: str) -> None:
    if not holds:
        raise NoWayDownError(reason)


def _to_attribute(draft: Draft, position: int, name: str, *, single: bool = False) -> None:
    if elements := draft.take_constant(position):
        draft.set(name, elements[0] if single else elements)


@_leaving(18, _REDUCTIONS)
@_leaving(13, "ReduceSum")
def _reduction(draft: Draft) -> None:
    _to_attribute(draft, 1, "axes")
    _require(not draft.take("noop_with_empty_axes") or "axes" in draft.attributes, "it reduces no axis")


@_leaving(13, "Squeeze Unsqueeze")
def _axes(draft: Draft) -> None:
    _require(draft.operand(1).size != 0, "its list of axes is empty")
    _to_attribute(draft, 1, "axes")


@_leaving(18, "Split")
def _split_evenly(draft: Draft) -> None:
    if count := draft.take("num_outputs"):
        size = draft.shape()[draft.from_the_front(draft.get("axis"))]
        if size % count != 0:
            if not isinstance(size, int):
                raise NoWayDownError("its parts may differ in size")
            part = -(-size // count)
            parts = [part] * (count - 1) + [size - part * (count - 1)]
            draft.inputs[1:] = [draft.constant(TensorProto.INT64, parts)]


@_leaving(13, "Split")
def _split(draft: Draft) -> None:
    _to_attribute(draft, 1, "split")


@_leaving(13, _SOFTMAXES)
def _softmax(draft: Draft) -> None:
    """The old one works on all axes from `axis` on, which is the same for the last."""
    axis = draft.get("axis")
    if axis != -1 and (at := draft.from_the_front(axis)) != len(draft.shape()) - 1:
        order = list(range(len(draft.shape())))
        order[at], order[-1], axis = order[-1], at, -1
        draft.precede("Transpose", perm=order)
        draft.follow("Transpose", perm=order)
    draft.set("axis", axis)


@_leaving(14, "Reshape")
def _reshape(draft: Draft) -> None:
    if draft.take("allowzero"):
        target, source = draft.operand(1).data, draft.operand(0).shape or ()
        _require(
            target is not None
            and all(
                size == -1 or dims.bounds(size)[0] > 0 or (at < len(source) and dims.same(size, source[at]))
                for at, size in enumerate(target)
            ),
            "its target may hold a 0, which would copy a size",
        )


@_leaving(15, "Shape")
def _shape(draft: Draft) -> None:
    start, end = draft.take("start"), draft.take("end")
    if start or end is not None:
        end = dims.LARGEST if end is None else end
        if draft.target < 10:
            draft.follow("Slice", starts=[start], ends=[end])
        else:
            draft.follow("Slice", [start], [end])


@_leaving(15, "CastLike")
def _cast_like(draft: Draft) -> None:
    _require(dtype := draft.operand(1).dtype, "the type that it casts to is not known")
    draft.op_type, draft.inputs[1] = "Cast", ""
    draft.set("to", dtype)


@_leaving(19, "Cast CastLike QuantizeLinear")
def _saturate(draft: Draft) -> None:
    """It concerns only the float8 types, which came with it."""
    draft.take("saturate")


@_leaving(21, "QuantizeLinear")
def _output_type(draft: Draft) -> None:
    if draft.has(2) or draft.get("output_dtype") == TensorProto.UINT8:
        draft.take("output_dtype")


@_leaving(13, "QuantizeLinear DequantizeLinear")
def _per_tensor(draft: Draft) -> None:
    _require(draft.operand(1).size == 1, "it has a scale for each index of an axis")
    draft.take("axis")


@_leaving(19, "AveragePool")
@_leaving(18, "LpPool")
@_leaving(10, "MaxPool")
def _dilations(draft: Draft) -> None:
    if set(draft.get("dilations") or ()) <= {1}:
        draft.take("dilations")


@_leaving(22, "AveragePool LpPool MaxPool")
def _last_window(draft: Draft) -> None:
    _require(not draft.get("ceil_mode"), "with ceil_mode, a last window in the padding counts before")


@_leaving(11, "AveragePool Conv ConvTranspose LpPool MaxPool")
def _same_padding(draft: Draft) -> None:
    strides = set(draft.get("strides") or ())
    is_plain = draft.get("auto_pad") in ("NOTSET", "VALID") or strides <= {1}
    _require(is_plain and "output_shape" not in draft.attributes, "its automatic padding was redefined")


@_leaving(13, "Resize")
def _resize(draft: Draft) -> None:
    for position in range(1, min(3, len(draft.inputs))):
        draft.inputs[position] = draft.inputs[position] or draft.constant(TensorProto.FLOAT, [])


@_leaving(20, "GridSample")
def _grid_sample(draft: Draft) -> None:
    _require(len(draft.shape()) == 4, "it takes only images before")
    mode = draft.get("mode")
    draft.set("mode", {"linear": "bilinear", "cubic": "bicubic"}.get(mode, mode))


@_leaving(20, "DFT")
def _dft(draft: Draft) -> None:
    (axis, *_) = draft.take_constant(2) or [-2]
    draft.set("axis", draft.from_the_front(axis))


@_leaving(16, "RoiAlign")
def _roi_align(draft: Draft) -> None:
    mode = draft.take("coordinate_transformation_mode")
    _require(mode == "output_half_pixel", "it does not shift by half a pixel before")


@_leaving(24, "Attention")
def _attention(draft: Draft) -> None:
    if draft.has(3):
        keys = draft.shape(1)[-2] + (draft.shape(4)[-2] if draft.has(4) else 0)
        _require(dims.same(draft.shape(3)[-1], keys), "its mask may be shorter than the keys")


@_leaving(12, "Dropout")
def _dropout(draft: Draft) -> None:
    _require(not any(draft.take_constant(2) or ()), "it is in training mode")
    _require(not any(draft.outputs[1:]), "ONNX Runtime fills its mask with false before")
    draft.take("seed")
    del draft.inputs[1:]


@_leaving(12, "Constant")
def _literal(draft: Draft) -> None:
    for name in draft.attributes.keys() - {"value", "sparse_value"}:
        dtype = {"i": TensorProto.INT64, "f": TensorProto.FLOAT, "s": TensorProto.STRING}[name[6]]
        proto, value = draft.attributes[name], draft.take(name)
        if dtype == TensorProto.STRING:
            value = list(proto.strings) if isinstance(value, list) else proto.s
        shape, elements = ([len(value)], value) if isinstance(value, list) else ([], [value])
        draft.set("value", helper.make_tensor("", dtype, shape, elements))


@_leaving(11, "Clip")
def _clip(draft: Draft) -> None:
    _require(draft.operand(0).dtype == TensorProto.FLOAT, "its bounds are float32 before")
    for position, name in ((1, "min"), (2, "max")):
        _to_attribute(draft, position, name, single=True)
    if {"min", "max"} <= draft.attributes.keys():
        _require(draft.get("min") <= draft.get("max"), "its minimum may not be above its maximum before")


@_leaving(11, "Pad")
def _pad(draft: Draft) -> None:
    _require(not draft.has(2) or draft.operand(0).dtype != TensorProto.DOUBLE, "its value is float32 before")
    _to_attribute(draft, 1, "pads")
    _to_attribute(draft, 2, "value", single=True)


@_leaving(11, "Slice")
def _slice_axes(draft: Draft) -> None:
    if draft.has(3) and not all(dims.bounds(axis)[0] >= 0 for axis in draft.operand(3).data or [-1]):
        dtype = draft.operand(3).dtype
        draft.inputs[3] = draft.constant(
            dtype, [draft.from_the_front(axis) for axis in draft.take_constant(3) or ()]
        )


@_leaving(10, "Slice")
def _slice(draft: Draft) -> None:
    _require(set(draft.take_constant(4) or ()) <= {1}, "it has no steps before")
    for position, name in enumerate(("starts", "ends", "axes"), 1):
        _to_attribute(draft, position, name)


@_leaving(10, "TopK")
def _top_k(draft: Draft) -> None:
    _to_attribute(draft, 1, "k", single=True)


@_leaving(10, "Dropout")
def _mask_type(draft: Draft) -> None:
    _require(not any(draft.outputs[1:]), "its mask has another type before")


@_leaving(11, "Gather OneHot")
def _indices(draft: Draft) -> None:
    """Indices from the data are taken not to be negative. ONNX Runtime allows those at any opset."""
    known = draft.operand(draft.op_type == "Gather").data or ()
    _require(not any(isinstance(each, int) and each < 0 for each in known), "it has a negative index")


@_leaving(11, f"ArgMax ArgMin Compress Concat Flatten Gather Split Squeeze TopK ReduceSum {_REDUCTIONS}")
@_leaving(11, f"Unsqueeze {_SOFTMAXES}")
def _count_from_the_front(draft: Draft) -> None:
    if (axis := draft.get("axis")) is not None and axis < 0:
        draft.set("axis", draft.from_the_front(axis))
    if min(axes := draft.get("axes") or [0]) < 0:
        rank = len(draft.shape()) + len(axes) * (draft.op_type == "Unsqueeze")
        draft.set("axes", [axis + rank * (axis < 0) for axis in axes])


@_leaving(11, "If")
def _branches(draft: Draft) -> None:
    shapes = (draft.info(name).shape for name in draft.outputs)
    is_one = all(shape is not None and dims.UNKNOWN not in shape for shape in shapes)
    _require(is_one, "its branches must give one shape before")


@_leaving(11, "Scan")
def _scan(draft: Draft) -> None:
    axes = (*(draft.get("scan_input_axes") or ()), *(draft.get("scan_output_axes") or ()))
    _require(min(axes, default=0) >= 0, "it has a negative axis")
