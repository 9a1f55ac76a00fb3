"""Language models with the architecture and the published dimensions of Qwen3, in standard operators."""

from typing import NamedTuple

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper

from onnx_doctor.model.index import Model
from onnx_doctor.viewer.builder import Builder

_ROTARY_BASE, _EPSILON = 1e6, 1e-6


class Dimensions(NamedTuple):
    layers: int
    width: int
    heads: int
    kv_heads: int
    inner: int
    """The width inside the feed-forward block, or inside one expert."""
    experts: int = 0
    active_experts: int = 0
    tied: bool = False
    """Whether the head reuses the embedding."""
    head_size: int = 128
    vocabulary: int = 151_936


DECODERS = {
    "Qwen3-0.6B": Dimensions(layers=28, width=1024, heads=16, kv_heads=8, inner=3072, tied=True),
    "Qwen3-8B": Dimensions(layers=36, width=4096, heads=32, kv_heads=8, inner=12_288),
    "Qwen3-30B-A3B": Dimensions(
        layers=48, width=2048, heads=32, kv_heads=4, inner=768, experts=128, active_experts=8
    ),
}


def large_decoder(name: str) -> Model:
    """One of `DECODERS`. It has no folder, so nothing looks for its weights."""
    build = Decoder(DECODERS[name], TensorProto.FLOAT16, f"{name}.onnx.data")
    return build.whole(name, f"Generated from the dimensions of {name}. Its weights are external and absent.")


