import pytest

from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.lint.rule import rule_table


@pytest.mark.parametrize("kind", FaultKind)
def test_each_kind_has_a_rule(kind):
    assert rule_table()[kind]["checks"]
