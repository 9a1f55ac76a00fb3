"""Limits of the kernels for weights that are quantized in blocks, and for mixtures of experts."""

from collections.abc import Iterator

from onnx import TensorProto

from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.microsoft.experts import LAYERS
from onnx_doctor.analysis.operators.microsoft.operands import MICROSOFT
from onnx_doctor.analysis.value_facts import shape_text
from onnx_doctor.model.dtypes import FLOATS
from onnx_doctor.targets.onnxruntime.limits.registry import limit, not_implemented
from onnx_doctor.targets.target import Refusal
from onnx_doctor.text.wording import listing, quote

_BIT_WIDTHS_SINCE = {4: (0, 0), 8: (1, 23), 2: (1, 24)}
_EXPERT_BIT_WIDTHS_SINCE = {2: (1, 27), 3: (1, 32)}


@limit("MatMulNBits", domain=MICROSOFT)
def block_quantization(op: Op) -> Iterator[Refusal]:
    bits, block = op.attribute("bits", 4), op.attribute("block_size")
    text = f"has {bits}-bit weights, which {{runtime}} does not implement."
    yield Refusal(text, "Quantize to 4 bits.", lifted=_BIT_WIDTHS_SINCE.get(bits))
    if block < 16 or block & (block - 1):
        text = f"has block_size {block}, but {{runtime}} needs a power of two from 16 on."
        yield Refusal(text, fails="run", since=(1, 23))
        yield Refusal(f"has block_size {block}, which later releases refuse.", fails="maybe", lifted=(1, 23))
    elif block > 256:
        text = f"has block_size {block}, but {{runtime}} takes at most 256."
        yield Refusal(text, since=(1, 27), lifted=None if bits == 2 or op.has(4) else (1, 32))


