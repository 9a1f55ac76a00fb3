"""What must hold for any bytes. Each target takes them and an empty folder, and raises if it does not."""

import json
from collections.abc import Callable
from contextlib import contextmanager, suppress
from pathlib import Path
from random import Random
from typing import NamedTuple
from unittest import mock

import numpy as np
import onnx
from click.testing import CliRunner
from google.protobuf.message import DecodeError
from onnx import TensorProto, helper, numpy_helper

from onnx_doctor.cli import main
from onnx_doctor.model import files, wire
from onnx_doctor.model.errors import UnreadableModelError, UnwritableModelError
from onnx_doctor.model.payloads import MARKER
from onnx_doctor.model.tensors import DATA_FIELDS
from onnx_doctor.storage import skeleton
from onnx_doctor.storage.corruption import is_model
from onnx_doctor.storage.reader import read_model
from onnx_doctor.storage.splicing import stored_tensors, whole_proto
from onnx_doctor.storage.writer import write_model
from onnx_doctor.targets.names import TARGETS as RUNTIMES
from tests.fuzz.model_mutation import mutate_model
from tests.fuzz.wire_mutation import mutate_wire

DATA = Path(__file__).parent.parent / "data"
TEXT_SUFFIXES = {".onnxtxt": "onnxtxt", ".textproto": "textproto", ".onnxjson": "json"}


@contextmanager
def miniature():
    """Thresholds so low that a few hundred bytes go where only megabytes would."""
    with (
        mock.patch.object(skeleton, "SMALLEST_PAYLOAD", 4),
        mock.patch.object(wire, "WINDOW_BYTES", 48),
        mock.patch.object(files, "CHUNK_BYTES", 48),
    ):
        yield


def _read_both(data, folder):
    """Our model and protobuf's; None if neither takes the bytes for one."""
    (folder / "in.onnx").write_bytes(data)
    model = expected = None
    with suppress(DecodeError):
        expected = onnx.ModelProto.FromString(data)
    with suppress(UnreadableModelError):
        model = read_model(folder / "in.onnx")
    assert (model is not None) == (expected is not None and is_model(expected))
    return model and (model, expected)


@miniature()
def reader(data, folder):
    """The same verdict and the same content as protobuf's parser."""
    if both := _read_both(data, folder):
        model, expected = both
        assert whole_proto(model.proto, model.payloads).SerializeToString() == expected.SerializeToString()
        wholes = dict(
            zip(map(id, parts := list(stored_tensors(model.proto))), stored_tensors(expected), strict=True)
        )
        for tensor in model.tensors if parts else ():
            if whole := wholes.get(id(tensor.proto)):
                lengths = {field: len(getattr(whole, field)) for field in DATA_FIELDS}
                assert tensor.filled == {field: length for field, length in lengths.items() if length}


@miniature()
def writer(data, folder):
    """Protobuf reads back what it read before, also with every payload in a data file."""
    if not (both := _read_both(data, folder)):
        return
    model, expected = both
    written = write_model(model, folder / "out.onnx")[-1].read_bytes()
    assert onnx.ModelProto.FromString(written).SerializeToString() == expected.SerializeToString()
    written = write_model(model, folder / "moved.onnx", external=lambda tensor: True)[-1].read_bytes()
    assert MARKER.encode() not in written
    moved = onnx.ModelProto.FromString(written)
    for ours, theirs in zip(stored_tensors(moved), stored_tensors(expected), strict=True):
        if ours.data_location != theirs.data_location:
            entries = {entry.key: entry.value for entry in ours.external_data}
            stored = (folder / entries["location"]).read_bytes()[int(entries["offset"]) :]
            assert stored[: int(entries["length"])] == (
                theirs.raw_data or numpy_helper.to_array(theirs).tobytes()
            )
            for field in (*DATA_FIELDS, "external_data", "data_location"):
                ours.ClearField(field)
                theirs.ClearField(field)
    assert moved.SerializeToString() == expected.SerializeToString()


def text(data, folder):
    """Any text is a model or a clear error, and a model that is saved as text reads back."""
    for suffix in TEXT_SUFFIXES:
        path = folder / f"in{suffix}"
        path.write_bytes(data)
        try:
            model = read_model(path)
        except UnreadableModelError as error:
            assert error.message.isprintable()
            continue
        with suppress(UnwritableModelError):
            assert len(read_model(write_model(model, path)[-1]).nodes) == len(model.nodes)


def _run(*arguments):
    result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code in (0, 1, 2), (arguments, result.output)
    for sign in ("Traceback", "Internal error", " failed with ", "does not settle", "\x1b"):
        assert sign not in result.output, (arguments, result.output)
    return result


def _surgeries(path):
    """Calls of `extract` and `edit`, with names that the model has."""
    yield ["edit", "--opset=11", "--external-data"]
    yield ["edit", "--opset=23", "--ir-version=11", "--inline-data"]
    with suppress(UnreadableModelError):
        graph = read_model(path).graph
        for name in list(graph.values)[-2:-1]:
            yield from (["extract", f"--inputs={name}"], ["extract", f"--outputs={name}"])
        for port in graph.inputs[:1]:
            rank = len(port.proto.type.tensor_type.shape.dim)
            for sizes in (["3"] * rank, [f"n{axis}" for axis in range(rank)]):
                yield ["edit", f"--input-shape={port.name}={','.join(sizes)}", f"--rename={port.name}=y"]


