"""What to change where sizes clash at a node. The likely cause shows in its operator and operands.

The same causes make a node fail for every input, or for all but some sizes of a dynamic axis.
"""

from collections.abc import Callable
from itertools import permutations

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim, Shape
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.table import CASTS, KEEPING_ALL, is_among
from onnx_doctor.analysis.structure.data_flow import before, is_fed, lineage, origins
from onnx_doctor.analysis.value_facts import shape_text
from onnx_doctor.lint.context import Context
from onnx_doctor.model.index import Node
from onnx_doctor.text.wording import listing, quote

_Cure = Callable[[Op, Context], str | None]
_CURES: dict[tuple[str, str], list[_Cure]] = {}
_JOINING = ("Add", "Sub", "Mul", "Div", "Sum", "Max", "Min", "Where", "And", "Or", "Concat")
_CHANNELS_FIRST = ("Conv", "ConvTranspose", "BatchNormalization", "InstanceNormalization")
_UPSAMPLING = frozenset({"Resize", "Upsample", "ConvTranspose", "DepthToSpace", "MaxUnpool"})


def cure_for(node: Node, context: Context) -> str | None:
    frames = context.analysis.frames.get(node.graph)
    if not frames or len(frames) > 1 or node.function:
        return None
    op = frames[0].op(node)
    cures = _CURES.get((node.domain, node.op_type), ())
    return next(filter(None, (cure(op, context) for cure in cures)), None)


def freeing_batch(reshape: Op) -> str:
    """For a Reshape whose target starts with a number where its operand has a dynamic size."""
    _, *rest = reshape.data(1) or (0,)
    if rest == [-1]:
        advice = "Write x.flatten(1) or x.view(x.shape[0], -1)."
    elif -1 in rest:
        advice = "Compute the target's first size from x.shape[0], or move the -1 there."
    else:
        advice = f"Make the target {shape_text((-1, *rest))}, or take its first size from x.shape[0]."
    return f"{advice} len(x), int() and literal numbers are traced to the example's size."


def _cure(*op_types: str, domain: str = "") -> Callable[[_Cure], _Cure]:
    """They are tried in the order of this file."""

    def register(cure: _Cure) -> _Cure:
        for op_type in op_types:
            _CURES.setdefault((domain, op_type), []).append(cure)
        return cure

    return register


@_cure(*_CHANNELS_FIRST)
def _channels(op: Op, context: Context) -> str | None:
    shape, weight = op.shape(0), op.shape(1)
    if not shape or not weight:
        return None
    is_conv = op.node.op_type == "Conv"
    channels = op.dim(1, 1) * op.attribute("group", 1) if is_conv else weight[0]
    if not isinstance(channels, int):
        return None
    if len(shape) == len(weight) - 1 and shape[0] == channels:
        return f"{op.name(0)} lacks the batch axis. Add it with Unsqueeze, or give the example input one."
    if len(shape) > 2 and shape[-1] == channels != shape[1]:
        perm = shape_text((0, len(shape) - 1, *range(1, len(shape) - 1)))
        return f"{op.name(0)} has its channels last. Put a Transpose with perm {perm} before this node."
    value = op.node.inputs[0]
    if value and is_fed(value) and len(shape) > 1 and shape[1] != channels:
        return f"Declare axis 1 of the input {op.name(0)} as {channels}, the layer's channels."
    if (
        len(shape) > 1
        and isinstance(shape[1], int)
        and shape[1] != channels
        and op.attribute("group", 1) == 1
    ):
        return f"Build the layer for {shape[1]} channels, or make the one before it give {channels}."
    return None


@_cure("Conv", "ConvTranspose")
def _groups(op: Op, context: Context) -> str | None:
    group, channels = op.attribute("group", 1), op.dim(0, 1)
    if isinstance(channels, int) and group > 1 and channels % group:
        return f"Choose a group that divides the {channels} channels."
    return None


