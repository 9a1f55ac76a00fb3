"""A model, or any part of its main graph, as a program. The weights stay in their files."""

import os
from collections.abc import Collection, Container, Hashable, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from onnx import GraphProto, ModelProto, TensorProto, TypeProto, ValueInfoProto, helper

from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.quantized_weights import is_quantized, quantization_of
from onnx_doctor.analysis.structure.usage import upstream
from onnx_doctor.analysis.value_facts import Info, to_proto
from onnx_doctor.editing.editor import Editor, append_copies, conversion
from onnx_doctor.model.dtypes import DTYPES, FLOATS, INTEGERS
from onnx_doctor.model.files import Snapshot
from onnx_doctor.model.index import Node, Value
from onnx_doctor.model.tensors import Tensor
from onnx_doctor.running.errors import RunError
from onnx_doctor.running.rounding import NodeWriter
from onnx_doctor.running.runner import Program
from onnx_doctor.running.runtimes import PLAIN, Runtime
from onnx_doctor.storage.skeleton import SMALLEST_PAYLOAD
from onnx_doctor.storage.splicing import splice, stored_tensors, stream
from onnx_doctor.text.wording import quote

_RAW_FIELDS = ("raw_data", "float_data", "double_data")


class Slot(NamedTuple):
    """Where a value comes from or goes, outside of a program."""

    key: Hashable
    dtype: int = 0
    """The element type that it has there, if not its own."""


def carrier(dtype: int) -> int:
    """The type in which NumPy holds it."""
    if dtype not in DTYPES or DTYPES[dtype].struct_code:
        return dtype
    return TensorProto.FLOAT if dtype in FLOATS else TensorProto.INT8 if dtype in INTEGERS else dtype


