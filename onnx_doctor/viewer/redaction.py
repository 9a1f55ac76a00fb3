"""Takes what a model may have learned out of the findings of a page that is passed on.

It goes by a rule's family and by what a message looks like, so that it also holds for new rules.
"""

import re

from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Model
from onnx_doctor.model.lookup import defined_values
from onnx_doctor.text.wording import quote

_ABOUT_SIZES = frozenset(FaultKind) - {FaultKind.DUPLICATE_LABEL}
_NOTE = "Values are left out of this page, and `onnx-doctor check` prints them."
_SHAPE = r"\[[\w?*,]*\]"
_TOKEN = re.compile(
    rf"(?P<quoted>(?<!\w)'.*?'(?!\w))(?: {_SHAPE})?"
    rf"|(?P<harmless>\w{_SHAPE}|\b(?:axis|index) -?[\d,]+)"
    r"|(?<![\w.])-?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?"
)


def without_values(findings: list[Finding], model: Model) -> list[Finding]:
    """Where a finding may quote elements, its numbers go, and its strings that name nothing in the model."""
    if not any(map(_may_quote_elements, findings)):
        return findings
    names = {value.name for graph in model.graphs for value in defined_values(graph)}
    names.update(name for node in model.nodes for name in (node.name, *node.attributes))
    kept = set(map(quote, names))

    def blank(token: re.Match[str]) -> str:
        return token[0] if token["harmless"] or token["quoted"] in kept else "…"

    def redacted(finding: Finding) -> Finding:
        message = _TOKEN.sub(blank, finding.message)
        return finding._replace(
            message=message if message == finding.message else f"{message} {_NOTE}",
            suggestion=finding.suggestion and _TOKEN.sub(blank, finding.suggestion),
        )

    return [redacted(each) if _may_quote_elements(each) else each for each in findings]


def _may_quote_elements(finding: Finding) -> bool:
    rule = finding.rule
    if finding.original or rule.family == "NUM":
        return True
    return rule.family in ("QNT", "ML") and rule.name not in _ABOUT_SIZES
