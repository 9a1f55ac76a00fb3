"""Every rule is tested by its page.

An example is an `onnx` block, or a `python` block that runs in an empty folder and either sets `model`
to a `ModelProto` or an `ir.Model`, or writes `model.onnx`. A `python` block after an `onnx` block
finds that block's model in `model`. A rule about the run itself has a `console` block, which is run
as `tests/examples.py` describes.
"""

import inspect
import json
import re
from pathlib import Path

import pytest
import yaml

from onnx_doctor import RuleRegistry, diagnostics_providers
from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.diagnostics_providers import builtin_providers
from onnx_doctor.editing.editor import Editor
from onnx_doctor.lint.checks import CHECKS
from onnx_doctor.lint.context import Context, Options
from onnx_doctor.lint.engine import lint
from onnx_doctor.lint.rule import MAY_RISE_TO_ERRORS
from onnx_doctor.model.errors import UnreadableModelError
from onnx_doctor.storage.reader import open_model
from onnx_doctor.targets.names import parse_targets
from tests.examples import commands, run, write_files
from tests.rule_examples import example, section
from tests.tables import import_all

PAGES = Path(__file__).parent.parent / "rules"
RULES = RuleRegistry()
ABOUT_THE_RUN = [rule for rule in RULES if rule.family == "FILE" and "```console" in rule.explanation]
every_rule = pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.code)
every_model_rule = pytest.mark.parametrize(
    "rule", [rule for rule in RULES if rule not in ABOUT_THE_RUN], ids=lambda rule: rule.code
)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def findings(model, rule):
    targets = parse_targets(re.findall(r"With `--target (\S+)`:", section(rule, "Failing")))
    dims = re.findall(r"The examples are checked with `--dim (.*?)`", rule.explanation)
    context = Context(model, Options(weights=True, bindings=Bindings.parse(dims), targets=targets))
    wanted = (rule, RULES["run-fails"]) if rule.name == "not-run" else (rule,)
    found = lint(context, builtin_providers(), lambda other: other.default_enabled or other in wanted)
    assert [finding.message for finding in found if finding.rule.name == "internal-error"] == []
    return found


def errors(found):
    return {finding.rule.name for finding in found if finding.level == "error"}


@every_rule
def test_page_is_well_formed(rule):
    page = (PAGES / f"{rule.code}-{rule.name}.md").read_text("utf-8")
    front_matter = yaml.safe_load(page.split("---\n")[1])
    assert (front_matter["message"], front_matter["suggestion"]) == (rule.message, rule.suggestion)
    assert rule.severity in ("error", "warning", "info")
    assert rule.target_type in ("model", "graph", "node", "value", "function")
    assert rule.fix in (None, "safe", "unsafe")
    assert "## How to mend it" in page


def test_pages_and_checks_match():
    import_all(diagnostics_providers)
    assert set(CHECKS) == {rule.name for rule in RULES if rule.family != "FILE" or rule.name in CHECKS}


@every_model_rule
def test_failing_example_fires(rule):
    try:
        found = findings(open_model(example(rule, "Failing")), rule)
    except UnreadableModelError as error:
        assert error.cause == rule.name
    else:
        own = [finding for finding in found if finding.rule is rule]
        assert rule.severity in [finding.severity or rule.severity for finding in own]
        assert any(finding.fix for finding in own) == rule.fixable


@every_model_rule
def test_passing_example_is_clean(rule):
    found = findings(open_model(example(rule, "Passing")), rule)
    assert [finding.message for finding in found if finding.rule is rule] == []
    assert not errors(found)


@pytest.mark.parametrize("rule", [rule for rule in RULES if rule.fixable], ids=lambda rule: rule.code)
def test_fix_removes_the_finding_and_adds_no_error(rule):
    model = open_model(example(rule, "Failing"))
    before = found = findings(model, rule)
    for _ in range(5):
        editor = Editor(model)
        for finding in found:
            if finding.rule is rule and finding.fix:
                finding.fix(editor)
        model = editor.commit()
        found = findings(model, rule)
    assert [finding.message for finding in found if finding.rule is rule] == []
    assert errors(found) <= errors(before)


@pytest.mark.parametrize("heading", ["Failing", "Passing"])
@pytest.mark.parametrize("rule", ABOUT_THE_RUN, ids=lambda rule: rule.code)
def test_example_of_a_run(rule, heading):
    write_files(section(rule, heading))
    [(command, _)] = commands(section(rule, heading))
    result = run(f"{command} --output-format json", merged=False)
    found = [(each["code"], each["severity"]) for each in json.loads(result.stdout)]
    if heading == "Failing":
        assert found.count((rule.code, rule.severity)) == 1
        assert (result.returncode == 2) == (rule.severity == "error")
    else:
        assert (found, result.returncode) == ([], 0)


def test_a_check_that_raises_its_findings_to_errors_is_listed():
    """Else `--severity error` and the check of a changed model would skip its rule."""
    raising = set()
    import_all(diagnostics_providers)
    for provider in builtin_providers():
        for rule in provider.rules:
            sources = (inspect.getsource(each.function) for each in CHECKS.get(rule.name, ()))
            if rule.severity != "error" and any(re.search(r'(?<![=!]= )"error"', each) for each in sources):
                raising.add(rule.name)
    assert raising == MAY_RISE_TO_ERRORS
