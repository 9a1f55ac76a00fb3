import gzip
import io
import os
import pickle
import re
import tarfile
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from google.protobuf.message import DecodeError
from onnx import helper, numpy_helper

from onnx_doctor import RuleRegistry
from onnx_doctor.model.errors import UnreadableModelError
from onnx_doctor.model.files import same_bytes
from onnx_doctor.model.wire import header
from onnx_doctor.storage import skeleton
from onnx_doctor.storage.reader import read_model
from tests.models import parse

TEXT = '<ir_version: 10, opset_import: ["" : 21]>\nm (float[2] x) => (float[2] y) {\n  y = Relu(x)\n}\n'
FORMATS = {
    ".onnxtxt": "onnxtxt",
    ".ONNXTEXT": "onnxtxt",
    ".textproto": "textproto",
    ".pbtxt": "textproto",
    ".OnnxJson": "json",
}
WEIGHT = numpy_helper.from_array(np.arange(4096, dtype=np.float32), "w")
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 3145728\n"


def weighty():
    model = parse(TEXT)
    model.graph.initializer.append(WEIGHT)
    return model.SerializeToString()


def failure(path, content=None):
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(UnreadableModelError) as caught:
        read_model(path)
    assert RuleRegistry()[caught.value.cause].family == "FILE"
    return f"{caught.value.cause}: {caught.value}"


def zipped(name):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(name, weighty())
    return buffer.getvalue()


def field(number, value):
    return header(number, len(value)) + value


def nested_ifs(depth):
    model = parse(TEXT)
    graph = model.graph
    for _ in range(depth):
        graph = graph.node.add(op_type="If").attribute.add(name="then_branch").g
    graph.initializer.append(WEIGHT)
    return model


OTHER_FILES = {
    "empty-file": b"",
    "git-lfs-pointer: The file is a Git LFS pointer to 3.0 MiB": POINTER,
    "git-lfs-pointer": POINTER.decode().replace("\n", "\r\n").encode("utf-16"),
    "html-page": b"\xef\xbb\xbf\n\n<!doctype HTML><html>",
    "archive-file: .*zip": zipped("model.onnx"),
    "archive-file: .*gzip": gzip.compress(weighty()),
    "archive-file: .*tar": tarfile.TarInfo("model.onnx").tobuf(),
    "pytorch-checkpoint: .*PyTorch.*zip": zipped("archive/data.pkl"),
    "pytorch-checkpoint: .*PyTorch": pickle.dumps(0x1950A86A20F9469CFC6C, 2),
    "safetensors-file": (8).to_bytes(8, "little") + b'{"a":{}}',
    "gguf-file": b"GGUF\3\0\0\0",
    "plain-text-file: .*'Entry not found'": b"Entry not found",
    "plain-text-file: .*onnxtxt": TEXT.encode(),
    "plain-text-file: .*textproto": str(parse(TEXT)).encode("utf-16"),
    "plain-text-file: .*symbolic link": b"../../blobs/0123abcd",
    "plain-text-file": b"a" * 900,  # also valid protobuf
    "not-a-model: .*TensorProto": WEIGHT.SerializeToString(),
    "not-a-model: .*single tensor": helper.make_tensor("t", 7, [2], [8, 1]).SerializeToString(),
    "not-a-model: .*GraphProto": parse(TEXT).graph.SerializeToString(),
    "not-a-model: .*TensorFlow graph": field(1, field(1, b"x") + field(2, b"Placeholder"))
    + field(4, b"\x08\x1b"),
    "not-a-model: .*SavedModel": b"\x08\x01" + field(2, field(2, bytes(range(200)))),
    "not-a-model: .*Lite": b"\x1c\0\0\0TFL3",
    "not-a-model: .*no graph": onnx.ModelProto(ir_version=10, producer_name="pytorch").SerializeToString(),
    "not-a-model: .*not protobuf": bytes(range(255, 0, -1)),
    "corrupt-file: .*zeros": bytes(5000),
    r"corrupt-file: .*byte \d+, in graph.node\[0\]": weighty().replace(b"\x22\x04Relu", b"\x27\x04Relu"),
    r"truncated-file: .* 9,000 bytes of at least 16,\d+, in graph.initializer\[0\].raw_data": weighty()[
        :9000
    ],
}


