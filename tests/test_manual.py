"""The README and docs/ say what the product does."""

import re
from importlib.util import find_spec

import pytest
import yaml

from tests import examples

README = (examples.ROOT / "README.md").read_text("utf-8")
PAGES = [examples.ROOT / "README.md", *sorted((examples.ROOT / "docs").glob("*.md"))]


def test_the_readme_shows_real_output(monkeypatch):
    monkeypatch.chdir(examples.ROOT)
    (shown,) = [text for language, _, text in examples.blocks(README) if language == "text"]
    (command,) = re.findall(r"^python3 .* && \.venv/bin/(onnx-doctor .*)$", README, re.MULTILINE)
    result = examples.run(command, merged=False)
    assert (result.returncode, result.stdout) == (0, shown)
    assert "\n  source: " in shown


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch):
    """From top to bottom. A `py` block is an excerpt, and only a `python` block is a program."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    markdown, site, scope = page.read_text("utf-8"), tmp_path / "site", {}
    examples.copy_samples(markdown)
    for language, name, text in examples.blocks(markdown):
        examples.write_file(language, name, text)
        if language == "python" and not name:
            exec(text, scope)
        elif language == "yaml":
            assert yaml.safe_load(text)
        elif text.startswith("pip install ./"):
            result = examples.run(f"python -m {text.strip()} --no-index --no-build-isolation --target {site}")
            assert result.returncode == 0, result.stdout
        elif language == "console":
            for command, shown in examples.session(text):
                if "torch" in command and not find_spec("torch"):  # which `.ci/run` installs
                    continue
                output = examples.run(command, PYTHONPATH=str(site)).stdout
                assert examples.matches(shown, output), f"$ {command}\n{output}"
        else:
            assert not text.startswith("$ "), "only a console block is run"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_heading(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", page.read_text("utf-8")):
        headings = re.findall(
            r"^#+ (.*)", (page.parent / (target or page.name)).read_text("utf-8"), re.MULTILINE
        )
        assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], target


def test_the_tutorial_quotes_the_code_that_exported_its_models():
    page = examples.ROOT / "docs/tutorial.md"
    source = "".join(path.read_text() for path in examples.ROOT.glob("docs/examples/*.py"))
    excerpts = [text for language, _, text in examples.blocks(page.read_text("utf-8")) if language == "py"]
    assert excerpts
    assert all(" ".join(text.split()) in " ".join(source.split()) for text in excerpts)


def test_the_readme_groups_the_commands_as_the_help_does():
    sections = examples.run("onnx-doctor --help").stdout.split("\n\n")[3:]
    in_help = {each.split(":")[0]: set(re.findall(r"^  (\S+)", each, re.MULTILINE)) for each in sections}
    tables = re.findall(r"^\| (.+?) \| \|\n\| --- \| --- \|\n((?:\|.*\n)+)", README, re.MULTILINE)
    assert {job: set(re.findall(r"^\| \[`([\w-]+)", rows, re.MULTILINE)) for job, rows in tables} == in_help


def test_ci_runs_the_test_command_of_the_readme():
    (command,) = re.findall(r"^python3 .*pytest.*$", README, re.MULTILINE)
    assert command in (examples.ROOT / ".ci/run").read_text()


def test_the_written_tables_are_current(monkeypatch):
    monkeypatch.chdir(examples.ROOT)
    result = examples.run("python -m tests.tables --check")
    assert (result.returncode, result.stdout) == (0, "")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
    assert page.name == "README.md" or f"docs/{page.name}" in README