@_cure("Gemm", "MatMul")
def _features(op: Op, context: Context) -> str | None:
    shape, weight = op.shape(0), op.shape(1)
    if not shape or not weight or len(weight) != 2:
        return None
    if op.node.op_type == "Gemm" and len(shape) > 2:
        return "Put a Flatten before it, or use MatMul, which keeps the leading axes."
    features = shape[0 if op.attribute("transA") else -1]
    inner, outer = weight[::-1] if op.attribute("transB") else weight
    if features == inner or UNKNOWN in (features, inner):
        return None
    if features == outer:
        flip = f"Set transB to {1 - op.attribute('transB')}" if op.node.op_type == "Gemm" else "Transpose it"
        return f"{op.name(1)} is stored the other way round. {flip}."
    earlier = (value.producer for value in lineage(op.node.inputs[0], KEEPING_ALL | CASTS))
    flatten = next((node for node in earlier if is_among(node, {"Flatten", "Reshape"})), None)
    if flatten and flatten.inputs and (context.analysis.info(flatten.inputs[0]).rank or 0) > len(shape):
        return (
            f"The layer takes the flattened map of one input size, with {inner} features. "
            "Declare that size, or pool to a fixed size before flattening."
        )
    if inner in shape[1:-1]:
        return f"{op.name(0)} has its {inner} features on axis {shape.index(inner, 1)}. Transpose it."
    if isinstance(features, int) and op.tensor(1):
        return f"Build the layer with in_features={features}, or make {op.name(0)} have {inner} features."
    return None


def _clashes(op: Op) -> list[tuple[int, int, int, Dim, Dim]]:
    """(operand, other operand, axis from the end, their sizes), both ways round, for sizes that differ."""
    shapes = {at: shape for at in range(len(op.inputs))[:8] if (shape := op.shape(at))}
    found = []
    for (a, first), (b, second) in permutations(shapes.items(), 2):
        for axis in range(-min(len(first), len(second)), 0):
            sizes = {first[axis], second[axis]}
            if op.node.op_type == "Concat":
                is_free = op.attribute("axis") in (axis, axis + len(first))
            else:
                is_free = 1 in sizes
            if len(sizes) == 2 and UNKNOWN not in sizes and not is_free:
                found.append((a, b, axis, first[axis], second[axis]))
    return found


@_cure(*_JOINING)
def _input_left_static(op: Op, context: Context) -> str | None:
    """A fixed input, such as a mask, meets axes that are dynamic on another."""
    for operand, _, _, fixed, dynamic in _clashes(op):
        if isinstance(fixed, int) and dims.symbols(dynamic):
            fed = (
                value for value in origins(op.node.inputs[operand]) if is_fed(value) and value.graph.is_main
            )
            shapes = {value: context.analysis.info(value).shape or () for value in fed}
            static = [value for value, shape in shapes.items() if fixed in shape and dynamic not in shape]
            if static and not any(
                dims.symbols(size) & dims.symbols(dynamic) for shape in shapes.values() for size in shape
            ):
                name, declared = quote(static[0].name), shapes[static[0]]
                meant = {size: other for at, _, _, size, other in _clashes(op) if at == operand}
                return (
                    f"The input {name} is fixed at {shape_text(declared)}. Add it to dynamic_axes or "
                    f"dynamic_shapes, as {shape_text(meant.get(size, size) for size in declared)}."
                )
    return None


@_cure(*_JOINING)
def _skip_connection(op: Op, context: Context) -> str | None:
    def keeps_size(node: Node) -> bool:
        return node.op_type not in _UPSAMPLING and node.op_type not in _JOINING

    for operand, other, axis, own, wanted in _clashes(op):
        is_spatial = len(op.shape(operand) or ()) + axis >= 1 and dims.symbols(own) == dims.symbols(wanted)
        earlier = (value.producer for value in origins(op.node.inputs[operand], keeps_size))
        if is_spatial and (
            up := next((node for node in earlier if node and node.op_type in _UPSAMPLING), None)
        ):
            return (
                f"Resize or pad the result of {up.label} to the size of {op.name(other)}, as with "
                "F.interpolate(x, size=skip.shape[2:])."
            )
    return None