@pytest.mark.parametrize("expected", OTHER_FILES)
def test_a_file_that_is_no_model_is_named(expected, tmp_path):
    (tmp_path / "m.onnx").write_bytes(OTHER_FILES[expected])
    with pytest.raises(UnreadableModelError, match=expected.partition(": ")[2] or None) as caught:
        read_model(tmp_path / "m.onnx")
    assert caught.value.cause == expected.partition(":")[0]


def test_what_onnx_runtime_saves_in_its_own_format(tmp_path):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = str(tmp_path / "m.ort"), 4
    onnxruntime.InferenceSession(parse(TEXT).SerializeToString(), options)
    assert failure(tmp_path / "m.ort").startswith("ort-format-file")


def test_every_cut_inside_the_graph_is_a_truncation(tmp_path):
    whole = parse(TEXT).SerializeToString()
    graph = parse(TEXT).graph.SerializeToString()
    for size in range(whole.index(graph) - 1, whole.index(graph) + len(graph)):
        assert failure(tmp_path / "m.onnx", whole[:size]).startswith("truncated-file"), size


def test_a_download_that_was_never_filled_in(tmp_path):
    assert failure(tmp_path / "m.onnx", weighty()[:9000].ljust(len(weighty()), b"\0")).startswith("truncated")


def test_what_is_no_regular_file(tmp_path):
    os.mkfifo(tmp_path / "pipe.onnx")
    (tmp_path / "loop.onnx").symlink_to("loop.onnx")
    (tmp_path / "broken.onnx").symlink_to("nothing")
    assert "a pipe" in failure(tmp_path / "pipe.onnx")
    assert "a device" in failure(Path(os.devnull))
    assert failure(tmp_path / "loop.onnx").startswith("unreadable-file")
    assert failure(tmp_path / "broken.onnx") == "missing-file: The file is a link to nothing."
    assert failure(tmp_path / "absent.onnx") == "missing-file: The file does not exist."


def test_a_file_that_shrinks_while_it_is_read(tmp_path, monkeypatch):
    path, mark = tmp_path / "m.onnx", skeleton._Reader._mark
    monkeypatch.setattr(skeleton._Reader, "_mark", lambda *given: os.truncate(path, 10) or mark(*given))
    assert "changed while it was being read" in failure(path, weighty())


def test_a_file_that_shrinks_before_its_weights_are_read(tmp_path):
    (tmp_path / "m.onnx").write_bytes(weighty())
    model = read_model(tmp_path / "m.onnx")
    os.truncate(tmp_path / "m.onnx", 100)
    with pytest.raises(UnreadableModelError, match="changed"):
        model.tensors[0].values(4096)


def test_weights_stay_on_disk_up_to_the_size_limit(tmp_path):
    path, size = tmp_path / "m.onnx", 2**31 - 1000
    tensor = onnx.TensorProto(name="w", data_type=2, dims=[size]).SerializeToString() + header(9, size)
    graph = header(5, len(tensor) + size) + tensor
    path.write_bytes(parse(TEXT).SerializeToString() + header(7, len(graph) + size) + graph)
    os.truncate(path, path.stat().st_size + size)
    tracemalloc.start()
    model = read_model(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (model.tensors[0].filled, peak < 4 << 20) == ({"raw_data": size}, True)
    os.truncate(path, 2**31)
    assert failure(path).startswith("file-too-large")
    path.unlink()


@pytest.mark.parametrize("depth", [31, 32, 33, 34, 200])
def test_nesting_ends_where_protobuf_ends_it(depth, tmp_path):
    content = nested_ifs(depth).SerializeToString()
    try:
        onnx.ModelProto.FromString(content)
    except DecodeError:
        assert failure(tmp_path / "m.onnx", content).startswith("nesting-too-deep")
    else:
        (tmp_path / "m.onnx").write_bytes(content)
        assert len(read_model(tmp_path / "m.onnx").graphs) == depth + 1


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (".onnxtxt", "m () => () {" + "y = If(c) <then_branch = g () => () {" * 50_000),
        (".onnxtxt", "m () => () {" + "y = If(c) <then_branch = g () => () {" * 40 + "}>" * 40 + "}"),
        (".onnxtxt", "m (" + "seq(" * 50_000),
        (".textproto", "graph {" + "node { attribute { g {" * 50_000),
        (".textproto", "graph {" + "node { attribute { g {" * 40 + "}}}" * 40 + "}"),
        (".onnxjson", '{"graph":' + '{"node":[{"attribute":[{"g":' * 50_000),
        (".onnxjson", '{"graph":' + '{"node":[{"attribute":[{"g":' * 40 + "{}" + "}]}]}" * 40 + "}"),
    ],
    ids=lambda value: value[:10],
)
def test_deep_text_does_not_crash_a_parser(suffix, text, tmp_path):
    assert failure(tmp_path / f"m{suffix}", text.encode()).startswith("nesting-too-deep")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-16-le"])
