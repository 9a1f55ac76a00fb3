"""The rules on external data, held against onnx.checker and ONNX Runtime."""

import hashlib
import os
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto

from onnx_doctor import diagnose
from tests.command_line import codes
from tests.models import checker_accepts, found, parse, session

DATA = np.arange(1, 513, dtype=np.float32).tobytes()
ALL = ("error", "warning", "info")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "model/sub").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "model")
    Path("w.bin").write_bytes(DATA)
    Path("../secret.bin").write_bytes(DATA)


def model_with(*entries, path="m.onnx"):
    """A weight of 1,024 bytes for each of `entries`."""
    names = [f"w{number}" for number in range(len(entries))]
    model = parse(f"g (float[256] x) => (float[256] y) {{ y = Sum(x, {', '.join(names)}) }}")
    for name, given in zip(names, entries, strict=True):
        tensor = model.graph.initializer.add(
            name=name, data_type=1, dims=[256], data_location=TensorProto.EXTERNAL
        )
        for key, value in ({"location": "w.bin"} | given).items():
            tensor.external_data.add(key=key, value=str(value))
    Path(path).write_bytes(model.SerializeToString())
    return path


def loads(path):
    try:
        session(path)
    except Exception:  # noqa: BLE001 - ONNX Runtime's errors share no base class
        return False
    return checker_accepts(path)


