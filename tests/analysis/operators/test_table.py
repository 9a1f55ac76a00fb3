"""The traits of operators."""

import numpy as np
import onnx
import onnxruntime
import pytest

from onnx_doctor.analysis.operators.table import MOVING, UNCHANGING, Trait, is_among, operators
from onnx_doctor.model.build import index_model
from tests.models import parse

CALLS = {
    "Identity": "y = Identity(x)",
    "Flatten": "y = Flatten(x)",
    "Squeeze": "y = Squeeze(x)",
    "Reshape": "k = Constant<value_ints = [4, -1]>() y = Reshape(x, k)",
    "Unsqueeze": "k = Constant<value_ints = [1]>() y = Unsqueeze(x, k)",
    "Transpose": "y = Transpose(x)",
    "Expand": "k = Constant<value_ints = [2, 1, 1, 1]>() y = Expand(x, k)",
    "Tile": "k = Constant<value_ints = [1, 1, 1, 2]>() y = Tile(x, k)",
    "DepthToSpace": "y = DepthToSpace<blocksize = 2>(x)",
    "SpaceToDepth": "y = SpaceToDepth<blocksize = 2>(x)",
    "ReverseSequence": "k = Constant<value_ints = [3]>() y = ReverseSequence<batch_axis=0, time_axis=1>(x, k)",
    "Compress": "k = Constant<value = bool[2] {0, 1}>() y = Compress(x, k)",
    "Gather": "k = Constant<value_ints = [1]>() y = Gather<axis = 1>(x, k)",
    "GatherElements": "k = Constant<value = int64[1,1,1,1] {0}>() y = GatherElements(x, k)",
    "GatherND": "k = Constant<value_ints = [0, 1]>() y = GatherND(x, k)",
    "Slice": "a = Constant<value_ints = [0, 1]>() b = Constant<value_ints = [1, 2]>() y = Slice(x, a, b)",
    "Split": "y, z = Split<axis = 1, num_outputs = 2>(x)",
}


def having(*traits):
    return {op_type for (_, op_type), record in operators().items() if set(traits) & (record.traits or set())}


def test_every_standard_operator_has_had_its_traits_decided():
    schemas = onnx.defs.get_all_schemas_with_history()
    standard = {(each.domain, each.name) for each in schemas if each.domain in ("", "ai.onnx.ml")}
    assert standard - {key for key, record in operators().items() if record.traits is not None} == set()


def test_no_operator_passes_its_elements_on_in_two_ways():
    assert sum(len(having(trait)) for trait in UNCHANGING) == len(having(*UNCHANGING))


def test_the_random_operators_are_those_with_a_seed():
    seeded = {each.name for each in onnx.defs.get_all_schemas() if "seed" in each.attributes}
    assert having(Trait.RANDOM) == seeded


@pytest.mark.parametrize("op_type", sorted(having(*MOVING)))
def test_the_runtime_passes_elements_on_as_declared(op_type):
    model = parse(f"g (float[1,4,2,2] x) => (y) {{ {CALLS[op_type]} }}")
    x = np.arange(16, dtype=np.float32)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    y = session.run(None, {"x": x.reshape(1, 4, 2, 2)})[0].ravel()
    seen = Trait.RESHAPES if np.array_equal(x, y) else Trait.SELECTS if set(y) < set(x) else Trait.REARRANGES
    assert set(y) <= set(x)
    assert op_type in having(seen)


def test_an_operator_of_another_domain_has_neither_the_name_nor_the_traits_of_its_namesake():
    own, other = index_model(
        parse("g (float x) => (float z) { y = Identity(x) z = custom.Identity(y) }")
    ).nodes
    for kinds in ({"Identity"}, {Trait.RESHAPES}):
        assert is_among(own, kinds)
        assert not is_among(other, kinds)