@pytest.mark.parametrize("suffix", FORMATS)
def test_text_as_people_save_it(suffix, encoding, tmp_path):
    text = onnx.serialization.registry.get(FORMATS[suffix]).serialize_proto(parse(TEXT)).decode()
    path = tmp_path / f"модель [1]{suffix}"
    path.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert read_model(path).proto.graph == parse(TEXT).graph


@pytest.mark.parametrize(
    ("suffix", "content", "expected"),
    [
        (".onnxtxt", TEXT.replace("Relu(x)", "Relu(x;").encode(), "line 3, column 13"),
        (".onnxtxt", TEXT.replace("Relu(x)", "Relu(é)").encode(), "line 3"),
        (".onnxtxt", TEXT.replace("[2] y", f"[{'9' * 30}] y").encode(), "line 2"),
        (".onnxtxt", TEXT.encode() + b"\0 more", "line 5: there is a NUL"),
        (".onnxtxt", TEXT.encode() + b"# caf\xe9\n", "line 5: the text is not valid UTF-8"),
        (".onnxtxt", weighty(), "binary model"),
        (".onnxtxt", f"# saved\n{parse(TEXT)}".encode(), "protobuf's text format.*textproto"),
        (".onnxtxt", POINTER, "git-lfs-pointer"),
        (".onnxtxt", b" \n", "empty-file"),
        (".pbtxt", b'ir_version: 10\nplatform: "onnxruntime_onnx"', 'line 2, column 1: .*"platform"'),
        (".onnxjson", b'{\n"ir_version": 10,\n}', "line [23]"),
        (".onnxjson", b"[1]", "text-syntax-error"),
        (".onnxjson", b"{}", "no graph"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_faulty_text(suffix, content, expected, tmp_path):
    assert re.search(expected, failure(tmp_path / f"m{suffix}", content))


def test_streams_are_compared_however_they_are_cut():
    assert same_bytes([b"ab", b"", b"cde"], [b"", b"a", b"bcd", b"e"])
    assert not same_bytes([b"abc"], [b"ab", b"d"])
    assert not same_bytes([b"abc"], [b"abc", b"d"])
    assert not same_bytes([b"abc", b"d"], [b"abc"])


@pytest.mark.parametrize("length", [0, 110, 125, 130, 2030, 2050])
def test_a_long_run_of_entries_is_counted_and_read_whole(tmp_path, monkeypatch, length):
    model = parse(TEXT)
    model.graph.node.extend(onnx.NodeProto(name="n" * (length + at % 7)) for at in range(400))
    model.graph.initializer.extend([onnx.TensorProto(name="t" * length)] * 50 + [WEIGHT])
    onnx.save(model, path := tmp_path / "model.onnx")
    monkeypatch.setattr(skeleton, "MOST_NODES", 401)
    read = read_model(path)
    assert (read.proto.graph.node, len(read.payloads)) == (model.graph.node, 1)
    monkeypatch.setattr(skeleton, "MOST_NODES", 400)
    assert failure(path).startswith("too-many-nodes")
