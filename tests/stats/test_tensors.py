import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from onnx_doctor.stats import HistStatistics, distribution

RANDOM = np.random.default_rng(0)


def measured(array, **options):
    return HistStatistics(None, numpy_helper.from_array(array, "w"), **options)


def assert_like_numpy(figures, array, distinct=True):
    wide = array.astype(np.float64)
    assert (figures["min"], figures["max"], figures["size"]) == (wide.min(), wide.max(), array.size)
    assert (figures["mean"], figures["median"]) == (pytest.approx(wide.mean()), np.median(wide))
    assert figures["n_zeros"] == (wide == 0).sum()
    assert figures["n_distinct"] == (len(np.unique(wide)) if distinct else None)
    assert figures["hist"][0].tolist() == np.histogram(wide, figures["hist"][1])[0].tolist()
    assert figures["hist"][0].sum() == array.size


@pytest.mark.parametrize("dtype", ["f4", "f8", "f2", "i1", "i8", "?", "bfloat16", "float8_e4m3fn", "int4"])
def test_figures_equal_numpys(dtype):
    array = (RANDOM.normal(size=(9, 11)) * 2).astype(getattr(ml_dtypes, dtype, dtype))
    assert_like_numpy(measured(array), array)


def test_the_row_is_flat():
    array = np.arange(6, dtype=np.float32).reshape(2, 3)
    row = measured(array, bins=2).dict_values
    assert (row["name"], row["shape"], row["dtype"]) == ("w", "2x3", "float32")
    assert [row[f"hist_{key}"] for key in ("x_0", "x_1", "x_2", "y_0", "y_1")] == [0, 2.5, 5, 3, 3]


@pytest.mark.parametrize("distinct", [True, False])
def test_a_tensor_too_large_to_sort_has_an_exact_median(monkeypatch, distinct):
    monkeypatch.setattr(distribution, "LARGEST_SORTED", 1000)
    array = np.sort(RANDOM.normal(size=2_000_000)).astype(np.float16 if distinct else np.float32)
    assert_like_numpy(measured(array), array, distinct)


def test_non_finite_elements_are_counted_apart():
    figures = measured(np.float32([np.nan, np.inf, -np.inf, 0, 2]))
    assert [figures[key] for key in ("n_nan", "n_inf", "n_zeros", "mean", "size")] == [1, 2, 1, 1, 5]


@pytest.mark.parametrize("array", [np.zeros((0, 3)), np.float32([np.nan]), np.array(["a", "b", "a"], object)])
def test_without_numbers_there_is_no_mean(array):
    row = measured(array).dict_values
    assert (row["mean"], row["size"], row["n_distinct"]) == (None, array.size, 2 * (array.dtype == object))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "array",
    [
        np.array(3.0),
        np.float32([1, 1 + 2**-23]),
        np.float32([-3.4e38, 3.4e38]),
        np.float64([-1.7e308, 1.7e308, 1.7e308]),
        np.int64([2**63 - 1]),
        np.int64([-(2**63), 2**63 - 1]),
        np.complex64([3 + 4j]),
    ],
)
def test_extreme_ranges_have_a_histogram(array):
    figures = measured(array)
    assert figures["hist"][0].sum() == array.size
    assert np.isfinite([figures["mean"], figures["median"], *figures["hist"][1]]).all()


@pytest.mark.parametrize("values", [[-3, -2, -1, 4], [-1, 2], [1, 2, 3, 0], []])
def test_a_sparse_tensor_counts_as_dense(values):
    stored = numpy_helper.from_array(np.float32(values), "s")
    sparse = helper.make_sparse_tensor(stored, numpy_helper.from_array(np.arange(len(values))), [6])
    assert_like_numpy(HistStatistics(None, sparse), np.float32(values + [0] * (6 - len(values))))


@pytest.mark.parametrize(
    "value", [{"value_ints": [1, 3]}, {"value_float": 2.0}, {"value": numpy_helper.from_array(np.int8([2]))}]
)
def test_constant_nodes(value):
    figures = HistStatistics(None, helper.make_node("Constant", [], ["c"], **value))
    assert (figures.name, figures["mean"]) == ("c", 2)


def test_unreadable_data_leaves_the_shape():
    figures = HistStatistics(None, TensorProto(dims=[4], data_type=TensorProto.FLOAT, raw_data=b"x"))
    assert (figures["shape"], figures["min"], figures["n_nan"]) == ((4,), None, None)


def test_another_node_is_refused():
    with pytest.raises(ValueError, match="no Constant"):
        HistStatistics(None, helper.make_node("Relu", ["x"], ["y"]))


@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16, ml_dtypes.int4])
def test_the_dtype_is_numpys(dtype):
    statistics = HistStatistics(None, numpy_helper.from_array(np.ones(2, dtype), "w"))
    assert statistics["dtype"] == dtype
    assert statistics.dict_values["dtype"] == dtype.__name__
    assert statistics in {statistics}
