import numpy as np
import pytest
from onnx import TensorProto, helper

from onnx_doctor.viewer.catalogue import Catalogue
from onnx_doctor.viewer.decoders import Decoder, Dimensions, large_decoder
from tests.models import checker_accepts, session

TINY = Dimensions(layers=2, width=16, heads=4, kv_heads=2, inner=24, head_size=8, vocabulary=50)


@pytest.mark.parametrize("element", [TensorProto.FLOAT, TensorProto.FLOAT16])
@pytest.mark.parametrize("size", [TINY, TINY._replace(tied=True), TINY._replace(experts=6, active_experts=2)])
def test_a_tiny_one_gives_the_same_logits_with_its_cache_as_without(size, element):
    proto = Decoder(size, element).whole("tiny").proto
    assert checker_accepts(proto)
    runtime = session(proto)
    names = [each.name for each in runtime.get_inputs()]
    tokens, positions = np.arange(10).reshape(2, 5) * 3, np.tile(np.arange(5), (2, 1))
    empty = [np.zeros((2, 2, 0, 8), helper.tensor_dtype_to_np_dtype(element))] * 4

    def run(steps, cache, positions=positions):
        return runtime.run(
            None, dict(zip(names, [tokens[:, steps], positions[:, steps], *cache], strict=True))
        )

    whole, *_ = run(slice(5), empty)
    first, *cache = run(slice(3), empty)
    rest, *cache = run(slice(3, 5), cache)
    assert (whole.shape, cache[0].shape) == ((2, 5, 50), (2, 2, 5, 8))
    tolerance = 1e-6 if element == TensorProto.FLOAT else 1e-3
    np.testing.assert_allclose(np.concatenate([first, rest], 1), whole, atol=tolerance)
    assert not np.array_equal(run(slice(5), empty, positions * 2)[0], whole)


@pytest.mark.parametrize(
    ("name", "billions"), [("Qwen3-0.6B", 0.6), ("Qwen3-8B", 8.2), ("Qwen3-30B-A3B", 30.5)]
)
def test_the_large_ones_have_the_published_size_known_shapes_and_no_findings(name, billions):
    weights = [each for each in large_decoder(name).proto.graph.initializer if each.external_data]
    assert round(sum(np.prod(each.dims) for each in weights) / 1e9, 1) == billions
    viewed = Catalogue().open(f"large/{name}")
    assert viewed.findings() == []
    shapes = viewed.shapes()
    assert None not in shapes["values"]
    assert all(None not in each["shape"] for each in shapes["types"])
