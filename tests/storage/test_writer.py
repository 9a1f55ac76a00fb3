import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from onnx_doctor.model.build import index_model
from onnx_doctor.model.errors import UnwritableModelError
from onnx_doctor.storage import writer
from onnx_doctor.storage.data_files import detach
from onnx_doctor.storage.reader import read_model
from onnx_doctor.storage.writer import write_model
from tests.models import checker_accepts, parse, session

DATA = Path(__file__).parent.parent / "data"
SAMPLES = sorted([*DATA.glob("exported/*.onnx"), *DATA.glob("keep-intact/*/model.onnx")])
WEIGHTS = np.arange(1024, dtype=np.float32)
TEXT = '<ir_version: 10, opset_import: ["" : 21]>\nmain (float[2] x) => (float[2] y) { y = Relu(x) }\n'


def adder(weights=WEIGHTS):
    model = parse("g (float[1024] x) => (float[1024] y) { y = Add(x, w) }")
    model.graph.initializer.append(numpy_helper.from_array(weights, "w"))
    return model


def saved(model, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path, **options)
    return read_model(path)


def saved_external(path, weights=WEIGHTS, location="w.bin"):
    (path.parent / location).parent.mkdir(parents=True, exist_ok=True)
    return saved(adder(weights), path, save_as_external_data=True, location=location)


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def refused(model, path, reason, folder):
    before = tree(folder)
    with pytest.raises(UnwritableModelError, match=reason):
        write_model(model, path)
    assert tree(folder) == before


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_writes_what_protobuf_would(path, tmp_path):
    write_model(read_model(path), tmp_path / "out.onnx")
    expected = onnx.ModelProto.FromString(path.read_bytes()).SerializeToString()
    assert (tmp_path / "out.onnx").read_bytes() == expected


def test_restores_tensors_that_the_index_does_not_list(tmp_path):
    proto, tensor = adder(), numpy_helper.from_array(WEIGHTS, "t")
    proto.training_info.add().algorithm.initializer.append(tensor)
    proto.functions.add(name="f").attribute_proto.add(name="body").g.initializer.append(tensor)
    model = saved(proto, tmp_path / "in.onnx")
    assert len(model.payloads) == 3
    write_model(model, tmp_path / "out.onnx")
    assert (tmp_path / "out.onnx").read_bytes() == proto.SerializeToString()


def test_keeps_the_mode_and_a_symbolic_link(tmp_path):
    saved(adder(), tmp_path / "real.onnx")
    (tmp_path / "real.onnx").chmod(0o640)
    (tmp_path / "link.onnx").symlink_to("real.onnx")
    model = read_model(tmp_path / "link.onnx")
    model.proto.graph.name = "renamed"
    write_model(model, tmp_path / "link.onnx")
    assert (tmp_path / "link.onnx").is_symlink()
    assert onnx.load(tmp_path / "real.onnx").graph.name == "renamed"
    assert (tmp_path / "real.onnx").stat().st_mode & 0o777 == 0o640


def test_refuses_a_read_only_file(tmp_path):
    model = saved(adder(), tmp_path / "m.onnx")
    (tmp_path / "m.onnx").chmod(0o444)
    refused(model, tmp_path / "m.onnx", "read-only", tmp_path)


def test_refuses_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "out.onnx")
    refused(index_model(adder()), tmp_path / "out.onnx", "a pipe", tmp_path)


def test_refuses_a_file_that_changed(tmp_path):
    model = saved(parse(TEXT), tmp_path / "m.onnx")
    onnx.save(adder(), tmp_path / "m.onnx")
    refused(model, tmp_path / "m.onnx", "changed since it was read", tmp_path)


def test_refuses_a_file_that_changes_during_the_write(tmp_path):
    path = tmp_path / "m.onnx"
    with pytest.raises(UnwritableModelError, match="changed"):
        write_model(saved(parse(TEXT), path), path, progress=lambda *_: path.write_bytes(b"newer"))
    assert tree(tmp_path) == {path: b"newer"}


def test_a_hub_blob_is_refused_but_can_be_copied_out(tmp_path):
    saved_external(tmp_path / "blobs/a.onnx")
    snapshot = tmp_path / "snapshots/0123"
    snapshot.mkdir(parents=True)
    (snapshot / "model.onnx").symlink_to("../../blobs/a.onnx")
    (snapshot / "w.bin").symlink_to("../../blobs/w.bin")
    model = read_model(snapshot / "model.onnx")
    refused(model, snapshot / "model.onnx", "Hugging Face cache.* -o", tmp_path)
    write_model(model, tmp_path / "out/model.onnx")
    assert checker_accepts(tmp_path / "out/model.onnx")


