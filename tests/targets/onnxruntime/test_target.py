"""ONNX Runtime as a value, and what it answers."""

import pickle
import subprocess
import sys

from onnx_doctor.analysis.inference.result import analyse
from onnx_doctor.storage.reader import open_model
from onnx_doctor.targets.ort_option.target import OnnxRuntime
from tests.models import parse


def test_it_is_a_value():
    target = OnnxRuntime("1.20")
    assert {target, pickle.loads(pickle.dumps(target)), OnnxRuntime()} == {OnnxRuntime("1.20"), OnnxRuntime()}


def test_making_one_loads_neither_onnx_nor_the_table():
    script = """
import sys
from onnx_doctor.targets.ort_option.target import OnnxRuntime
OnnxRuntime("1.20")
assert not {"onnx.defs", "numpy", "onnx_doctor.targets.onnxruntime.table"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_each_release_answers_for_itself_from_one_analysis():
    proto = parse("g (float[1,3,2] x) => (float[1,4,1] y) { y = DFT<inverse = 1, onesided = 1>(x) }")
    proto.ir_version, proto.opset_import[0].version = 10, 17
    analysis = analyse(open_model(proto))
    model = analysis.model

    ir_version, limit = OnnxRuntime("1.17").refusals(analysis)
    assert (ir_version.subject, ir_version.at_most) == (model, 9)
    assert (limit.subject, limit.is_fatal, limit.lifted) == (model.nodes[0], True, (1, 25))
    assert OnnxRuntime("1.25").refusals(analysis) == []
