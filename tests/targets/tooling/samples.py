"""A bare model for each version of each operator, to find out which of them a runtime has."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import onnx
from onnx import AttributeProto, ModelProto, NodeProto, TensorProto, helper

from onnx_doctor.analysis.schemas import Parameter, Signature
from onnx_doctor.targets.onnxruntime.release import Release
from onnx_doctor.targets.onnxruntime.signatures import runtime_signature

TYPES = (
    *("float", "float16", "double", "bfloat16", "bool", "string", "int4", "uint4"),
    *(f"{sign}int{bits}" for bits in (64, 32, 16, 8) for sign in ("", "u")),
)
_DOMAINS = ("", "ai.onnx.ml", "ai.onnx.preview", "ai.onnx.preview.training", "com.microsoft")
_OLDEST_OPSET = 7
_MOST_COMBINATIONS = 4096
_PLACEHOLDERS: dict[int, Any] = {
    AttributeProto.FLOAT: 1.0,
    AttributeProto.INT: 1,
    AttributeProto.STRING: "",
    AttributeProto.FLOATS: [1.0],
    AttributeProto.INTS: [1],
    AttributeProto.STRINGS: [""],
    AttributeProto.TENSOR: helper.make_tensor("", TensorProto.FLOAT, [1], [1.0]),
    AttributeProto.GRAPH: onnx.parser.parse_graph("g () => (float a) { a = Constant<value = float {1}>() }"),
}
_BODIES = {
    "Loop": "g (int64 i, bool c, float a) => (bool d, float b) { d = Identity(c) b = Identity(a) }",
    "Scan": "g (float a) => (float b) { b = Identity(a) }",
}


class Sample(NamedTuple):
    signature: Signature
    opset: int
    combinations: list[dict[str, str]]
    """The type of each variable, for each node. A node's name is its place here."""
    is_full: bool = False
    """Whether the nodes have all their optional inputs and outputs."""

    def in_full(self) -> Sample:
        return self._replace(combinations=_combinations(self.signature, is_full=True), is_full=True)

    def model(self) -> ModelProto:
        """Its inputs have types and no shapes, so that inference has little to object to."""
        opsets = {"": 17, "com.microsoft": 1, self.signature.domain: self.opset}
        model = ModelProto(ir_version=10)
        model.opset_import.extend(helper.make_opsetid(*each) for each in opsets.items())
        model.graph.name = "sample"
        model.graph.node.extend(self._node(*each) for each in enumerate(self.combinations))
        for name in dict.fromkeys(name for node in model.graph.node for name in node.input if name):
            model.graph.input.append(helper.make_tensor_value_info(name, _code(name.split(":")[0]), None))
        model.graph.output.add(name=model.graph.node[0].output[0])
        return model

    def _node(self, number: int, types: Mapping[str, str]) -> NodeProto:
        formal = self.signature
        given = _given(formal, self.is_full)
        inputs = [f"{types[each.variable]}:{each.name}" if each in given else "" for each in formal.inputs]
        while inputs and not inputs[-1]:
            inputs.pop()
        output_count = len(formal.outputs) if self.is_full else max(1, formal.output_counts.start)
        outputs = [f"{number}:{each}" for each in range(output_count)]
        attributes = {
            name: _PLACEHOLDERS[formal.attribute_types[name]] for name in formal.required_attributes
        }
        if formal.op_type == "Cast" and formal.version > 1:
            attributes["to"] = _code(types["T2"])
        if formal.op_type in _BODIES:
            attributes["body"] = onnx.parser.parse_graph(_BODIES[formal.op_type])
        return helper.make_node(
            formal.op_type, inputs, outputs, str(number), None, formal.domain, **attributes
        )


def _code(type_name: str) -> int:
    return TensorProto.DataType.Value(type_name.upper())


def _given(formal: Signature, is_full: bool) -> list[Parameter]:
    """The required inputs. Of a standard operator, also those that bring a type of their own."""
    bound = {each.variable for each in formal.inputs if each.required}
    return [
        each
        for each in formal.inputs
        if is_full or each.required or each.variadic or not (formal.domain or each.variable in bound)
    ]


def _combinations(formal: Signature, is_full: bool = False) -> list[dict[str, str]]:
    varied = [*_given(formal, is_full), *(formal.outputs if formal.op_type == "Cast" else ())]
    choices = {each.variable: [name for name in TYPES if f"tensor({name})" in each.types] for each in varied}
    if formal.op_type in _BODIES:
        choices["V"] = ["float"]
    every = itertools.islice(itertools.product(*choices.values()), _MOST_COMBINATIONS)
    return [dict(zip(choices, types, strict=True)) for types in every]


def samples(release: Release) -> Iterator[Sample]:
    """For the operators that this release of ONNX Runtime defines."""
    for domain in _DOMAINS:
        for op_type in release.operators(domain):
            for version in release.schema_versions((domain, op_type)):
                opset = version if domain else max(version, _OLDEST_OPSET)
                formal = runtime_signature(release, (domain, op_type), opset)
                if (
                    formal
                    and formal.version == version
                    and op_type != "Constant"
                    and opset <= release.opsets.get(domain, opset)
                ):
                    yield Sample(formal, opset, _combinations(formal))


def save_each(models: list[ModelProto], folder: Path) -> list[Path]:
    paths = [folder / f"{number}.onnx" for number in range(len(models))]
    for model, path in zip(models, paths, strict=True):
        onnx.save(model, path)
    return paths