@limit("MatMulNBits", domain=MICROSOFT)
def weight_layout(op: Op) -> Iterator[Refusal]:
    if op.input(1).size == 0:
        yield Refusal(f"has the empty weights {op.label(1)}, which {{runtime}} refuses.", lifted=(1, 32))
    elif op.input(1).rank not in (None, 3):
        text = (
            f"has the weights {op.label(1)}, but {{runtime}} needs the shape [N, blocks, bytes of a block]."
        )
        # Stored weights are repacked at load, which at first went round this check.
        since = (1, 28) if op.tensor(1) else (1, 23)
        block, bits = max(op.attribute("block_size", 0), 1), op.attribute("bits", 4)
        shape = shape_text((op.attribute("N", 0), -(-op.attribute("K", 0) // block), block * bits // 8))
        yield Refusal(text, f"Reshape the weights to {shape}. Their bytes stay as they are.", since=since)
    if op.attribute("weight_prepacked"):
        text = "has weights that are packed for CUDA, which {runtime} reads on the CPU as if they were not."
        yield Refusal(text, "Use the export for the CPU.", fails="maybe")


@limit("MatMulNBits", domain=MICROSOFT)
def unpacked_weights(op: Op) -> Iterator[Refusal]:
    """Reordered weights and floating-point zero points take a slow path, which has few of the bit widths."""
    bits, reordered, floating = op.attribute("bits", 4), op.has(4), op.input(3).dtype in FLOATS
    if bits in (2, 8) and (reordered or floating):
        features = ["a g_idx"] * reordered + ["floating-point zero points"] * floating
        refusal = not_implemented(
            f"{bits}-bit weights with {' and '.join(features)}", "Quantize to 4 bits.", "run"
        )
        yield refusal._replace(lifted=(1, 27) if bits == 2 and reordered != floating else None)
    elif bits == 2 and op.input(0).dtype == TensorProto.FLOAT16:
        yield not_implemented("2-bit weights for float16", fails="run")._replace(lifted=(1, 28))


@limit("GatherBlockQuantized", domain=MICROSOFT)
def packed_table(op: Op) -> Iterator[Refusal]:
    bits, dtype = op.attribute("bits", 4), op.input(0).dtype
    if dtype in (TensorProto.INT4, TensorProto.UINT4) and bits != 4:
        yield Refusal(
            f"has bits {bits}, but {{runtime}} needs 4 for a table of 4-bit integers.", since=(1, 27)
        )
    elif dtype == TensorProto.UINT8 and bits == 2:
        yield not_implemented("a 2-bit table")._replace(lifted=(1, 27))
    rows = op.dim(0, op.attribute("gather_axis", 0))
    if isinstance(rows, int) and (
        outside := [each for each in op.numbers(1) or () if not -rows <= each < rows]
    ):
        text = f"has the index {outside[0]} in {op.name(1)} for {rows} rows"
        yield Refusal(f"{text}, which {{runtime}} refuses.", fails="run", lifted=(1, 31))
        yield Refusal(f"{text}, for which {{runtime}} gives zeros.", fails="maybe", since=(1, 31))


@limit("MoE", "QMoE", domain=MICROSOFT)
def experts(op: Op) -> Iterator[Refusal]:
    activation, is_quantized = op.attribute("activation_type", "relu"), op.node.op_type == "QMoE"
    interleave = (
        "Interleave the gate's rows with those of the first layer, and use swiglu with swiglu_fusion 1."
    )
    if op.has(third := LAYERS[op.node.op_type][2].weights):
        yield not_implemented(f"a third layer in {op.name(third)}", interleave, "run")
    elif activation == "swiglu" and (fusion := op.attribute("swiglu_fusion", 0)) != 1:
        refusal = not_implemented(f"swiglu with swiglu_fusion {fusion}", interleave)
        yield refusal._replace(since=(1, 25) if is_quantized else (0, 0))
    if activation in ("geglu", "relu2"):
        yield not_implemented(f"the activation {quote(activation)}")
    elif activation != "swiglu" and is_quantized:
        yield not_implemented(f"the activation {quote(activation)}", fails="run")._replace(lifted=(1, 24))
    if op.attribute("swiglu_limit_after_activation"):
        yield not_implemented("swiglu_limit_after_activation")


@limit("QMoE", domain=MICROSOFT)
def quantized_experts(op: Op) -> Iterator[Refusal]:
    bits, block = op.attribute("expert_weight_bits", 4), op.attribute("block_size", 0)
    is_prepacked = op.attribute("weights_prepacked") == 1
    if bits in _EXPERT_BIT_WIDTHS_SINCE:
        yield not_implemented(f"{bits}-bit weights")._replace(lifted=_EXPERT_BIT_WIDTHS_SINCE[bits])
    if any(op.attribute(f"fc{layer}_expert_weight_bits", bits) != bits for layer in (1, 2, 3)):
        yield not_implemented("layers of differing bit widths", "Quantize all to one width.", "run")
    if bits == 3 and (op.attribute("weights_prepacked") != 0 or op.input(0).dtype == TensorProto.FLOAT):
        yield Refusal("has 3-bit weights, for which {runtime} needs weights_prepacked 0 and 16-bit inputs.")
    elif (bits == 3 or (is_prepacked and bits != 8)) and op.attribute("quant_type", "int") == "int":
        needs = {
            "a block_size of 32, 64 or 128": block in (32, 64, 128),
            "swiglu": op.attribute("activation_type") == "swiglu",
            "symmetric quantization": not op.has(11) and not op.has(12),
        }
        if unmet := [need for need, is_met in needs.items() if not is_met]:
            weights = "prepacked" if is_prepacked else "3-bit"
            yield Refusal(
                f"has {weights} weights, for which {{runtime}} needs {listing(unmet)}.", since=(1, 32)
            )
    if block and op.dim(3, 2) == 1 and isinstance(blocks := op.dim(6, 2), int) and blocks > 1:
        text = f"has one block for each row in {op.label(3)}, which {{runtime}} mistakes for a scale per row."
        yield Refusal(text, "Quantize with a smaller block_size.", fails="run", lifted=(1, 31))
