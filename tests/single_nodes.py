"""Models of one node, and what ONNX Runtime, onnx.checker and the product each make of them."""

import re
from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from onnx_doctor import diagnose
from onnx_doctor.analysis.inference.result import analyse
from onnx_doctor.storage.reader import open_model
from tests.models import checker_accepts, session

DOMAINS = {"": "", "ms": "com.microsoft", "ml": "ai.onnx.ml", "preview": "ai.onnx.preview"}
DOMAINS |= {"nchwc": "com.microsoft.nchwc"}
TYPES = {"f": "float32", "h": "float16", "d": "float64", "i": "int32", "l": "int64"}
TYPES |= {"u": "uint8", "c": "int8", "w": "int16", "b": "bool", "s": "object"}
OPERAND = re.compile(r"(?P<type>[a-z])\[(?P<dims>[\d,]*)\](=(?P<values>\S+))?")


class Case(NamedTuple):
    """`operator` is such as `Gelu@20`, `ms.Gelu` or `ml.ZipMap`.

    `operands` is such as `f[2,3] - l[2]=4,5`: an input of ones, an omitted operand and a constant.
    """

    operator: str
    operands: str
    attributes: dict
    outputs: int = 1

    def but(self, outputs=None, **changes):
        """With other attributes (None removes one) and operands (`_1="f[3]"` replaces the second)."""
        operands = dict(enumerate(self.operands.split()))
        operands |= {int(key[1:]): changes.pop(key) for key in list(changes) if key.startswith("_")}
        text = " ".join(operands.get(index, "-") for index in range(max(operands) + 1))
        attributes = {key: value for key, value in (self.attributes | changes).items() if value is not None}
        return Case(self.operator, text, attributes, outputs or self.outputs)

    def at(self, opset):
        return self._replace(operator=f"{self.operator.partition('@')[0]}@{opset}")

    def __str__(self):
        return f"{self.operator} {self.operands}"

    def build(self):
        """The model, whose outputs are declared without types, and its feeds."""
        name, _, version = self.operator.partition("@")
        prefix, _, op_type = name.rpartition(".")
        opsets = {"": 21, DOMAINS[prefix]: int(version or {"": 21, "ml": 3}.get(prefix, 1))}
        graph, feeds, names = onnx.GraphProto(name="main"), {}, []
        for index, text in enumerate(self.operands.split()):
            names.append("" if text == "-" else f"in{index}")
            if match := OPERAND.fullmatch(text):
                shape = [int(size) for size in match["dims"].split(",") if size]
                values = (match["values"] or "1").split(",")
                values = values if match["type"] == "s" else [float(value) for value in values]
                array = np.resize(np.array(values).astype(TYPES[match["type"]]), shape)
                stored = numpy_helper.from_array(array, names[-1])
                if match["values"]:
                    graph.initializer.append(stored)
                else:
                    graph.input.append(helper.make_tensor_value_info(names[-1], stored.data_type, shape))
                    feeds[names[-1]] = array
        results = [f"out{index}" for index in range(self.outputs)]
        node = helper.make_node(op_type, names, results, "node", domain=DOMAINS[prefix])
        for key, value in self.attributes.items():
            stored = numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
            node.attribute.append(helper.make_attribute(key, stored))
        graph.node.append(node)
        graph.output.extend(onnx.ValueInfoProto(name=result) for result in results)
        imports = [helper.make_opsetid(*opset) for opset in opsets.items()]
        return helper.make_model(graph, ir_version=10, opset_imports=imports), feeds


def case(operator, operands, outputs=1, **attributes):
    return Case(operator, operands, attributes, outputs)


def run(case):
    """The outputs of a real run, or the runtime's complaint."""
    model, feeds = case.build()
    try:
        return session(model).run(None, feeds)
    except Exception as error:  # noqa: BLE001 - the runtime's exception types share no base class
        return str(error)


def passes_checker(case):
    """The checker wants declared outputs, so they are left out."""
    model = case.build()[0]
    del model.graph.output[:]
    return checker_accepts(model)


def inferred(model):
    indexed = open_model(model)
    analysis = analyse(indexed)
    return [analysis.info(port.value) for port in indexed.graph.outputs]


def findings(case):
    """The errors and warnings about the node and its operands."""
    about_harness = ("graph-output-missing-type", "graph-output-missing-shape", "unregistered-op")
    about_harness += ("missing-value-type", "constant-output")
    messages = diagnose(case.build()[0])
    return [m for m in messages if m.severity != "info" and m.rule.name not in about_harness]


def assert_sound(case, unknown=0):
    """It runs, has no finding, and has the inferred types and shapes, but for so many unknown sizes."""
    results = run(case)
    assert not isinstance(results, str), results
    assert [message.message for message in findings(case)] == []
    for info, result in zip(inferred(case.build()[0]), results, strict=True):
        if isinstance(result, np.ndarray):
            assert info.dtype == helper.np_dtype_to_tensor_dtype(result.dtype)
            known = [pair for pair in zip(info.shape, result.shape, strict=True) if isinstance(pair[0], int)]
            assert [ours for ours, _ in known] == [real for _, real in known]
            unknown -= result.ndim - len(known)
    assert unknown == 0


def assert_broken(case, rule):
    """The runtime or the checker refuses it, and that rule gives the only finding, an error."""
    assert isinstance(run(case), str) or not passes_checker(case)
    assert [(m.rule.name, m.severity) for m in findings(case)] == [(rule, "error")]


def assert_doubtful(case, rule):
    """The runtime and the checker take it, and that rule gives the only finding, a warning."""
    assert not isinstance(run(case), str)
    assert passes_checker(case)
    assert [(m.rule.name, m.severity) for m in findings(case)] == [(rule, "warning")]
