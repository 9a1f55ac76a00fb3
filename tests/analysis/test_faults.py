import pytest

from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.diagnostics_providers import builtin_providers
from onnx_doctor.lint.checks import CHECKS
from onnx_doctor.lint.rule import builtin_rules


@pytest.mark.parametrize("kind", FaultKind)
def test_each_kind_has_a_rule(kind):
    for provider in builtin_providers():
        provider.load_checks()
    assert kind in builtin_rules()
    assert CHECKS[kind]
