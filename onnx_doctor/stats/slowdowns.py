"""What ONNX Runtime made of a model that costs time. docs/measurements.md has what each cure gained."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from onnx import TensorProto

from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.operators.table import UNCHANGING, Kinds, is_among
from onnx_doctor.analysis.quantized_weights import weights_of
from onnx_doctor.analysis.structure.data_flow import ARITHMETIC, before, followers
from onnx_doctor.model.index import Node, Value
from onnx_doctor.running.profiling.attribution import COPIES, LAYOUT_CHANGES
from onnx_doctor.running.profiling.kernels import Kernel
from onnx_doctor.running.runtimes import USUAL, Runtime
from onnx_doctor.text.wording import counted, listing

_LEAST_SHARE = 0.05
"""A cure for less would be lost in the spread of the latency."""
_PRODUCTS = ("MatMul", "Gemm", "Conv", "ConvTranspose")
_FLOAT_PRODUCTS = frozenset({*_PRODUCTS, "FusedMatMul", "FusedGemm", "FusedConv"})
_MOVES = frozenset({"Transpose", "Reshape"})
_SCALING = frozenset({"Reciprocal", "Div", "Mul"})
_LONGEST_WAY = 8
"""Scores may be scaled, masked, reshaped and quantized on their way to a Softmax."""


class _Slowdown(NamedTuple):
    kernels: Sequence[Kernel]
    fact: str
    cure: str = ""
    """It was measured on the CPU, with the optimizer on."""


def slowdowns(kernels: Sequence[Kernel], analysis: Analysis, runtime: Runtime) -> list[str]:
    """The dearest first."""
    found = [
        *_quantized_in_float(kernels, analysis),
        *_weights_dequantized(kernels),
        *_widened(kernels, analysis),
        *_unfused_attention(kernels),
        *_unfused_normalization(kernels),
        *_layout_changes(kernels),
        *_on_the_cpu(kernels, runtime),
    ]
    return [
        f"{fact}: {_share(own, kernels)} of the time. {cure * (runtime == USUAL)}".rstrip()
        for own, fact, cure in sorted(found, key=lambda each: -_seconds(each.kernels))
        if _seconds(own) > _LEAST_SHARE * _seconds(kernels)
    ]


def _seconds(kernels: Iterable[Kernel]) -> float:
    return sum(kernel.seconds for kernel in kernels)


def _share(part: Iterable[Kernel], whole: Iterable[Kernel]) -> str:
    share = _seconds(part) / (_seconds(whole) or 1)
    return f"{share:.0%}" if share >= 0.01 else "under 1%"


def _heads(kernels: Iterable[Kernel], passes: Callable[[Node], object]) -> list[tuple[Kernel, Node]]:
    """Each kernel that does the file's own work, with its first node, if that passes."""
    return [
        (each, each.nodes[0])
        for each in kernels
        if each.nodes and not each.is_added and passes(each.nodes[0])
    ]


def _doing(kernels: Iterable[Kernel], nodes: set[Node]) -> list[Kernel]:
    return [kernel for kernel in kernels if not nodes.isdisjoint(kernel.nodes)]


def _dequantizer(value: Value | None) -> Node | None:
    node = (origin := before(value, _MOVES)) and origin.producer
    return node if node and node.op_type == "DequantizeLinear" else None


def _is_quantized_product(node: Node) -> bool:
    return node.op_type in _PRODUCTS and all(map(_dequantizer, node.inputs[:2]))


def _quantized_in_float(kernels: Sequence[Kernel], analysis: Analysis) -> Iterator[_Slowdown]:
    products = {node for kernel in kernels for node in filter(_is_quantized_product, kernel.nodes)}
    in_float = [each for each in _heads(kernels, products.__contains__) if each[0].op_type in _FLOAT_PRODUCTS]
    for op_type in _PRODUCTS:
        if nodes := {node for _, node in in_float if node.op_type == op_type}:
            among = counted(sum(node.op_type == op_type for node in products), f"quantized {op_type}")
            dequantizers = filter(None, (_dequantizer(node.inputs[0]) for node in nodes))
            is_signed = any(analysis.info(each.inputs[0]).dtype == TensorProto.INT8 for each in dequantizers)
            cure = "Quantize again with activation_type=QuantType.QUInt8, since their activations are int8."
            yield _Slowdown(
                [kernel for kernel, node in in_float if node in nodes],
                f"{len(nodes):,} of {among} {'runs' if len(nodes) == 1 else 'run'} in float",
                cure * (is_signed and op_type != "ConvTranspose"),  # which has no integer kernel
            )