class Decoder(Builder):
    def __init__(self, size: Dimensions, element: int, data_file: str | None = None) -> None:
        super().__init__(element, data_file)
        self._size = size

    def whole(self, name: str, doc: str = "") -> Model:
        size = self._size
        self._integers("split_heads", 0, 0, -1, size.head_size)
        self._integers("join_heads", 0, 0, size.heads * size.head_size)
        self._integers("last_axis", -1)
        if size.experts:
            self._integers("active_experts", size.active_experts)
            self._integers("row_axis", 2)
            self._integers("expert_axes", 2, 3)
            self._integers("inner_row_axis", 3)
        self._rotary_angles("/rotary")
        embedding = self.weight("/embed_tokens", "weight", size.vocabulary, size.width)
        x = self.op("/embed_tokens", "Gather", embedding, "input_ids")
        feed_forward = self._experts if size.experts else self._gated
        for layer in range(size.layers):
            scope = f"/layers.{layer}/attention"
            x = self.op(scope, "Add", x, self._attention(scope, self._norm(scope, x, size.width), layer))
            scope = f"/layers.{layer}/mlp"
            x = self.op(scope, "Add", x, feed_forward(scope, self._norm(scope, x, size.width)))
        x = self._norm("/lm_head", x, size.width)
        if size.tied:
            self.op("/lm_head", "MatMul", x, self.op("/lm_head", "Transpose", embedding), result="logits")
        else:
            self.projection("/lm_head", x, size.width, size.vocabulary, result="logits")
        tokens = [
            helper.make_tensor_value_info(each, TensorProto.INT64, ["batch", "sequence"])
            for each in ("input_ids", "position_ids")
        ]
        logits = helper.make_tensor_value_info("logits", self.element, ["batch", "sequence", size.vocabulary])
        inputs = [*tokens, *self._cache("past_key_values", "past")]
        outputs = [logits, *self._cache("present", "past + sequence")]
        return self.model(name, inputs, outputs, opset=23, doc_string=doc)

    def _integers(self, name: str, *numbers: int) -> None:
        self.constant(name, np.array(numbers, np.int64))

    def _cache(self, prefix: str, length: str) -> list[ValueInfoProto]:
        shape: list[int | str] = ["batch", self._size.kv_heads, length, self._size.head_size]
        return [
            helper.make_tensor_value_info(name, self.element, shape)
            for layer in range(self._size.layers)
            for name in _cache_names(prefix, layer)
        ]

    def _norm(self, scope: str, x: str, width: int) -> str:
        return self.op(scope, "RMSNormalization", x, self.weight(scope, "norm", width), epsilon=_EPSILON)

    def _rotary_angles(self, scope: str) -> None:
        """Makes `cos` and `sin`, from angles in float32: float16 cannot count beyond position 2,048."""
        steps = np.arange(0, self._size.head_size, 2) / self._size.head_size
        frequencies = self.constant("rotary.frequencies", (_ROTARY_BASE**-steps).astype(np.float32))
        positions = self.op(scope, "Cast", "position_ids", to=TensorProto.FLOAT)
        angles = self.op(scope, "Mul", self.op(scope, "Unsqueeze", positions, "last_axis"), frequencies)
        for name in ("cos", "sin"):
            wave = self.op(f"{scope}/{name}", name.title(), angles)
            self.op(f"{scope}/{name}", "Cast", wave, to=self.element, result=name)

    def _heads(self, scope: str, x: str, count: int, *, rotated: bool) -> str:
        size = self._size
        x = self.projection(scope, x, size.width, count * size.head_size)
        x = self.op(scope, "Reshape", x, "split_heads")
        if rotated:
            x = self._norm(scope, x, size.head_size)
        x = self.op(scope, "Transpose", x, perm=[0, 2, 1, 3])
        return self.op(scope, "RotaryEmbedding", x, "cos", "sin") if rotated else x

    def _attention(self, scope: str, x: str, layer: int) -> str:
        size = self._size
        query = self._heads(f"{scope}/query", x, size.heads, rotated=True)
        key = self._heads(f"{scope}/key", x, size.kv_heads, rotated=True)
        value = self._heads(f"{scope}/value", x, size.kv_heads, rotated=False)
        past = _cache_names("past_key_values", layer)
        mixed = self.op(scope, "Attention", query, key, value, "", *past, is_causal=1)
        self.nodes[-1].output.extend(_cache_names("present", layer))
        scope = f"{scope}/output"
        joined = self.op(
            scope, "Reshape", self.op(scope, "Transpose", mixed, perm=[0, 2, 1, 3]), "join_heads"
        )
        return self.projection(scope, joined, size.heads * size.head_size, size.width)

    def _gated(self, scope: str, x: str, chosen: str | None = None) -> str:
        """SwiGLU. With `chosen`, each token goes through the matrices of the experts that it names."""
        width, inner = self._size.width, self._size.inner

        def project(name: str, y: str, *shape: int) -> str:
            inside = f"{scope}/{name}"
            if chosen is None:
                return self.op(inside, "MatMul", y, self.weight(inside, "weight", *shape))
            every = self.weight(inside, "weight", self._size.experts, *shape)
            return self.op(inside, "MatMul", y, self.op(inside, "Gather", every, chosen))

        gate = project("gate", x, width, inner)
        gate = self.op(f"{scope}/gate", "Mul", gate, self.op(f"{scope}/gate", "Sigmoid", gate))
        return project("down", self.op(scope, "Mul", gate, project("up", x, width, inner)), inner, width)

    def _experts(self, scope: str, x: str) -> str:
        router = f"{scope}/router"
        scores = self.projection(router, x, self._size.width, self._size.experts)
        best, chosen = self.op(router, "TopK", scores, "active_experts"), f"{router}/TopK_indices"
        self.nodes[-1].output.append(chosen)
        shares = self.op(router, "Unsqueeze", self.op(router, "Softmax", best), "row_axis")
        experts = f"{scope}/experts"
        results = self._gated(experts, self.op(experts, "Unsqueeze", x, "expert_axes"), chosen)
        results = self.op(experts, "Squeeze", results, "inner_row_axis")
        return self.op(scope, "Squeeze", self.op(scope, "MatMul", shares, results), "row_axis")


def _cache_names(prefix: str, layer: int) -> list[str]:
    return [f"{prefix}.{layer}.{part}" for part in ("key", "value")]
