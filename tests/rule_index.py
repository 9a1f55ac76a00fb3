"""Writes docs/rules.md from the rule pages: python -m tests.rule_index"""

from pathlib import Path

from onnx_doctor.diagnostics_providers import builtin_providers

INDEX = Path(__file__).parent.parent / "docs" / "rules.md"
INTRODUCTION = """\
# Rules

<!-- Written by `python -m tests.rule_index` from the pages in rules/. -->

`onnx-doctor explain CODE` prints a rule's page.

| Severity | Meaning |
| --- | --- |
| error | `onnx.checker` (full check) rejects the model, or it cannot load or run for any input. With `--ort`, also a valid model that the runtime cannot take. |
| warning | It runs, but fails for some inputs that it claims to take, computes something unintended, or has an interface that misleads its callers. |
| info | Waste, and leftovers in metadata. |

An error is never a guess. Where a fact is unknown the rule is silent, and a rule whose severity is
error reports a warning where the model may still run, such as in a branch that is not always taken.

The unrelated package of the same name on PyPI (0.2.0) has three pairs of codes the other way round:
ONNX011 and ONNX013, ONNX017 and ONNX019, ONNX018 and ONNX020. Rule names mean the same in both.
"""


def render():
    lines = [INTRODUCTION]
    for provider in builtin_providers():
        lines += [f"## {provider.family}\n", f"{provider.__doc__.splitlines()[0]}\n"]
        lines += ["| Code | Name | Finds | Severity | Fix |", "| --- | --- | --- | --- | --- |"]
        for rule in provider.rules:
            link = f"[{rule.code}](../rules/{rule.code}-{rule.name}.md)"
            severity = rule.severity if rule.default_enabled else f"{rule.severity}, off by default"
            lines.append(f"| {link} | {rule.name} | {rule.message} | {severity} | {rule.fix or ''} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    INDEX.write_text(render(), "utf-8")