@_cure(*_JOINING)
def _stored_operand(op: Op, context: Context) -> str | None:
    for operand, other, axis, fixed, wanted in _clashes(op):
        source = before(op.node.inputs[operand], KEEPING_ALL | CASTS)
        own, shape = op.shape(operand) or (), op.shape(other) or ()
        if not (source and source.constant and isinstance(fixed, int)):
            continue
        name = quote(source.name)
        if len(own) == 1 and fixed in shape[:-1]:
            padded: Shape = (fixed, *[1] * shape[::-1].index(fixed))
            return f"Shapes line up from the right. Reshape {name} to {shape_text(padded)}."
        if dims.symbols(wanted) and source.initializer and len(shape) + axis > 0:
            return (
                f"{name} has entries for {fixed} positions. Slice or interpolate it to the input's size "
                "in the model."
            )
        if dims.symbols(wanted):
            return (
                f"{name} was made for the example's size. Build it from x.shape in the model, "
                "or with zeros_like and the like, and export again."
            )
    return None


@_cure(*_JOINING)
def _missing_axis(op: Op, context: Context) -> str | None:
    for operand, other, *_ in _clashes(op):
        own, shape = op.shape(operand) or (), op.shape(other) or ()
        if len(own) < len(shape) and shape[: len(own)] == own:
            axes = listing(range(len(own), len(shape)))
            return f"Shapes line up from the right. Unsqueeze {op.name(operand)} at axis {axes}."
    return None


@_cure("Reshape")
def _element_count(op: Op, context: Context) -> str | None:
    """A target that is written for another input size, while its first size is still the batch."""
    shape, target = op.shape(0), op.numbers(1)
    if not shape or len(shape) < 2 or not target or len(target) != 2 or target[0] not in (-1, 0, shape[0]):
        return None
    sample = dims.product(shape[1:])
    if sample == target[1] or target[1] < 1 or sample is UNKNOWN:
        return None
    return (
        f"The target expects {target[1]} elements in a sample, but {op.name(0)} has {sample}. Use the "
        "input size that the model was built for, or write x.flatten(1) and resize the next layer."
    )


@_cure("Squeeze")
def _needless_squeeze(op: Op, context: Context) -> str | None:
    return (
        "Remove the squeeze, or index that axis if one entry is meant. PyTorch's squeeze skips an axis "
        "that is not 1, but ONNX's fails."
    )


@_cure("Split")
def _split(op: Op, context: Context) -> str | None:
    size = op.dim(0, op.attribute("axis", 0))
    if isinstance(size, int):
        return f"Give the sizes of the parts, which must add up to {size}."
    if (op.has(1) or op.attribute("split")) and len({info.shape for info in op.outputs}) == 1:
        return (
            "A loop, unbind or split over this axis was unrolled for the example. Work on the whole axis "
            "at once, or put the loop in a function under torch.jit.script."
        )
    return None


@_cure("GroupQueryAttention", "RotaryEmbedding", domain="com.microsoft")
def _short_rotary_cache(op: Op, context: Context) -> str | None:
    is_attention = op.node.op_type == "GroupQueryAttention"
    tokens, rows = (op.scalar(6), op.dim(7, 0)) if is_attention else (op.dim(0, -2), op.dim(2, 0))
    if isinstance(tokens, int) and isinstance(rows, int) and tokens > rows:
        return f"Build the cosine and sine caches for at least {tokens} positions, or send fewer tokens."
    return None


@_cure("GroupQueryAttention", domain="com.microsoft")
def _head_size(op: Op, context: Context) -> str | None:
    features, heads = op.dim(0, 2), op.attribute("num_heads", 0)
    heads += 0 if op.has(1) else 2 * op.attribute("kv_num_heads", 0)
    if isinstance(features, int) and heads > 0 and features % (8 * heads):
        return "Check num_heads and kv_num_heads. If they are right, export this attention without fusing it."
    return None