def commands(data, folder):
    """No command breaks down, and fixing twice is fixing once."""
    path, out = folder / "in.onnx", folder / "out.onnx"
    path.write_bytes(data)
    check = ("check", path, "--isolated")
    for flags in (["--select", "ALL", "--ort", "--weights"], ["--target", "all"]):
        report = _run(*check, *flags, "--output-format", "json")
        assert "internal-error" not in [finding["rule_name"] for finding in json.loads(report.stdout)]
    _run(*check, "--target", list(RUNTIMES)[len(data) % len(RUNTIMES)], "--fix", "-o", out)
    _run("stats", path, "--target", "all")
    _run(*check, "--output-format", ("text", "github", "sarif")[len(data) % 3])
    _run("stats", path, "--weights", "--output-format", ("text", "json", "markdown", "csv")[len(data) % 4])
    _run("inspect", path, *([], ["--lifetimes"], ["out_scores", "--doc"])[len(data) % 3])
    _run("contract", path, "--output-format", ("text", "json")[len(data) % 2])
    _run("dot", path, "--subgraphs", "--findings")
    _run("view", path, "-o", folder / "page.html")
    _run("prefix", path, "p_", "-o", out)
    assert _run("diff", path, path, "--weights", "--fail-on", "any").exit_code != 1
    _run("expand-out-dim", path, "0", "-o", out)
    _run("extract", path, "--random-weights", "-o", out)
    _run("extract", path, f"--around=graph:node/{len(data) % 3}", f"--depth={len(data) % 2}", "-o", out)
    for command, *flags in _surgeries(path):
        _run(command, path, *flags, "-o", out)
    _run("merge", path, path, "--prefix2", "p_", "-o", out)
    other = folder / "other.onnx"
    other.write_bytes(mutate_model(data, Random(data)))
    form = ("text", "json", "markdown", "github")[len(data) % 4]
    _run("diff", path, other, "--weights", "--output-format", form)
    _run("diff", other, path, "--target", "onnxruntime")
    _run(*check, "--fix", "-o", folder / f"out{list(TEXT_SUFFIXES)[len(data) % 3]}")
    diff = _run(*check, "--diff", "--unsafe-fixes")
    assert path.read_bytes() == data
    _run(*check, "--fix", "--unsafe-fixes")
    fixed = path.read_bytes()
    assert fixed == data or diff.stdout
    _run(*check, "--fix", "--unsafe-fixes")
    assert path.read_bytes() == fixed


def _samples():
    paths = sorted(
        [*DATA.glob("faults/*/*.onnx"), *DATA.glob("keep-intact/*/*.onnx"), *DATA.glob("exported/*.onnx")]
    )
    return [path.read_bytes() for path in paths if path.stat().st_size < 10_000]


def _tensors_everywhere():
    """For each way to store data, a model that has such a tensor in every place that can hold one."""
    values = np.arange(24)
    kinds = (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.INT32, TensorProto.INT64, TensorProto.UINT64)
    tensors = [helper.make_tensor("t", kind, [24], values * 999) for kind in kinds]
    for tensor in (*tensors, numpy_helper.from_array(values.astype(np.int8), "t")):
        sparse = helper.make_sparse_tensor(tensor, tensors[3], [99999])
        inner = helper.make_graph([], "inner", [], [], [tensor], sparse_initializer=[sparse])
        node = helper.make_node(
            "Op", [], ["y"], t=tensor, ts=[tensor], s=sparse, ss=[sparse], g=inner, gs=[inner]
        )
        model = helper.make_model(helper.make_graph([node], "main", [], [], [tensor]))
        model.functions.add(
            name="f", node=[helper.make_node("Op", [], [], t=tensor)], attribute_proto=node.attribute[:1]
        )
        model.training_info.add(initialization=inner, algorithm=inner)
        yield model.SerializeToString()


def _wire_seeds():
    return [*_tensors_everywhere(), *_samples()[::30]]


def _text_seeds():
    models = [
        onnx.load(path, load_external_data=False) for path in sorted(DATA.glob("faults/*/good.onnx"))[::3]
    ]
    formats = [onnx.serialization.registry.get(name) for name in TEXT_SUFFIXES.values()]
    return [each.serialize_proto(model) for model in models for each in formats]


def _mutate_text(data, rng):
    start, other = rng.randint(0, len(data)), rng.randint(0, len(data))
    token = rng.choice(
        (b"", b'"', b"\\", b"{", b"<", b"(", b"[", b"#", b"-", b"9" * 25, b"1e999", b"\xff", b"null")
    )
    new = rng.choice((token, token, token * 300, data[other : other + rng.randint(1, 40)]))
    return data[:start] + new + data[start + rng.choice((0, 1, 5)) :]


class Target(NamedTuple):
    run: Callable
    seeds: Callable
    mutate: Callable


TARGETS = {
    "reader": Target(reader, _wire_seeds, mutate_wire),
    "writer": Target(writer, _wire_seeds, mutate_wire),
    "text": Target(text, _text_seeds, _mutate_text),
    "commands": Target(commands, _samples, mutate_model),
}