def test_a_full_disk_leaves_the_original_and_no_litter(tmp_path):
    model = saved(adder(), tmp_path / "m.onnx")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        refused(model, tmp_path / "m.onnx", "cannot be written", tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_ctrl_c_leaves_no_trace(tmp_path):
    def interrupt(done, total):
        if done == total:
            raise KeyboardInterrupt

    model = saved_external(tmp_path / "m.onnx")
    before = tree(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        write_model(model, tmp_path / "new/folder/m.onnx", progress=interrupt)
    assert tree(tmp_path) == before


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_kill_leaves_the_original(number, tmp_path):
    path = tmp_path / "m.onnx"
    onnx.save(adder(), path)
    before = tree(tmp_path)
    script = f"""
import signal, pathlib
from onnx_doctor.storage import reader, writer
path = pathlib.Path({str(path)!r})
writer.write_model(reader.read_model(path), path, progress=lambda *_: signal.raise_signal({int(number)}))
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -number
    assert path.read_bytes() == before[path]
    assert tree(tmp_path) == before or number == signal.SIGKILL


def test_in_place_the_data_file_is_not_touched(tmp_path):
    model = saved_external(tmp_path / "m.onnx")
    assert write_model(model, tmp_path / "m.onnx") == [tmp_path / "m.onnx"]
    assert model.data_file("w.bin").is_current()


def test_data_files_are_carried_along(tmp_path):
    model = saved_external(tmp_path / "a/m.onnx", location="weights/w.bin")
    seen = []
    written = write_model(model, tmp_path / "b/m.onnx", progress=lambda *counts: seen.append(counts))
    assert written == [tmp_path / "b/weights/w.bin", tmp_path / "b/m.onnx"]
    assert seen[-1] == (sum(path.stat().st_size for path in written),) * 2
    assert write_model(model, tmp_path / "b/m.onnx") == [tmp_path / "b/m.onnx"]
    shutil.rmtree(tmp_path / "a")
    assert (session(written[-1]).run(None, {"x": WEIGHTS})[0] == 2 * WEIGHTS).all()


def test_a_data_file_of_training_info_is_carried_along(tmp_path):
    saved_external(tmp_path / "a/m.onnx")
    proto = onnx.load(tmp_path / "a/m.onnx", load_external_data=False)
    proto.training_info.add().algorithm.initializer.append(proto.graph.initializer.pop())
    write_model(index_model(proto, folder=tmp_path / "a"), tmp_path / "b/m.onnx")
    assert (tmp_path / "b/w.bin").read_bytes() == WEIGHTS.tobytes()


def test_another_file_is_never_overwritten(tmp_path):
    model = saved_external(tmp_path / "a/m.onnx")
    saved_external(tmp_path / "b/other.onnx", -WEIGHTS)
    refused(model, tmp_path / "b/m.onnx", "never overwritten", tmp_path)
    refused(model, tmp_path / "a/w.bin", "own data file", tmp_path)
    refused(model, tmp_path / "c/w.bin", "own data file", tmp_path)


def test_a_copy_never_takes_another_file_for_its_missing_data(tmp_path):
    saved_external(tmp_path / "a/m.onnx")
    saved_external(tmp_path / "b/other.onnx", -WEIGHTS)
    (tmp_path / "a/w.bin").unlink()
    model = read_model(tmp_path / "a/m.onnx")
    refused(model, tmp_path / "b/m.onnx", "not this model's data file", tmp_path)
    assert write_model(model, tmp_path / "c/m.onnx") == [tmp_path / "c/m.onnx"]


def test_detached_models_with_one_data_file_name_can_be_joined(tmp_path):
    first = detach(saved_external(tmp_path / "a/m.onnx"))
    second = detach(saved_external(tmp_path / "b/m.onnx", 2 * WEIGHTS))
    proto = parse("g (float[1024] x) => (float[1024] y) { y = Sum(x, w, v) }")
    second.proto.graph.initializer[0].name = "v"
    proto.graph.initializer.extend([*first.proto.graph.initializer, *second.proto.graph.initializer])
    joined = index_model(proto, payloads=first.payloads | second.payloads)
    (tmp_path / "out.onnx.data").write_bytes(b"someone else's")
    path = tmp_path / "out.onnx"
    assert write_model(joined, path) == [tmp_path / "out.onnx.1.data", path]
    assert write_model(joined, path) == [path]
    assert checker_accepts(path)
    assert (session(path).run(None, {"x": WEIGHTS})[0] == 4 * WEIGHTS).all()


@pytest.mark.parametrize("dtype", ["FLOAT", "FLOAT16", "DOUBLE", "INT8", "INT64", "UINT32", "BOOL"])
def test_chosen_tensors_go_to_a_new_data_file(dtype, tmp_path):
    proto = adder()
    tensor = helper.make_tensor("t", getattr(TensorProto, dtype), [3000], np.arange(3000) % 100)
    proto.graph.initializer.append(tensor)
    model = saved(proto, tmp_path / "in.onnx")
    write_model(model, tmp_path / "out.onnx", external=lambda tensor: tensor.name == "t")
    stored = onnx.load(tmp_path / "out.onnx", load_external_data=False).graph.initializer
    assert [each.data_location for each in stored] == [TensorProto.DEFAULT, TensorProto.EXTERNAL]
    assert (numpy_helper.to_array(stored[1], str(tmp_path)) == numpy_helper.to_array(tensor)).all()


def test_a_model_past_the_limit_is_refused_or_spills(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "LARGEST_FILE", 1000)
    model = saved(adder(), tmp_path / "in.onnx")
    refused(model, tmp_path / "out.onnx", "2 GiB", tmp_path)
    assert len(write_model(model, tmp_path / "out.onnx", spill=True)) == 2
    assert checker_accepts(tmp_path / "out.onnx")


@pytest.mark.parametrize("suffix", [".onnxtxt", ".textproto", ".onnxjson"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_keeps_its_format_encoding_and_line_ends(suffix, encoding, tmp_path):
    path = tmp_path / f"m{suffix}"
    write_model(saved(adder(), tmp_path / "in.onnx"), path)
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode(encoding))
    model = read_model(path)
    model.proto.graph.name = "renamed"
    write_model(model, path)
    assert path.read_bytes().startswith("".encode(encoding))
    assert path.read_bytes().decode(encoding).endswith("\r\n")
    assert read_model(path).graph.name == "renamed"
    assert read_model(path).tensors[0].values(1024) == tuple(WEIGHTS)


def test_text_with_comments_is_refused(tmp_path):
    path = tmp_path / "m.onnxtxt"
    path.write_text(TEXT + "# why\n")
    refused(read_model(path), path, "comments .*line 3", tmp_path)
    write_model(read_model(path), tmp_path / "copy.onnxtxt", verbatim=True)
    assert (tmp_path / "copy.onnxtxt").read_text() == path.read_text()
    path.write_text(TEXT.replace("<", '<doc_string: "a \\" # b", '))
    assert write_model(read_model(path), path) == [path]


@pytest.mark.parametrize(
    ("sample", "name", "lost"),
    [
        ("unknown_fields", "m.textproto", "unknown fields"),
        ("sparse_initializer", "m.onnxtxt", "sparse_initializer"),
        ("non_utf8_doc_string", "m.onnxjson", "would lose"),
    ],
)
def test_text_that_would_lose_fields_is_refused(sample, name, lost, tmp_path):
    model = read_model(DATA / "keep-intact" / sample / "model.onnx")
    model.proto.graph.name = "main"
    refused(model, tmp_path / name, lost, tmp_path)


def test_a_copy_of_a_private_model_is_private(tmp_path):
    model = saved(adder(), tmp_path / "m.onnx")
    (tmp_path / "m.onnx").chmod(0o400)
    write_model(model, tmp_path / "copy.onnx")
    assert (tmp_path / "copy.onnx").stat().st_mode & 0o777 == 0o600


def test_a_file_that_appears_during_the_write_is_not_overwritten(tmp_path):
    model, rival = saved_external(tmp_path / "a/m.onnx"), tmp_path / "w.bin"
    before = tree(tmp_path)
    with pytest.raises(UnwritableModelError, match="in the meantime"):
        write_model(model, tmp_path / "m.onnx", progress=lambda *_: rival.write_bytes(b"theirs"))
    assert tree(tmp_path) == before | {rival: b"theirs"}


@pytest.mark.parametrize("target", ["v1/m.onnx", "v1/absent.onnx"])
def test_data_files_are_not_parted_from_a_model_by_a_link(tmp_path, target):
    saved_external(tmp_path / "v1/m.onnx", -WEIGHTS)
    (link := tmp_path / "latest.onnx").symlink_to(target)
    refused(saved_external(tmp_path / "other/new.onnx"), link, "link into another folder", tmp_path)
    refused(saved_external(tmp_path / "new.onnx"), link, "link into another folder", tmp_path)
    refused(detach(read_model(tmp_path / "v1/m.onnx")), link, "link into another folder", tmp_path)
    write_model(index_model(adder()), link)
    assert (session(tmp_path / target).run(None, {"x": WEIGHTS})[0] == 2 * WEIGHTS).all()


@pytest.mark.parametrize("target", ["v1/m.onnx", "m.onnx"])
def test_a_link_is_written_through_if_its_target_finds_the_data(tmp_path, target):
    (link := tmp_path / "latest.onnx").symlink_to(target)
    model = saved_external(tmp_path / "v1/m.onnx")
    model.proto.graph.node[0].op_type = "Mul"
    write_model(model, link)
    assert (session(tmp_path / target).run(None, {"x": WEIGHTS})[0] == WEIGHTS**2).all()
