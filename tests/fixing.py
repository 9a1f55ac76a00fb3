"""Fixing a small model in memory, and running it before and after."""

import numpy as np
import onnx

from onnx_doctor import diagnose
from onnx_doctor.diagnostics_providers import builtin_providers
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.engine import lint
from onnx_doctor.lint.fixer import Fixer
from onnx_doctor.model.build import index_model
from tests.models import checker_accepts, session

PROVIDERS = builtin_providers()


def fixed(model, *rule_names, unsafe=False):
    """A copy with the fixes of these rules applied, or else of the default ones."""

    def enabled(rule):
        return rule.name in rule_names if rule_names else rule.default_enabled

    def find(indexed):
        return lint(Context(indexed), PROVIDERS, enabled)

    fixer = Fixer(index_model(onnx.load_from_string(model.SerializeToString())), find, unsafe=unsafe)
    list(fixer.rounds())
    return fixer.model.proto


def outputs(model):
    """What ONNX Runtime computes for inputs that depend only on their types and shapes."""
    runtime = session(model)
    feeds = {}
    for port in runtime.get_inputs():
        dtype = port.type[7:-1].replace("double", "float64")
        values = np.arange(np.prod(port.shape, dtype=int)).reshape(port.shape) * 3 - 1
        feeds[port.name] = np.asarray(values).astype("float32" if dtype == "float" else dtype)
    return [result.tolist() for result in runtime.run(None, feeds)]


def assert_mended(broken, healthy, *, unsafe=False):
    """Fixing `broken` gives a valid model that computes what `healthy` does. Returns it."""
    result = fixed(broken, unsafe=unsafe)
    assert checker_accepts(result)
    assert outputs(result) == outputs(healthy)
    assert [each.message for each in diagnose(result) if each.severity == "error"] == []
    return result


def messages(model, rule_name):
    return [each.message for each in diagnose(model) if each.rule.name == rule_name]
