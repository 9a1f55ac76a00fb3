"""Declared types against inferred ones."""

from collections.abc import Iterator

from onnx_doctor.analysis.faults import Fault, FaultKind
from onnx_doctor.analysis.redeclaring import redeclare
from onnx_doctor.lint.checks import Finding, check
from onnx_doctor.lint.subjects import faults, finding_for


@check("declared-type-mismatch", on=faults(FaultKind.DECLARED_TYPE_MISMATCH))
def declared_type_mismatch(fault: Fault) -> Iterator[Finding]:
    entry, inferred = fault.declaration, fault.inferred
    assert entry
    finding, proto = finding_for(fault), entry.proto
    is_interface = entry.graph.is_main and entry.role != "value_info"
    if proto and inferred and inferred.type_string and not is_interface and not fault.calls:
        finding = finding._replace(fix=lambda editor: redeclare(proto.type, inferred.without_shape()))
    yield finding
