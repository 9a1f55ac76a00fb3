"""The README and docs/ say what the product does."""

import re

import pytest

from tests import examples, rule_index

README = (examples.ROOT / "README.md").read_text("utf-8")
PAGES = [examples.ROOT / "README.md", *sorted((examples.ROOT / "docs").glob("*.md"))]


def test_the_readme_shows_real_output(monkeypatch):
    monkeypatch.chdir(examples.ROOT)
    (shown,) = [text for language, _, text in examples.blocks(README) if language == "text"]
    result = examples.run("onnx-doctor check docs/examples --severity warning", merged=False)
    assert (result.returncode, result.stdout) == (0, shown)
    assert "\n  source: " in shown


def test_ci_runs_the_test_command_of_the_readme():
    (command,) = re.findall(r"^python3 .*pytest.*$", README, re.MULTILINE)
    assert command in (examples.ROOT / ".ci/run").read_text()


def test_the_rule_index_is_current():
    assert rule_index.INDEX.read_text("utf-8") == rule_index.render(), "run python -m tests.rule_index"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
    assert page.name == "README.md" or f"docs/{page.name}" in README
