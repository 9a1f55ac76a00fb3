"""Takes what a model may have learned out of the findings of a page that is passed on.

It goes by a rule's family and by what a message looks like, so that it also holds for new rules.
"""

import re
from collections.abc import Sequence

from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Model
from onnx_doctor.model.lookup import defined_values
from onnx_doctor.text.wording import quote

_ABOUT_SIZES = frozenset(FaultKind) - {FaultKind.DUPLICATE_LABEL}
_SHAPE = r"\[[\w?*,]*\]"
_QUOTED = r"""(?<!\w)b?(?P<mark>['"]).*?(?:(?P=mark)(?!\w)|$)"""
"""A long string may have been cut off before its closing mark."""
_ELEMENT = r"(?<![\w.])-?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?|\b(?:True|False)\b"


class Redactor:
    """Takes out numbers, and strings that name nothing in the models."""

    def __init__(self, models: Sequence[Model], command: str, also_kept: str = r"(?!)") -> None:
        """`command` prints the whole text. `also_kept` is a pattern for numbers that are no elements."""
        names = {value.name for model in models for graph in model.graphs for value in defined_values(graph)}
        names.update(
            name for model in models for node in model.nodes for name in (node.name, *node.attributes)
        )
        self._names = set(map(quote, names))
        self._note = f"Values are left out of this page, and `onnx-doctor {command}` prints them."
        self._token = re.compile(
            rf"(?P<quoted>{_QUOTED})(?: {_SHAPE})?"
            rf"|(?P<harmless>\w{_SHAPE}|\b(?:axis|index) -?[\d,]+|{also_kept})|{_ELEMENT}"
        )

    def blanked(self, text: str) -> str:
        return self._token.sub(
            lambda token: token[0] if token["harmless"] or token["quoted"] in self._names else "…", text
        )

    def message(self, text: str) -> str:
        """It says so where something is gone."""
        blanked = self.blanked(text)
        return text if blanked == text else f"{blanked} {self._note}"


def without_values(findings: list[Finding], model: Model) -> list[Finding]:
    if not any(map(_may_quote_elements, findings)):
        return findings
    redactor = Redactor([model], "check")

    def redacted(finding: Finding) -> Finding:
        return finding._replace(
            message=redactor.message(finding.message),
            suggestion=finding.suggestion and redactor.blanked(finding.suggestion),
        )

    return [redacted(each) if _may_quote_elements(each) else each for each in findings]


def _may_quote_elements(finding: Finding) -> bool:
    rule = finding.rule
    if finding.original or rule.family == "NUM":
        return True
    return rule.family in ("QNT", "ML") and rule.name not in _ABOUT_SIZES
