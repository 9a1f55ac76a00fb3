"""Limits of the attention kernels: the standard operator's, and those of the runtime's own."""

from collections.abc import Iterator

from onnx import TensorProto

from onnx_doctor.analysis.algebra.dims import symbols
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.microsoft.grouped_attention import cache_quantization
from onnx_doctor.analysis.operators.microsoft.operands import MICROSOFT, is_on, writes
from onnx_doctor.analysis.operators.standard.attention import cached_keys
from onnx_doctor.model.dtypes import FLOATS, dtype_name
from onnx_doctor.targets.onnxruntime.limits.registry import limit, not_implemented
from onnx_doctor.targets.target import Refusal
from onnx_doctor.text.wording import counted

_CACHE_TYPES = {4: TensorProto.UINT8, 8: TensorProto.INT8}
"""By bit width."""


def _without_present(feature: str) -> Refusal:
    text = f"has {feature}, for which {{runtime}} needs the outputs of the present cache."
    return Refusal(text, "Name those outputs, even if nothing reads them.", fails="run")


@limit("Attention")
def standard_attention(op: Op) -> Iterator[Refusal]:
    if op.has("past_key") and not writes(op, 1, 2):
        yield _without_present(f"the cache {op.name('past_key')}")
    for attribute, operand in (("q_num_heads", "Q"), ("kv_num_heads", "K")):
        stated, heads = op.attribute(attribute, 0), op.dim(operand, 1)
        if op.input(operand).rank == 4 and stated > 0 and isinstance(heads, int) and stated != heads:
            text = (
                f"has {attribute} {stated}, but {{runtime}} needs the {heads} heads of {op.label(operand)}."
            )
            yield Refusal(text, "Drop the attribute, which operands of rank 4 do not need.", fails="run")
    keys = op.dim("K", -2)
    for length in op.numbers("nonpad_kv_seqlen") or ():
        if length < 0 or (isinstance(keys, int) and length > keys):
            text = f"has the length {length} in {op.name('nonpad_kv_seqlen')}, but {keys} keys."
            yield Refusal(text, fails="run", since=(1, 25))
            break


@limit("Attention", of_cpu_kernel=False)
def mixed_types(op: Op) -> Iterator[Refusal]:
    queries, values = op.input("Q").dtype, op.input("V").dtype
    if queries and values and queries != values:
        found = f"{dtype_name(queries)} queries and {dtype_name(values)} values"
        yield Refusal(f"has {found}, but {{runtime}} needs one type.", "Cast the values.")


@limit("Attention")
def standard_mask(op: Op) -> Iterator[Refusal]:
    """The kernel broadcasts a mask over samples and heads only, and does not pad one that is short."""
    mask = op.shape("attn_mask")
    if mask is None:
        return
    queries, keys = op.dim("Q", -2), op.dim("K", -2) + cached_keys(op, 4)
    text = f"has the mask {op.label('attn_mask')}, but {{runtime}} needs it to end in [{queries},{keys}]."
    refusal = Refusal(text, "Expand the mask to a row for each query and a column for each key.", fails="run")
    sizes = [
        (own, wanted)
        for own, wanted in zip(mask[::-1], (keys, queries), strict=False)
        if isinstance(own, int)
    ]
    if len(mask) < 2 or any(isinstance(wanted, int) and own != wanted for own, wanted in sizes):
        yield refusal
    elif any(own == 1 and symbols(wanted) for own, wanted in sizes):
        yield refusal._replace(fails="maybe")


@limit("Attention", "MultiHeadAttention", "GroupQueryAttention", "QAttention", domain=MICROSOFT)
def head_count(op: Op) -> Iterator[Refusal]:
    if (heads := op.attribute("num_heads")) <= 0:
        yield Refusal(f"has num_heads {heads}, but {{runtime}} needs at least one head.")