class Programs:
    """The programs that can be made of one model. `rounding.py` says what `seeds` and `rounds` do."""

    def __init__(self, analysis: Analysis, *, seeds: bool = True, rounds: bool = True) -> None:
        self.analysis = analysis
        self.model = analysis.model
        self.writer = NodeWriter(analysis, seeds=seeds)
        self._rounds = rounds
        self._seen: dict[Value, Info] = {}

    @cached_property
    def order(self) -> Mapping[Node, int]:
        return {node: at for at, node in enumerate(self.model.graph.order)}

    @cached_property
    def is_quantized(self) -> bool:
        return any(map(is_quantized, self.model.nodes))

    @property
    def coarseness(self) -> int:
        """0 for float32, 1 with 16-bit floats, and 2 if it is quantized."""
        return 2 if self.is_quantized else int(self.writer.has_halves)

    def note(self, value: Value, array: Any) -> None:
        """Learn a value's type and rank from a run, where the analysis lacks them."""
        info = self.analysis.info(value)
        if isinstance(array, np.ndarray):
            dtype = info.dtype or helper.np_dtype_to_tensor_dtype(array.dtype)
            self._seen[value] = Info("tensor", dtype, array.shape)

    def dtype(self, value: Value) -> int:
        return self._seen.get(value, self.analysis.info(value)).dtype

    def cone(self, outputs: Collection[Value], given: Container[Value]) -> tuple[list[Value], list[Node]]:
        """What the outputs are computed from, as far back as the `given` values, and the nodes in between."""
        made = [value.producer for value in outputs if value.producer]
        values, nodes = upstream((value for node in made for value in node.reads), given)
        nodes.update(made)
        starts = [value for value in values.union(outputs) if value.producer not in nodes]
        return sorted(starts, key=lambda value: value.position), sorted(nodes, key=self.order.__getitem__)

    def whole(self, runtime: Runtime, fed: Collection[str], renamed: ModelProto | None = None) -> Program:
        """With all its declarations, as a user would run it. The slots are the names of its ports.

        `renamed` stands in for the model, from which it differs only in inner names.
        """
        proto = ModelProto()
        proto.CopyFrom(renamed or self.model.proto)
        proto.ClearField("training_info")
        rounds = self._rounds_for(runtime)
        if rounds or self.writer.seeds:
            del proto.graph.node[:]
            proto.graph.node.extend(self.writer.protos(self.model.graph.order, rounds=rounds))
            del proto.functions[:]
            self._add_functions(proto, rounds)
        ports = [port for port in self.model.graph.inputs if port.value and port.name in fed]
        inputs = {port.value: Slot(port.name) for port in ports if port.value}
        outputs = {port.value: Slot(port.name) for port in self.model.graph.outputs if port.value}
        program = self._program(proto, runtime, inputs, outputs, self.model.nodes)
        program.is_part = False
        return program

    def part(
        self, outputs: Mapping[Value, Slot], given: Mapping[Value, Slot], runtime: Runtime = PLAIN
    ) -> Program:
        """It computes the outputs from the nearest of the `given` values."""
        starts, nodes = self.cone(outputs, given)
        source, rounds = self.model.proto, self._rounds_for(runtime)
        proto = ModelProto(ir_version=max(source.ir_version, 4), opset_import=source.opset_import)
        graph, inputs = proto.graph, {value: given[value] for value in starts if value in given}
        graph.name = "part"
        append_copies(graph.node, self.writer.protos(nodes, rounds=rounds))
        for value in starts:
            if value in inputs:
                graph.input.add(name=value.name, type=self._type(value))
            elif stored := value.initializer:
                append_copies(
                    graph.initializer if isinstance(stored, Tensor) else graph.sparse_initializer,
                    [stored.proto],
                )
        graph.output.extend(ValueInfoProto(name=value.name) for value in outputs)
        if runtime != PLAIN:  # an optimizer builds on what is declared
            inner = (value for node in nodes for value in node.outputs if value and value not in outputs)
            entries = (entry for value in inner for entry in value.declarations if entry.graph.is_main)
            append_copies(graph.value_info, (entry.proto for entry in entries if entry.proto))
        if any(node.function or node.subgraphs for node in nodes):
            self._add_functions(proto, rounds)
        return self._program(proto, runtime, inputs, outputs, nodes)

    def _rounds_for(self, runtime: Runtime) -> bool:
        return self._rounds and runtime.hides_rounding and self.writer.has_halves

    def _type(self, value: Value) -> TypeProto:
        """A runtime may optimize by the sizes that a model's own inputs declare. Others keep their rank."""
        if value.is_input and (declared := value.declarations[0].proto):
            return declared.type
        return to_proto(self._seen.get(value, self.analysis.info(value)), lambda _: None)

    def _add_functions(self, proto: ModelProto, rounds: bool) -> None:
        append_copies(proto.functions, (function.proto for function in self.model.functions))
        for copy, function in zip(proto.functions, self.model.functions, strict=True):
            del copy.node[:]
            copy.node.extend(self.writer.protos(function.order, rounds=rounds))

    def _program(
        self,
        proto: ModelProto,
        runtime: Runtime,
        inputs: Mapping[Value, Slot],
        outputs: Mapping[Value, Slot],
        nodes: Iterable[Node],
    ) -> Program:
        if self._rounds_for(runtime):
            runtime = PLAIN  # the optimizer would fuse the casts away
        ports = (
            self._ports(proto.graph, inputs, is_input=True),
            self._ports(proto.graph, outputs, is_input=False),
        )
        seeds = self.writer.seeds
        draws = bool(seeds) and any(node in seeds or node.subgraphs or node.function for node in nodes)
        return Program(self._serialized(proto), self._folder, runtime, *ports, is_reloaded=draws)

    def _ports(
        self, graph: GraphProto, slots: Mapping[Value, Slot], *, is_input: bool
    ) -> dict[str, Hashable]:
        """By name, the slot of each port. A quantized inner value is a float outside of the program."""
        entries, ports = {entry.name: entry for entry in (graph.input if is_input else graph.output)}, {}
        for value, slot in slots.items():
            name, own, quantization = value.name, self.dtype(value), quantization_of(value)
            outer = (
                TensorProto.FLOAT if quantization and slot.dtype not in FLOATS else carrier(slot.dtype or own)
            )
            if own and outer != own and self.analysis.info(value).kind in ("tensor", "unknown"):
                entry, name = entries[name], self.writer.fresh_name("port")
                entry.name, entry.type.tensor_type.elem_type = name, outer
                operands = [self._copied(each, graph) for each in quantization or ()]
                if is_input:
                    graph.node.insert(0, conversion(name, value.name, own, operands))
                else:
                    graph.node.append(conversion(value.name, name, outer, operands))
            ports[name] = slot.key
        return ports

    def _copied(self, value: Value, graph: GraphProto) -> str:
        assert value.constant
        append_copies(graph.initializer, [value.constant.proto])
        name = graph.initializer[-1].name = self.writer.fresh_name("constant")
        return name

    @cached_property
    def _folder(self) -> Path:
        """The one that holds all the files with its weights, with links followed."""
        files = {self._data_file(each).path for each in self.model.tensors if each.external}
        files.update(payload.place[0] for payload in self.model.payloads.values() if payload.place)
        return Path(os.path.commonpath([_real(file).parent for file in files] or [Path.cwd()]))

    def _data_file(self, tensor: Tensor) -> Snapshot:
        assert tensor.external
        file = self.model.data_file(tensor.external.location)
        if not (tensor.field and isinstance(file, Snapshot)):
            raise RunError(
                f"The data of tensor {quote(tensor.name)} cannot be read from "
                f"{quote(tensor.external.location)}. `onnx-doctor check` says why."
            )
        return file

    def _serialized(self, proto: ModelProto) -> bytes:
        """A large weight points at its bytes, also inside the model's own file, for the runtime to map."""
        in_attributes = {id(each): each for each in _attribute_tensors(proto)}
        for stored in stored_tensors(proto):
            if stored.external_data:
                self._point_at_data(stored, may_be_external=id(stored) not in in_attributes)
        return b"".join(stream(splice(proto.SerializeToString(), self.model.payloads)))

    def _point_at_data(self, stored: TensorProto, may_be_external: bool) -> None:
        tensor = Tensor.unlisted(stored, self.model)
        if tensor.external:
            place = self._data_file(tensor).path, tensor.external.offset
        elif (
            (payload := tensor.payloads.get(tensor.field or ""))
            and payload.place
            and payload.field in _RAW_FIELDS
        ):
            place = payload.place
        else:
            return
        is_mapped = may_be_external and (tensor.nbytes or 0) >= SMALLEST_PAYLOAD
        data = b"" if is_mapped else b"".join(tensor.encoded_chunks())
        del stored.external_data[:]
        if is_mapped:
            stored.data_location = TensorProto.EXTERNAL
            location = _real(place[0]).relative_to(self._folder).as_posix()
            for key, text in (("location", location), ("offset", place[1]), ("length", tensor.nbytes)):
                Editor.set_text(stored.external_data.add(key=key), "value", str(text))
        else:
            stored.data_location, stored.raw_data = TensorProto.DEFAULT, data


def _attribute_tensors(proto: ModelProto) -> list[TensorProto]:
    """Kernels read these themselves, and take no external data."""
    nodes = (node for node in proto.graph.node if node.op_type != "Constant")
    return [each.t for node in nodes for each in node.attribute if each.HasField("t")]


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