def _weights_dequantized(kernels: Sequence[Kernel]) -> Iterator[_Slowdown]:
    stored = _heads(
        kernels,
        lambda node: node.op_type == "DequantizeLinear" and (value := node.inputs[0]) and value.constant,
    )
    own = [kernel for kernel, node in stored if kernel.op_type == node.op_type]
    # That setting would undo the integer kernels of a model that also quantizes activations.
    has_only_weights = not any(node.op_type == "QuantizeLinear" for each in kernels for node in each.nodes)
    cure = "With the session setting session.disable_quant_qdq=1, that is done once, and takes more memory."
    yield _Slowdown(own, f"Each run dequantizes {counted(len(own), 'weight')} anew", cure * has_only_weights)


def _widened(kernels: Sequence[Kernel], analysis: Analysis) -> Iterator[_Slowdown]:
    halves = _heads(
        kernels, lambda node: node.inputs and analysis.info(node.inputs[0]).dtype == TensorProto.FLOAT16
    )
    wide = [
        kernel for kernel, _ in halves if kernel.operand_type == "float" and kernel.provider == USUAL.provider
    ]
    if wide:
        casts = [kernel for kernel in kernels if kernel.is_added and kernel.op_type == "Cast"]
        count = counted(len({kernel.nodes[0] for kernel in wide}), "float16 node")
        casting = f"{counted(len(casts), 'cast')} back and forth ({_share(casts, kernels)} by themselves)"
        yield _Slowdown(
            wide + casts,
            f"The CPU computes {count} in float32, with {casting}",
            "They gain no speed from float16, so keep them in float32.",
        )


def _unfused_attention(kernels: Sequence[Kernel]) -> Iterator[_Slowdown]:
    """A Softmax that has a kernel to itself, between a product of two activations and another."""
    between = UNCHANGING | ARITHMETIC | {"Where", "Reshape", "QuantizeLinear", "DequantizeLinear"}
    blocks = []
    for kernel, softmax in _heads(kernels, lambda node: node.is_op("Softmax")):
        scores = _nearest(softmax, "MatMul", between)
        mix = next((node for node in followers(softmax, between) if node.is_op("MatMul")), None)
        if "Softmax" in kernel.op_type and scores and mix and not weights_of(scores[-1]):
            blocks.append({mix, softmax, *scores})
    yield _Slowdown(
        _doing(kernels, set().union(*blocks)),
        f"Attention stays unfused in {counted(len(blocks), 'place')}",
    )


def _unfused_normalization(kernels: Sequence[Kernel]) -> Iterator[_Slowdown]:
    """The root of a mean of squares, each step with a kernel to itself."""
    blocks, are_centred = [], True
    for kernel, root in _heads(kernels, lambda node: node.is_op("Sqrt")):
        if kernel.op_type == root.op_type and (spread := _nearest(root, "ReduceMean", {"Add"})):
            square = (squares := spread[-1].inputs[0]) and squares.producer
            if square and (square.is_op("Pow") or (square.is_op("Mul") and len(set(square.inputs)) == 1)):
                centred = _nearest(square, "ReduceMean", {"Sub"})
                scaling = [node for node in followers(root, {"Reciprocal"}) if node.op_type in _SCALING]
                are_centred &= bool(centred)
                blocks.append({root, square, *spread, *centred, *scaling})
    yield _Slowdown(
        _doing(kernels, set().union(*blocks)),
        f"Normalization stays unfused in {counted(len(blocks), 'place')}",
        "Use torch.nn.LayerNorm, even if that takes a permute, and export at opset 17 or later."
        * are_centred,
    )


def _nearest(node: Node, op_type: str, through: Kinds) -> list[Node]:
    """The nodes on the shortest way up to one of that type, which is the last. Empty if there is none."""
    ways, seen = [[node]], {node}
    for way in ways:
        for earlier in (value.producer for value in way[-1].inputs if value and value.producer):
            if earlier.is_op(op_type):
                return [*way[1:], earlier]
            if earlier not in seen and is_among(earlier, through) and len(way) < _LONGEST_WAY:
                seen.add(earlier)
                ways.append([*way, earlier])
    return []


def _layout_changes(kernels: Sequence[Kernel]) -> Iterator[_Slowdown]:
    own = [kernel for kernel in kernels if kernel.op_type in LAYOUT_CHANGES]
    added = sum(kernel.is_added for kernel in own)
    whose = f", of which the runtime has added {added:,}" * bool(added)
    yield _Slowdown(own, f"Data changes its layout in {counted(len(own), 'place')}{whose}")


def _on_the_cpu(kernels: Sequence[Kernel], runtime: Runtime) -> Iterator[_Slowdown]:
    if fallen := [kernel for kernel in kernels if kernel.provider == USUAL.provider != runtime.provider]:
        copies = [kernel for kernel in kernels if kernel.op_type in COPIES]
        kinds = listing(dict.fromkeys(kernel.op_type for kernel in fallen), most=4)
        fact = f"{runtime.label} leaves {counted(len(fallen), 'kernel')} to the CPU ({kinds})"
        yield _Slowdown(
            fallen + copies, fact + f", with {counted(len(copies), 'copy', 'copies')}" * bool(copies)
        )
