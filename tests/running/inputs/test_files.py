"""Inputs from files and mappings."""

import io
import zipfile

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from onnx_doctor.running.inputs.files import read_arrays, read_samples, save_feed
from onnx_doctor.running.inputs.samples import InputError
from onnx_doctor.storage.reader import open_model
from tests.models import parse, session

PROTO = parse("g (float[n,3] x, int64[n] ids) => (float[n,3] y) { y = Gather(x, ids) }")
MODEL = open_model(PROTO)
X, IDS = np.arange(6, dtype=np.float32).reshape(2, 3), np.array([1, 0])


def taking(type_text):
    return open_model(parse(f"g ({type_text} x) => ({type_text} y) {{ y = Identity(x) }}"))


def test_arrays_pair_by_name_or_position_and_are_cast(tmp_path):
    np.savez(tmp_path / "named.npz", ids=IDS.astype(np.int32), x=X.astype(np.float64))
    np.savez_compressed(tmp_path / "placed.npz", X, IDS)
    sources = [tmp_path / "named.npz", str(tmp_path / "placed.npz"), {"x": X.tolist(), "arr_1": [1, 0]}]
    samples = read_samples(sources, MODEL)
    assert [sample.label for sample in samples] == [*map(str, sources[:2]), "inputs 3"]
    for sample in samples:
        assert (sample.sizes, sample.is_generated) == ({"n": 2}, False)
        assert np.array_equal(session(PROTO).run(None, sample.feed)[0], X[IDS])


def test_folders_of_test_data_are_read_in_order(tmp_path):
    for number in (10, 2):
        (folder := tmp_path / f"test_data_set_{number}").mkdir()
        onnx.save_tensor(numpy_helper.from_array(X + number), folder / "input_0.pb")
        onnx.save_tensor(numpy_helper.from_array(IDS, "ids"), folder / "input_1.pb")
    assert [sample.feed["x"][0, 0] for sample in read_samples([tmp_path, folder], MODEL)] == [2, 10, 2]


def test_a_sequence_is_read_from_test_data(tmp_path):
    (tmp_path / "input_0.pb").write_bytes(numpy_helper.from_list([X, X + 1]).SerializeToString())
    (sample,) = read_samples([tmp_path], taking("seq(float[n,3])"))
    assert np.array_equal(sample.feed["x"], [X, X + 1])


@pytest.mark.parametrize(
    ("arrays", "words"),
    [
        ({"x": X}, "Input 'ids' is missing"),
        ({"x": X, "idx": IDS}, "no input for 'idx'. It takes 'x' and 'ids'"),
        ({"x": X, "ids": IDS, "arr_2": X}, "no input for 'arr_2'"),
        ({"x": X, "ids": IDS, "arr_0": X}, "'x' is given twice"),
        ({"x": X, "ids": [0.5, 1]}, "'ids' is int64, which cannot hold the given float64"),
        ({"x": X, "ids": np.array([2**63, 1], np.uint64)}, "cannot hold the given uint64"),
        ({"x": X, "ids": ["a", "b"]}, "cannot hold the given text"),
        ({"x": np.full((2, 3), 1e300), "ids": IDS}, "'x' is float32, which cannot hold"),
        ({"x": X[0], "ids": IDS}, "rank 1, not 2"),
        ({"x": X[:, :2], "ids": IDS}, "2 on axis 1, which is fixed at 3"),
        ({"x": X, "ids": [0]}, "named 'n' must have one size, and have 2 on axis 0 of 'x' and 1 on"),
        ({"x": [[1], [1, 2]], "ids": IDS}, "input 'x' is no array"),
    ],
)
def test_a_feed_that_does_not_fit_is_refused_with_its_cause(arrays, words):
    with pytest.raises(InputError, match=f"^inputs 1: .*{words}"):
        read_samples([arrays], MODEL)


def test_a_size_that_only_the_contract_refuses_is_read():
    model = parse("g (float[n] x) => (float[2] y) <int64[1] two = {2}> { y = Reshape(x, two) }")
    assert read_samples([{"x": [1.0, 2, 3]}], open_model(model))[0].sizes == {"n": 3}


@pytest.mark.parametrize(
    ("type_text", "value"),
    [
        ("string[n]", np.array(["café", ""], object)),
        ("bool", np.array(True)),
        ("bfloat16[n,3]", X.astype(helper.tensor_dtype_to_np_dtype(TensorProto.BFLOAT16))),
        ("seq(float[n,3])", [X, X[:1]]),
        ("seq(float[n,3])", []),
    ],
)
def test_a_saved_feed_is_replayed(type_text, value, tmp_path):
    save_feed({"x": value}, tmp_path / "feed.npz")
    got = read_samples([tmp_path / "feed.npz"], taking(type_text))[0].feed["x"]
    assert repr(got) == repr(value)


def test_any_name_is_saved_where_numpy_finds_it(tmp_path):
    save_feed({"file": X, "a/b:0": IDS}, tmp_path / "feed.npz")
    with np.load(tmp_path / "feed.npz") as saved:
        assert list(saved) == list(read_arrays(tmp_path / "feed.npz")) == ["file", "a/b:0"]


def test_a_pickle_is_not_loaded(tmp_path):
    np.savez(tmp_path / "feed.npz", x=np.array([{}], object))
    with pytest.raises(InputError, match=r"feed\.npz: 'x' is a pickle"):
        read_arrays(tmp_path / "feed.npz")


def test_a_claim_of_terabytes_is_not_allocated(tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f4", "fortran_order": False, "shape": (2**40, 2**40)}
    )
    with zipfile.ZipFile(tmp_path / "feed.npz", "w") as archive:
        archive.writestr("x.npy", header.getvalue())
    with pytest.raises(InputError, match="'x' claims the shape"):
        read_arrays(tmp_path / "feed.npz")


def test_damaged_and_absent_files_are_named(tmp_path):
    with pytest.raises(InputError, match=r"holds neither input_0\.pb"):
        read_samples([tmp_path], MODEL)
    with pytest.raises(InputError, match=r"feed\.npz cannot be read as an \.npz file: No such file"):
        read_samples([path := tmp_path / "feed.npz"], MODEL)
    save_feed({"x": X, "ids": IDS}, path)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match=r"feed\.npz cannot be read"):
        read_samples([path], MODEL)
    onnx.save_tensor(TensorProto(data_type=1, dims=[2**40], raw_data=b"1234"), tmp_path / "input_0.pb")
    with pytest.raises(InputError, match=r"input_0\.pb cannot be read as an ONNX tensor"):
        read_samples([tmp_path], MODEL)


def test_test_data_cannot_point_at_another_file(tmp_path):
    tensor = TensorProto(data_type=1, dims=[2, 3], data_location=TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value="other.bin")
    onnx.save_tensor(tensor, tmp_path / "input_0.pb")
    with pytest.raises(InputError, match="Its data is in another file"):
        read_samples([tmp_path], MODEL)
