"""Writes the tables that follow from the rule pages and the code: python -m tests.tables [--check]

They let a check import only what its model needs. It takes a new process to see which module registers what.
"""

import importlib
import inspect
import json
import pkgutil
import sys
from pathlib import Path

import yaml

from onnx_doctor import diagnostics_providers
from onnx_doctor.analysis import operators
from onnx_doctor.analysis.operators import table
from onnx_doctor.lint.checks import CHECKS
from onnx_doctor.lint.needs import FEATURES
from onnx_doctor.lint.rule import RULE_TABLE

ROOT = Path(__file__).parent.parent
INTRODUCTION = """\
# Rules

<!-- Written by `python -m tests.tables` from the pages in rules/. -->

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


def import_all(package):
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)


def a_line_each(entries):
    return (
        "{\n"
        + ",\n".join(f"{json.dumps(key)}: {json.dumps(each)}" for key, each in entries.items())
        + "\n}\n"
    )


def families():
    homes, register = {}, table._records

    def noting_the_module(domain, op_types):
        frame = next(each.frame for each in inspect.stack(0) if each.function == "<module>")
        module = frame.f_globals["__name__"].removeprefix(f"{operators.__name__}.")
        for op_type in op_types:
            assert homes.setdefault((domain, op_type), module) == module, f"{op_type} is in two modules"
        return register(domain, op_types)

    table._records = noting_the_module
    import_all(operators)
    entries = {module: {} for module in sorted(homes.values())}
    for (domain, op_type), module in sorted(homes.items()):
        entries[module][domain] = f"{entries[module].get(domain, '')} {op_type}".strip()
    return a_line_each(entries)


def needs_by_module(checks):
    """A module is always needed if one of its checks is."""
    found = {}
    for each in checks:
        assert all(need in FEATURES or need[0].isupper() for need in each.needs), each.needs
        module = each.function.__module__.removeprefix(f"{diagnostics_providers.__name__}.")
        found.setdefault(module, []).append(each.needs)
    return {module: sorted(set().union(*needs)) if all(needs) else [] for module, needs in found.items()}


def rules():
    import_all(diagnostics_providers)
    entries = {}
    for page in sorted((ROOT / "rules").glob("*.md")):
        fields = yaml.safe_load(page.read_text("utf-8").split("---\n")[1])
        name = fields.pop("name")
        assert page.stem == f"{fields['code']}-{name}"
        fields |= {"target_type": fields.pop("target"), "default_enabled": fields.pop("default")}
        entries[name] = {"fields": fields, "checks": needs_by_module(CHECKS.get(name, ()))}
    return a_line_each(entries)


def rule_index():
    lines = [INTRODUCTION]
    for provider in diagnostics_providers.builtin_providers():
        lines += [f"## {provider.family}\n", f"{provider.__doc__.splitlines()[0]}\n"]
        lines += ["| Code | Name | Finds | Severity | Fix |", "| --- | --- | --- | --- | --- |"]
        for rule in provider.rules:
            link = f"[{rule.code}](../rules/{rule.code}-{rule.name}.md)"
            severity = rule.severity if rule.default_enabled else f"{rule.severity}, off by default"
            lines.append(f"| {link} | {rule.name} | {rule.message} | {severity} | {rule.fix or ''} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    for path, render in {
        table.FAMILY_TABLE: families,
        RULE_TABLE: rules,
        ROOT / "docs/rules.md": rule_index,
    }.items():
        if sys.argv[1:] != ["--check"]:
            path.write_text(render(), "utf-8", newline="\n")
        elif path.read_text("utf-8") != render():
            sys.exit(f"{path.name} is out of date. Run python -m tests.tables")
