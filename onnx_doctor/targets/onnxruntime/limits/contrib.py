"""Constraints of the runtime's own operators that their schemas do not state."""

from collections.abc import Iterator

from onnx_doctor.analysis.op import Op
from onnx_doctor.targets.onnxruntime.limits.registry import limit
from onnx_doctor.targets.target import Refusal
from onnx_doctor.text.wording import listing, quote

_MICROSOFT = "com.microsoft"
_FUSED_ACTIVATIONS = ("Relu", "Tanh", "Sigmoid", "LeakyRelu", "Clip", "HardSigmoid")
_BIT_WIDTHS_SINCE = {4: (0, 0), 8: (1, 23), 2: (1, 24)}


@limit("Attention", "MultiHeadAttention", "GroupQueryAttention", "QAttention", domain=_MICROSOFT)
def head_count(op: Op) -> Iterator[Refusal]:
    if (heads := op.attribute("num_heads")) <= 0:
        yield Refusal(f"has num_heads {heads}, but {{runtime}} needs at least one head.")


@limit("Attention", domain=_MICROSOFT)
def packed_attention(op: Op) -> Iterator[Refusal]:
    heads, width = op.attribute("num_heads"), op.dim(1, 1)
    sizes = op.attribute("qkv_hidden_sizes") or ([width // 3] if isinstance(width, int) else [])
    if heads > 0 and (uneven := [size for size in sizes if size % heads]):
        text = f"has num_heads {heads}, which does not divide its hidden size {uneven[0]}"
        yield Refusal(f"{text}, so {{runtime}} refuses it.", fails="run", since=(1, 27))
        yield Refusal(f"{text}, so {{runtime}} computes nonsense.", fails="maybe", lifted=(1, 27))
    if op.attribute("do_rotary"):
        text = "has do_rotary, which {runtime} does not implement on the CPU."
        yield Refusal(text, "Use RotaryEmbedding and MultiHeadAttention instead.", fails="run")
    if not op.has(2):
        text = "has no bias, on which {runtime} crashes."
        yield Refusal(text, "Give it a bias of zeros.", fails="run", lifted=(1, 32))


@limit("MultiHeadAttention", domain=_MICROSOFT)
def heads_divide_query(op: Op) -> Iterator[Refusal]:
    heads, width = op.attribute("num_heads"), op.dim(0, 2)
    if op.input(0).rank == 3 and heads > 0 and isinstance(width, int) and width % heads:
        text = f"has num_heads {heads}, which does not divide its hidden size {width}"
        yield Refusal(f"{text}, so {{runtime}} refuses it.", fails="run")


@limit("GroupQueryAttention", domain=_MICROSOFT)
def head_groups(op: Op) -> Iterator[Refusal]:
    heads, groups = op.attribute("num_heads"), op.attribute("kv_num_heads")
    if groups <= 0 or heads % groups:
        text = f"has num_heads {heads}, but {{runtime}} needs a multiple of kv_num_heads, which is {groups}."
        yield Refusal(text, fails="run")


@limit("MatMulNBits", domain=_MICROSOFT)
def block_quantization(op: Op) -> Iterator[Refusal]:
    bits, block = op.attribute("bits", 4), op.attribute("block_size")
    text = f"has {bits}-bit weights, which {{runtime}} does not implement."
    yield Refusal(text, "Quantize to 4 bits.", lifted=_BIT_WIDTHS_SINCE.get(bits))
    if block < 16 or block & (block - 1):
        text = f"has block_size {block}, but {{runtime}} needs a power of two from 16 on."
        yield Refusal(text, fails="run", since=(1, 23))
        yield Refusal(f"has block_size {block}, which later releases refuse.", fails="maybe", lifted=(1, 23))
    elif block > 256:
        yield Refusal(
            f"has block_size {block}, but {{runtime}} takes at most 256.", since=(1, 27), lifted=(1, 32)
        )


@limit("FusedConv", domain=_MICROSOFT)
def fused_activation(op: Op) -> Iterator[Refusal]:
    activation = op.attribute("activation")
    if activation is not None and activation not in _FUSED_ACTIVATIONS:
        lifted = (1, 30) if activation == "HardSwish" else None
        known = listing(_FUSED_ACTIVATIONS, "or")
        yield Refusal(
            f"has the activation {quote(activation)}, but {{runtime}} fuses only {known}.", lifted=lifted
        )
