"""Building small models, and asking the product and the real tools about them."""

import onnx
import onnxruntime

from onnx_doctor import diagnose
from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.analysis.inference.result import analyse
from onnx_doctor.running.inputs.generating import Generator
from onnx_doctor.storage.reader import open_model

REFUSALS = (onnx.checker.ValidationError, onnx.shape_inference.InferenceError, ValueError)


def parse(text, opset=21, ir_version=10):
    """A model from ONNX's text syntax. The header may be left out."""
    if not text.lstrip().startswith("<"):
        domains = {"ai.onnx.ml": 3, "com.microsoft": 1, "local": 1, "custom": 1}
        imports = "".join(
            f', "{domain}": {version}' for domain, version in domains.items() if f"{domain}." in text
        )
        text = f'<ir_version: {ir_version}, opset_import: ["": {opset}{imports}]>\n{text}'
    return onnx.parser.parse_model(text)


def found(model, *severities):
    """The names of the default rules that fire, in order: errors and warnings, unless others are named."""
    return [m.rule.name for m in diagnose(model) if m.severity in (severities or ("error", "warning"))]


def checker_accepts(model):
    try:
        onnx.checker.check_model(model, full_check=True)
    except REFUSALS:
        return False
    return True


def session(model, level=onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL, shares_buffers=True):
    """An ONNX Runtime session, by default without graph optimizations, for a proto or a path."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    options.graph_optimization_level, options.enable_mem_reuse = level, shares_buffers
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    loaded = onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
    loaded.source = source
    return loaded


def generator(model, **bindings):
    """For a proto or a path, with the keywords of `Bindings.parse`."""
    return Generator(analyse(open_model(model), Bindings.parse(**bindings)))
