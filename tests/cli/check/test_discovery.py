from pathlib import Path

import pytest

from tests.command_line import check, files, save, write


def test_search_is_sorted_and_skips_what_is_not_ours():
    for name in ("b.ONNX", "a/z.onnx", "a/模型 [1].onnx", "c.onnx/d.onnx", ".cache/m.onnx", "env/lib/m.onnx"):
        save(name)
    write("env/pyvenv.cfg", "")
    write("config.pbtxt", 'name: "triton"')
    Path("loop").symlink_to(".")
    assert files(".", "./b.ONNX") == ["a/z.onnx", "a/模型 [1].onnx", "b.ONNX", "c.onnx/d.onnx"]
    assert files(".cache") == [".cache/m.onnx"]


def test_no_models():
    result = check(".")
    assert (result.exit_code, "No models found" in result.stderr) == (2, True)


def test_gitignore(project, monkeypatch):
    write(".git/info/exclude", "mine.onnx")
    write(".gitignore", "\ufeffbuild/\r\n*_tmp.onnx\r\n!\r\n/top.onnx\r\n")
    write("sub/.gitignore", "!keep_tmp.onnx")
    for name in ("build/m", "top", "mine", "sub/top", "sub/a_tmp", "sub/keep_tmp"):
        save(f"{name}.onnx")
    assert files(".") == ["sub/keep_tmp.onnx", "sub/top.onnx"]
    assert files("build", "top.onnx") == ["build/m.onnx", "top.onnx"]
    monkeypatch.chdir("sub")
    assert files(".") == ["keep_tmp.onnx", "top.onnx"]


def test_says_when_gitignore_hides_every_model():
    write(".gitignore", "*.onnx")
    save("m.onnx")
    assert "m.onnx is left out by .gitignore" in check(".").stderr


@pytest.mark.parametrize(
    "pattern",
    ["old", "old/", "a/old", "./a/old", "a/old/**", "a/*.onnx", "**/old/*", "a/**/old/m*", "m[1].onnx"],
)
def test_exclude(pattern):
    save("a/old/m[1].onnx")
    save("new.onnx")
    assert files(".", "--exclude", pattern) == ["new.onnx"]
    write("onnx-doctor.toml", f'exclude = ["{pattern}"]')
    assert files(".") == ["new.onnx"]
    assert files("a/old/m[1].onnx") == ["a/old/m[1].onnx"]
    result = check("a/old/m[1].onnx", "--force-exclude", "--output-format", "json")
    assert (result.exit_code, result.stdout) == (0, "[]\n")


def test_a_glob_never_matches_above_its_settings(project):
    write("onnx-doctor.toml", f'exclude = ["{project.name}"]')
    assert files(save("m.onnx"), "--force-exclude") == ["m.onnx"]


def test_an_excluded_folder_stays_out_though_it_has_settings_of_its_own():
    write("onnx-doctor.toml", 'exclude = ["vendor"]')
    write("vendor/onnx-doctor.toml", "")
    assert files(save("vendor/m.onnx"), "--force-exclude") == []