@pytest.mark.parametrize(
    ("entries", "rule"),
    [
        ({}, None),
        ({"location": "./sub/../w.bin", "offset": "0001", "length": 1024, "checksum": "00"}, None),
        ({"offset": 1024}, None),
        ({"offset": 1025}, "external-data-out-of-range"),
        ({"offset": 2**63}, "external-data-out-of-range"),
        ({"length": 0}, "external-data-length-mismatch"),
        ({"length": 2048}, "external-data-length-mismatch"),
        *(
            ({"offset": text}, "external-data-invalid-entry")
            for text in ("", -4, "+4", "4 ", "\u0664", "9" * 5000)
        ),
        ({"basepath": "."}, "external-data-invalid-entry"),
        ({"": "."}, "external-data-invalid-entry"),
        ({"location": ""}, "external-tensor-empty-location"),
        ({"location": "/w.bin"}, "external-tensor-absolute-path"),
        ({"location": "C:\\w.bin"}, "external-tensor-absolute-path"),
        ({"location": "../secret.bin"}, "external-tensor-outside-model-dir"),
        ({"location": "sub\\..\\..\\secret.bin"}, "external-tensor-outside-model-dir"),
        *(
            ({"location": name}, "external-tensor-inaccessible")
            for name in ("no.bin", "w.bin/x", "a\0", "x" * 999)
        ),
        *(({"location": name}, "external-tensor-not-file") for name in ("sub", ".", "w.bin/", "...")),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_entries(entries, rule):
    path = model_with(entries)
    assert found(path) == [rule] * bool(rule)
    assert loads(path) == (rule is None)


@pytest.mark.parametrize(
    ("make", "rule"),
    [
        (lambda: os.mkfifo("x.bin"), "external-tensor-not-file"),
        (lambda: Path("x.bin").symlink_to(os.devnull), "external-tensor-outside-model-dir"),
        (lambda: Path("x.bin").symlink_to("../secret.bin"), "external-tensor-outside-model-dir"),
        (lambda: Path("x.bin").symlink_to("x.bin"), "external-tensor-inaccessible"),
        (lambda: Path("x.bin").symlink_to("w.bin"), "external-data-link"),
        (lambda: os.link("w.bin", "x.bin"), "external-data-link"),
        (lambda: Path("x.bin").write_bytes(DATA[:100]), "external-data-out-of-range"),
        (
            lambda: Path("x.bin").write_text("version https://git-lfs.github.com/spec/v1\n"),
            "external-data-lfs-pointer",
        ),
        (lambda: None, "external-tensor-inaccessible"),
    ],
)
def test_a_faulty_file_is_one_finding_for_all_its_tensors(make, rule):
    make()
    path = model_with({"location": "x.bin"}, {"location": "x.bin", "offset": 1024})
    (message,) = diagnose(path)
    assert message.rule.name == rule
    assert "'w0' and 1 more tensor" in message.message
    assert not checker_accepts(path)


@pytest.mark.parametrize("store", ["models--a--b/blobs", "blobs/ab"])
def test_a_hugging_face_cache_is_an_ordinary_model(store):
    snapshot = Path("models--a--b/snapshots/0123/onnx")
    snapshot.mkdir(parents=True)
    Path(store).mkdir(parents=True)
    (snapshot / "m.onnx").symlink_to(Path(model_with({}, {"offset": 1024}, path=f"{store}/1")).absolute())
    (snapshot / "w.bin").symlink_to(Path("w.bin").rename(f"{store}/2").absolute())
    assert found(snapshot / "m.onnx", *ALL) == []
    (snapshot / "w.bin").unlink()
    (snapshot / "w.bin").symlink_to(Path("../secret.bin").absolute())
    assert found(snapshot / "m.onnx") == ["external-tensor-outside-model-dir"]


def test_a_model_in_memory_has_no_folder_to_look_in():
    def in_memory(location):
        return onnx.load(model_with({"location": location}), load_external_data=False)

    assert found(in_memory("no.bin"), *ALL) == []
    assert found(in_memory("/w.bin")) == ["external-tensor-absolute-path"]


def test_a_renamed_data_file_is_suggested():
    Path("w.bin").rename("m.onnx.data")
    assert "'m.onnx.data'" in diagnose(model_with({}))[0].suggestion


def test_padding_is_not_unreferenced():
    Path("w.bin").write_bytes(DATA[:1024].ljust(65536, b"\0") + DATA[1024:])
    assert found(model_with({}, {"offset": 65536}), *ALL) == []
    Path("w.bin").write_bytes(DATA.ljust(65536, b"\0") + DATA[1024:])
    assert found(model_with({}, {"offset": 65536}), *ALL) == ["external-data-unreferenced"]


def test_other_spellings_and_training_info_count_as_references():
    assert found(model_with({}, {"location": "./w.bin", "offset": 1024}), *ALL) == []
    model = onnx.load(model_with({}), load_external_data=False)
    assert found("m.onnx", *ALL) == ["external-data-unreferenced"]
    model.training_info.add().algorithm.initializer.extend(model.graph.initializer)
    model.training_info[0].algorithm.initializer[0].external_data.add(key="offset", value="1024")
    Path("m.onnx").write_bytes(model.SerializeToString())
    assert "external-data-unreferenced" not in found("m.onnx", *ALL)


def test_only_unequal_ranges_overlap():
    assert found(model_with({}, {})) == []
    assert found(model_with({}, {"offset": 512})) == ["external-data-overlap"]


def scanned(path):
    return [message.rule.name for message in diagnose(path, weights=True)]


@pytest.mark.parametrize(
    ("content", "expected"),
    [(DATA, []), (DATA[:1024], []), (DATA[::-1], ["external-data-checksum-mismatch"])],
)
def test_a_checksum_is_that_of_the_file_or_of_the_tensor(content, expected):
    checksum = hashlib.sha1(content).hexdigest().upper()
    path = model_with({"length": 1024, "checksum": checksum}, {"offset": 1024, "length": 1024})
    assert loads(path)
    assert found(path) == []
    assert [name for name in scanned(path) if name.startswith("external")] == expected


def test_a_file_of_zeros_may_be_a_bias():
    Path("w.bin").write_bytes(bytes(1024))
    assert "external-data-all-zeros" not in scanned(model_with({}))


@pytest.mark.parametrize(("first", "severity"), [("w.bin", "warning"), ("no.bin", "error")])
def test_a_second_location(first, severity):
    model = onnx.load(model_with({"location": first}), load_external_data=False)
    model.graph.initializer[0].external_data.add(key="location", value="w.bin")
    Path("m.onnx").write_bytes(model.SerializeToString())
    assert found("m.onnx") == found("m.onnx", severity) == ["external-data-invalid-entry"]
    assert checker_accepts("m.onnx") == (severity == "warning")
    assert codes("m.onnx", "--target", "onnxruntime").count("ORT021") == 1
    with pytest.raises(Exception, match="duplicate 'location'"):
        session("m.onnx")


def test_a_stored_tensor_in_training_info_refers_to_no_file():
    model = onnx.load(model_with({}), load_external_data=False)
    model.training_info.add().algorithm.initializer.add(name="rate", data_type=1, float_data=[1])
    Path("m.onnx").write_bytes(model.SerializeToString())
    assert "external-data-unreferenced" in found("m.onnx", *ALL)
