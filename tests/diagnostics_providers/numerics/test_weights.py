"""The scan of whole tensors."""

import ml_dtypes
import numpy as np
import onnx
import pytest

from onnx_doctor import diagnose
from onnx_doctor.diagnostics_providers import NumericsProvider
from onnx_doctor.diagnostics_providers.numerics.scanning.census import FORMATS, Census
from onnx_doctor.model.dtypes import COMPLEX
from onnx_doctor.storage.reader import open_model
from tests.models import parse

INF, NAN = np.inf, np.nan
CAUSAL = np.triu(np.full((4, 4), -INF), 1)
TRAINED = np.arange(1.0, 17).reshape(4, 4)


def holding(array, nodes="y = Add(x, k)"):
    model = parse(f"g (float[4,4] x, bool c) => (float[4,4] y) {{ {nodes} }}")
    model.graph.initializer.append(onnx.numpy_helper.from_array(array, "k"))
    return model


def names(model, weights=True):
    return [each.rule.name for each in diagnose(model, [NumericsProvider()], weights=weights)]


@pytest.mark.parametrize("dtype", sorted(FORMATS.keys() - COMPLEX), ids=onnx.TensorProto.DataType.Name)
def test_the_census_agrees_with_arithmetic(dtype):
    native = onnx.helper.tensor_dtype_to_np_dtype(dtype)
    info = ml_dtypes.finfo(native)
    noise = np.frombuffer(np.random.default_rng(0).bytes(1 << 19), native)
    with np.errstate(invalid="ignore"):
        array = np.concatenate([noise, np.array([0, -0.0, INF, -INF, NAN, info.tiny]).astype(native)])
        wide = array.astype(np.float64)
    census = Census(open_model(holding(array)).tensors[0])
    assert (census.size, census.zeros, census.nans) == (len(wide), (wide == 0).sum(), np.isnan(wide).sum())
    assert (census.infinities, census.negative_infinities) == (np.isinf(wide).sum(), np.isneginf(wide).sum())
    assert census.subnormals == ((wide != 0) & (abs(wide) < float(info.tiny))).sum()


@pytest.mark.parametrize(
    ("values", "nodes", "expected"),
    [
        (-INF, "y = Where(c, k, x)", []),
        (-INF, "y = Add(x, k)", []),
        (INF, "y = Min(x, k)", []),
        (INF, "y = Mul(x, k)", ["infinite-weights"]),
        (-INF, "hidden = Sub(x, x) y = Mul(hidden, k)", ["infinite-weights"]),
        (CAUSAL, "y = Add(x, k)", []),
        (CAUSAL + TRAINED, "y = Add(x, k)", []),
        (CAUSAL, "t = Transpose(k) y = MatMul(x, t)", ["infinite-weights"]),
        ([1, 2, -INF, 4], "y = Add(x, k)", ["infinite-weights"]),
        ([-INF, 2, 3, INF], "y = Max(x, k)", []),
        (NAN, "y = Where(c, k, x)", []),
        (NAN, "y = Add(x, k)", ["nan-weights"]),
        ([1, NAN, INF, 1e-40], "y = Mul(x, k)", ["nan-weights", "infinite-weights", "subnormal-weights"]),
    ],
)
def test_masks_and_bounds_are_told_from_weights(values, nodes, expected):
    assert names(holding(np.array(values, np.float32), nodes)) == expected


@pytest.mark.parametrize(
    "passing",
    [
        "s = Constant<value_ints = [4, 4]>() t = Reshape(k, s)",
        "t = Flatten(k)",
        "s = Constant<value_ints = [1, 1]>() t = Tile(k, s)",
        "t = CastLike(k, x)",
    ],
)
def test_a_half_infinite_weight_is_reported_behind_all_that_keeps_its_elements(passing):
    weight = np.where(TRAINED > 8, -INF, TRAINED).astype(np.float32)
    assert names(holding(weight, f"{passing} y = MatMul(x, t)")) == ["infinite-weights"]


def test_float16_subnormals_count_only_when_they_prevail():
    assert names(holding(np.float16([1e-6, 1, 2, 3]))) == []
    assert names(holding(np.float16([1e-6, 1e-6, 0, 3]))) == ["subnormal-weights"]


@pytest.mark.parametrize("external", [False, True])
def test_the_last_element_of_a_large_tensor_is_seen(tmp_path, external):
    array = np.ones(2_000_000, np.float32)
    array[-1] = NAN
    onnx.save(holding(array), tmp_path / "m.onnx", save_as_external_data=external)
    assert names(tmp_path / "m.onnx") == ["nan-weights"]
    assert names(tmp_path / "m.onnx", weights=False) == []


def test_a_constant_node_is_named_by_its_result():
    model = parse(
        "g (float[2] x) => (float[2] y) { k = Constant<value = float[2] {1, nan}>() y = Mul(x, k) }"
    )
    [finding] = diagnose(model, [NumericsProvider()], weights=True)
    assert finding.message == "The constant 'k' is NaN in 1 of its 2 float32 values."


@pytest.mark.parametrize(("attribute", "expected"), [("leaf_weights", ["nan-weights"]), ("nodes_splits", [])])
def test_nan_has_a_meaning_in_a_threshold_but_not_in_a_leaf(attribute, expected):
    nodes = f"y = ai.onnx.ml.TreeEnsemble<{attribute} = float[2] {{1, nan}}>(x)"
    assert names(parse(f"g (float[1,2] x) => (float[1,1] y) {{ {nodes} }}")) == expected