@limit("Attention", domain=MICROSOFT)
def packed_attention(op: Op) -> Iterator[Refusal]:
    heads, width = op.attribute("num_heads"), op.dim(1, 1)
    sizes = op.attribute("qkv_hidden_sizes") or ([width // 3] if isinstance(width, int) else [])
    if heads > 0 and (uneven := [size for size in sizes if size % heads]):
        text = f"has num_heads {heads}, which does not divide its hidden size {uneven[0]}"
        yield Refusal(f"{text}, so {{runtime}} refuses it.", fails="run", since=(1, 27))
        yield Refusal(f"{text}, so {{runtime}} computes nonsense.", fails="maybe", lifted=(1, 27))
    if is_on(op, "do_rotary"):
        yield not_implemented("do_rotary", "Use RotaryEmbedding and MultiHeadAttention instead.", "run")
    if not op.has(2):
        text = "has no bias, on which {runtime} crashes."
        yield Refusal(text, "Give it a bias of zeros.", fails="run", lifted=(1, 32))


@limit("MultiHeadAttention", domain=MICROSOFT)
def heads_divide_query(op: Op) -> Iterator[Refusal]:
    heads, width = op.attribute("num_heads"), op.dim(0, 2)
    if op.input(0).rank == 3 and heads > 0 and isinstance(width, int) and width % heads:
        text = f"has num_heads {heads}, which does not divide its hidden size {width}"
        yield Refusal(f"{text}, so {{runtime}} refuses it.", fails="run")


@limit("GroupQueryAttention", domain=MICROSOFT)
def head_groups(op: Op) -> Iterator[Refusal]:
    heads, groups = op.attribute("num_heads"), op.attribute("kv_num_heads")
    if groups <= 0 or heads % groups:
        text = f"has num_heads {heads}, but {{runtime}} needs a multiple of kv_num_heads, which is {groups}."
        yield Refusal(text, fails="run")


@limit("Attention", "QAttention", domain=MICROSOFT)
def self_attention(op: Op) -> Iterator[Refusal]:
    mask, past = (3, 4) if op.node.op_type == "Attention" else (5, 8)
    if op.input(mask).rank == 4:
        advice = "Give it a mask of rank 2 or 3, or an attention bias."
        yield not_implemented(f"the mask {op.label(mask)} of rank 4", advice, "run")
    ends, batch = op.numbers(mask) if op.input(mask).rank == 1 else None, op.dim(0, 0)
    if ends and isinstance(batch, int) and (least := min(ends[:batch], default=0)) < 0:
        text = f"has the negative length {least} in {op.name(mask)}, which {{runtime}} refuses."
        yield Refusal(text, fails="run", since=(1, 26))
    if op.has(past) and op.attribute("past_present_share_buffer"):
        yield not_implemented("past_present_share_buffer", "Export with a cache that grows.", "run")
    elif op.has(past) and not writes(op, 1):
        yield _without_present(f"the cache {op.name(past)}")


@limit("MultiHeadAttention", domain=MICROSOFT)
def multi_head_layouts(op: Op) -> Iterator[Refusal]:
    for position, parts in enumerate(("queries, keys and values", "keys and values")):
        if op.input(position).rank == 5:
            advice = "Split them, or optimize the model for the CPU instead of a GPU."
            yield not_implemented(f"{parts} packed in {op.label(position)}", advice, "run")
    if op.has(6) and op.has(8) and not writes(op, 1, 2):
        yield _without_present("a cache of fixed size")
    elif op.has(6) and writes(op, 1) != writes(op, 2):
        yield _without_present(f"the cache {op.name(6)}")._replace(lifted=(1, 28))


@limit("Attention", "MultiHeadAttention", domain=MICROSOFT)
def bias_shared_by_heads(op: Op) -> Iterator[Refusal]:
    if op.dim(5, 1) == 1 and op.attribute("num_heads") > 1:
        text = f"has the attention bias {op.label(5)}, but {{runtime}} needs one for each head."
        yield Refusal(text, "Expand it.", fails="run", lifted=(1, 20))


@limit("DecoderMaskedMultiHeadAttention", domain=MICROSOFT)
def decoder_layouts(op: Op) -> Iterator[Refusal]:
    if not op.has(1):
        yield not_implemented(f"queries, keys and values packed in {op.label(0)}", "Split them.", "run")
    if op.has(5) and not writes(op, 1, 2):
        yield _without_present(f"the cache {op.name(5)}")


@limit("GroupQueryAttention", domain=MICROSOFT)
def grouped_features(op: Op) -> Iterator[Refusal]:
    if op.has(14) or op.has(15):
        advice = "Normalize queries and keys with nodes of their own, as an export for the CPU does."
        yield not_implemented("weights to normalize queries and keys", advice, "run")
    if op.has(16) and op.attribute("causal") == 0:
        yield not_implemented("query lengths without a causal mask", fails="run")
    if is_on(op, "sliding_window_cache") and op.attribute("qk_output"):
        yield not_implemented("qk_output along with sliding_window_cache", fails="run")
    if op.has(1) and op.dim(1, 1) == 0:
        text = f"has no new keys in {op.label(1)}, but {{runtime}} needs one for each query."
        yield Refusal(text, fails="run", lifted=None if is_on(op, "sliding_window_cache") else (1, 27))


@limit("GroupQueryAttention", domain=MICROSOFT)
def grouped_outputs(op: Op) -> Iterator[Refusal]:
    if writes(op, 1, 2):
        return
    if op.has(16) or is_on(op, "sliding_window_cache") or cache_quantization(op):
        yield _without_present("a cache of fixed size" if not cache_quantization(op) else "a quantized cache")
    elif writes(op, 1) or writes(op, 2):
        text = "has only one of the present key and the present value, but {runtime} needs both or neither."
        yield Refusal(text, fails="run", since=(1, 31) if op.has(3) else (0, 0))


@limit("GroupQueryAttention", domain=MICROSOFT)
def quantized_cache(op: Op) -> Iterator[Refusal]:
    keys, values = cache_quantization(op), cache_quantization(op, "v")
    bits, dtype = op.attribute("kv_cache_bit_width", 0), op.input(3).dtype
    if dtype and dtype not in FLOATS:
        advice = "Export with a floating-point cache."
        yield not_implemented(f"a cache of {dtype_name(dtype)}", advice, "run")._replace(
            lifted=(1, 27) if keys else None
        )
    if keys != values:
        found = f"k_quant_type {keys or 'NONE'} and v_quant_type {values or 'NONE'}"
        text = f"has {found}, but {{runtime}} needs them equal."
    elif bool(keys) != bool(bits):
        wanted = "4 or 8 for a quantized cache" if keys else "0 for a cache that is not quantized"
        text = f"has kv_cache_bit_width {bits}, but {{runtime}} needs {wanted}."
    elif dtype and _CACHE_TYPES.get(bits, dtype) != dtype:
        wanted = dtype_name(_CACHE_TYPES[bits])
        text = f"has a cache of {dtype_name(dtype)}, but {{runtime}} needs {wanted} for {bits} bits."
    else:
        text = _misfit_scale(op, keys, bits)
    if text:
        yield Refusal(text, fails="run", since=(1, 27))


def _misfit_scale(op: Op, quantization: str, bits: int) -> str:
    if quantization not in ("PER_TENSOR", "PER_CHANNEL"):
        return ""
    channels = op.attribute("kv_num_heads") * op.dim(3, 3) * (2 if bits == 4 else 1)
    wanted = 1 if quantization == "PER_TENSOR" else channels
    for position in (12, 13):
        if isinstance(size := op.input(position).size, int) and isinstance(wanted, int) and size != wanted:
            needed = f"{counted(wanted, 'number')} for {quantization}"
            return f"has the scale {op.label(position)}, but {{runtime}} needs {needed}."
    return ""
