"""A directory search, with git as its judge."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.command_line import check, files, save, write

MODELS = [f"{folder}{name}.onnx" for folder in ("", "a/", "a/b/", "a/b/c/", "é f/") for name in ("keep", "m")]


def git(*arguments):
    return subprocess.run(["git", *arguments], capture_output=True, encoding="utf-8", check=True).stdout


def listed():
    names = git("ls-files", "-coz", "--exclude-standard").split("\0")
    return sorted(name for name in names if name.endswith(".onnx"))


def searched(*paths):
    return sorted(Path(file).as_posix() for file in files(*paths or "."))


@pytest.fixture(autouse=True)
def models(project, monkeypatch):
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(project / "gitconfig"))
    for name in MODELS:
        save(name)


@pytest.mark.parametrize(
    "patterns",
    [
        "a/**\n!a/keep.onnx",
        "a/**\n!a/**/\n!a/**/keep.onnx",
        "a/\n!a/keep.onnx",
        "*\n!*/\n!keep.onnx",
        "*.onnx\n!/é f/*\n!a",
        "/*\n!/a\n/a/*\n!/a/b",
        "**/b/**\n!**/keep.onnx",
        "a/**/\nm.onnx/\n# keep.onnx\n/m.onnx  ",
    ],
)
def test_agrees_with_git(patterns):
    write(".gitignore", patterns)
    outside_a_repository = searched()
    git("init", "-q")
    assert outside_a_repository == searched() == listed()
    git("add", "-f", "m.onnx", "a/b/c/m.onnx")
    assert searched() == listed()
    assert "a/b/c/m.onnx" in searched("a/b")


def test_the_users_own_exclusions_count(project):
    write("gitconfig", f"[core]\nexcludesFile = {(project / write('mine', 'm.onnx')).as_posix()}")
    git("init", "-q")
    assert searched() == listed() == sorted(name for name in MODELS if "keep" in name)


def test_a_repository_within_has_its_own_rules():
    write(".gitignore", "m.onnx")
    write("a/.gitignore", "keep.onnx\nb")
    git("init", "-q")
    git("init", "-q", "a")
    assert searched() == ["a/m.onnx", "keep.onnx", "é f/keep.onnx"]


@pytest.mark.parametrize("patterns", ["a/", "a/**"])
def test_an_ignored_folder_is_searched_when_named(patterns):
    write(".gitignore", patterns)
    git("init", "-q")
    result = check("a/b/c", "--quiet")
    assert (result.stdout.count("ONNX001"), result.stderr) == (2, "")


def test_the_variables_of_a_git_hook_do_not_mislead(monkeypatch):
    write(".gitignore", "*.onnx")
    git("init", "-q")
    git("add", "-f", "a/m.onnx")
    monkeypatch.setenv("GIT_DIR", ".git")
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/index")
    assert searched("a") == ["a/m.onnx"]


def test_no_command_from_a_repositorys_configuration_runs():
    git("init", "-q")
    git("add", "m.onnx")
    git("config", "core.fsmonitor", "touch ran #")
    assert searched() == sorted(MODELS)
    assert not Path("ran").exists()
    listed()
    assert Path("ran").exists()


def test_says_so_when_git_cannot_be_asked():
    write(".gitignore", "/m.onnx")
    git("init", "-q")
    assert "leaves out m.onnx even if tracked" in check(".", PATH="").stderr
    assert "tracked" not in check(".").stderr
