"""The examples in these pages are run from top to bottom, and print what the page shows."""

import doctest

import pytest
import yaml

from tests.examples import ROOT, blocks, run, session, write_file


@pytest.mark.parametrize(
    "page", ["check", "settings", "baseline", "plugins", "python-api", "ci", "diff", "targets"]
)
def test_page(page, tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    site, scope = tmp_path / "site", {}
    for language, name, text in blocks((ROOT / "docs" / f"{page}.md").read_text("utf-8")):
        write_file(language, name, text)
        if language == "python" and not name:
            exec(text, scope)
        elif language == "yaml":
            assert yaml.safe_load(text)
        elif text.startswith("pip install"):
            result = run(f"python -m {text.strip()} --no-index --no-build-isolation --target {site}")
            assert result.returncode == 0, result.stdout
        elif language == "console":
            for command, expected in session(text):
                output = run(command, PYTHONPATH=str(site)).stdout
                assert doctest.OutputChecker().check_output(expected, output, doctest.ELLIPSIS), output
