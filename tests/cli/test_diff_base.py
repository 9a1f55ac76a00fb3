"""`diff --base` and `git difftool`, with real git and real Git LFS."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.command_line import HEALTHY, invoke, save, write
from tests.external_weights import save_with_data
from tests.repository import commit, git

BREAKING = HEALTHY.replace("x", "z")
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 16\n"

needs_lfs = pytest.mark.skipif(
    not (shutil.which("git-lfs") or os.environ.get("CI")), reason="Git LFS is not installed"
)


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    git("init -q")


def since(*arguments, base="HEAD"):
    result = invoke("diff", "--base", base, *arguments, "--output-format", "json")
    assert result.exit_code < 2, result.stderr
    return [(each["file"], each["message"]) for each in json.loads(result.stdout)["changes"]]


def test_changed_new_and_deleted_models(monkeypatch):
    for name in ("same", "changed", "gone/model", "vendor/model"):
        save(f"models/{name}.onnx", HEALTHY)
    write("onnx-doctor.toml", 'exclude = ["vendor"]')
    commit()
    os.utime("models/same.onnx", (0, 0))
    assert invoke("diff", "--base", "HEAD").stdout == "No changes.\n"
    save("models/changed.onnx", BREAKING)
    save("models/new.onnx", HEALTHY)
    shutil.rmtree("models/gone")
    shutil.rmtree("models/vendor")
    monkeypatch.chdir("models")
    assert since() == [
        ("changed.onnx", "Input 'z' was named 'x'."),
        ("new.onnx", "The model is new."),
        ("gone/model.onnx", "The model is gone."),
    ]
    assert since("gone", "same.onnx") == [("gone/model.onnx", "The model is gone.")]
    assert [invoke("diff", "--base", "HEAD", name).exit_code for name in ("new.onnx", "gone")] == [0, 1]


@pytest.mark.parametrize("storage", ["plain", "filter", pytest.param("lfs", marks=needs_lfs)])
def test_the_old_data_file_is_the_revisions(storage):
    if storage == "lfs":
        git("lfs install --local")
        git("lfs track '*.onnx' '*.data'")
    elif storage == "filter":
        write(".gitattributes", "*.data filter=zip")
        git("config filter.zip.clean 'gzip -n'")
        git("config filter.zip.smudge gunzip")
    data = save_with_data("my models/m.onnx", "weights/m.data")
    commit()
    assert git("show 'HEAD:my models/m.onnx'").startswith("version") == (storage == "lfs")
    data.write_bytes(bytes(4) + data.read_bytes()[4:])
    commit()
    [(file, message)] = since("--weights", base="HEAD~")
    assert (file, "1 of 4 values differs, by at most 4." in message) == ("my models/m.onnx", True)
    assert git("status --porcelain") == ""


@needs_lfs
def test_data_that_git_lfs_does_not_have_is_an_error():
    data = save_with_data("m.onnx", "m.data")
    data.write_text(POINTER)
    commit()
    data.write_bytes(bytes(16))
    result = invoke("diff", "--base", "HEAD")
    assert (result.exit_code, "m.data" in result.stderr) == (2, True)


def test_a_pointer_without_git_lfs_is_an_error(monkeypatch):
    data = save_with_data("m.onnx", "m.data")
    data.write_text(POINTER)
    commit()
    data.write_bytes(bytes(16))
    monkeypatch.setattr(shutil, "which", lambda _: None)
    result = invoke("diff", "--base", "HEAD")
    assert (result.exit_code, "m.data is only a Git LFS pointer" in result.stderr) == (2, True)


def test_a_link_is_followed_within_the_revision():
    save("v1.onnx", HEALTHY)
    save("v2.onnx", BREAKING)
    Path("latest.onnx").symlink_to("v1.onnx")
    commit()
    Path("latest.onnx").unlink()
    Path("latest.onnx").symlink_to("v2.onnx")
    assert since("latest.onnx") == [("latest.onnx", "Input 'z' was named 'x'.")]


def test_a_data_path_cannot_lead_the_copy_out_of_its_folder(tmp_path, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "temporary"))
    save_with_data("models/m.onnx", "../outside.data")
    commit()
    save("models/m.onnx", HEALTHY)
    assert since()
    assert list((tmp_path / "temporary").iterdir()) == []


def test_an_unreadable_model_does_not_stop_the_others():
    write("a.onnx", "<html>")
    save("b.onnx", HEALTHY)
    commit()
    save("a.onnx", HEALTHY)
    save("b.onnx", BREAKING)
    result = invoke("diff", "--base", "HEAD")
    assert (result.exit_code, "a.onnx at HEAD" in result.stderr) == (2, True)
    assert "Input 'z' was named 'x'." in result.stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--base", "nowhere"], "no revision 'nowhere'"),
        (["--base=--help"], "no revision '--help'"),
        (["--base", "HEAD", "missing.onnx"], "missing.onnx"),
        (["--base", "HEAD", ".."], "outside the repository"),
    ],
)
def test_bad_input_is_named(arguments, words):
    save("m.onnx", HEALTHY)
    commit()
    result = invoke("diff", *arguments)
    assert (result.exit_code, words in result.stderr) == (2, True)


def test_git_difftool_with_a_changed_an_added_and_a_deleted_model():
    save("changed.onnx", HEALTHY)
    save("gone.onnx", HEALTHY)
    commit()
    save("changed.onnx", BREAKING)
    save("new.onnx", "other (bool a) => (bool b) { b = Not(a) }")
    Path("gone.onnx").unlink()
    commit()
    output = git("difftool --no-renames -y -x 'onnx-doctor diff --fail-on never' HEAD~ HEAD -- '*.onnx'")
    for words in ("Input 'z' was named 'x'.", "The model is new.", "The model is gone."):
        assert words in output


RENAMED = "Input 'z' was named 'x'."


def test_retrained_weights_are_a_change_without_any_option():
    data = save_with_data("m.onnx", "m.data")
    commit()
    data.write_bytes(bytes(16))
    assert invoke("diff", "--base", "HEAD", "--fail-on", "any").exit_code == 1


def test_a_data_file_that_git_does_not_hold_is_named():
    save_with_data("m.onnx", "m.data")
    write(".gitignore", "*.data")
    commit()
    assert since() == [
        (
            "m.onnx",
            "The values of 1 weight were not compared, as the old model's data file 'm.data' is missing.",
        )
    ]


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_a_model_that_git_was_told_to_overlook(flag):
    save("m.onnx", HEALTHY)
    commit()
    git(f"update-index {flag} m.onnx")
    assert since() == []
    save("m.onnx", BREAKING)
    assert since() == [("m.onnx", RENAMED)]


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_what_a_sparse_checkout_leaves_out_is_compared_from_the_index(index):
    for name in ("in/m", "out/changed", "out/same", "out/gone", "still/m"):
        save(f"{name}.onnx", HEALTHY)
    data = save_with_data("data/m.onnx", "m.data")
    commit()
    save("out/changed.onnx", BREAKING)
    save("out/new.onnx", HEALTHY)
    Path("out/gone.onnx").unlink()
    data.write_bytes(bytes(16))
    commit()
    whole = sorted(since(base="HEAD~"))
    git(f"sparse-checkout set {index} in")
    assert not Path("out").exists()
    assert (len(whole), sorted(since(base="HEAD~"))) == (4, whole)
    assert since("out/changed.onnx", "still", base="HEAD~") == [("out/changed.onnx", RENAMED)]
    assert since() == []


@pytest.fixture
def moved_submodule():
    save("../models/m.onnx", HEALTHY)
    save("../models/gone.onnx", HEALTHY)
    for command in ("init -q", "add -A", "commit -qm Models"):
        git(f"-C ../models {command}")
    git("-c protocol.file.allow=always submodule add -q ../models sub")
    commit()
    save("sub/m.onnx", BREAKING)
    Path("sub/gone.onnx").unlink()


def test_models_in_a_submodule(moved_submodule):
    expected = [("sub/m.onnx", RENAMED), ("sub/gone.onnx", "The model is gone.")]
    assert since() == expected
    git("-C sub commit -qam Change")
    commit()
    assert (since(), since(base="HEAD~"), since("sub/m.onnx", base="HEAD~")) == ([], expected, expected[:1])


def test_a_changed_submodule_that_is_not_checked_out_does_not_pass(moved_submodule):
    git("-C sub commit -qam Change")
    commit()
    git("submodule deinit -q sub")
    assert since() == []
    result = invoke("diff", "--base", "HEAD~")
    assert (result.exit_code, "'sub' has changed, but is not checked out" in result.stderr) == (2, True)
    assert "No changes" not in result.stdout
    write("onnx-doctor.toml", 'exclude = ["sub"]')
    assert since(base="HEAD~") == []
