"""The action and the hooks. Their installation needs a package index, so this environment stands in for it."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from onnx_doctor.checking.file_names import DATA_NAMES
from tests.command_line import HEALTHY, save, write
from tests.examples import ROOT, blocks, environment, run
from tests.external_weights import save_with_data
from tests.repository import commit, git

ACTION = ROOT / ".github/actions/check"
DEFINITION = yaml.safe_load((ACTION / "action.yml").read_text())
HOOKS = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
EXAMPLES = {
    name: yaml.safe_load(text)
    for kind, name, text in blocks((ROOT / "docs/ci.md").read_text())
    if kind == "yaml"
}


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    (tmp_path / "checkout").mkdir()
    monkeypatch.chdir(tmp_path / "checkout")


def run_action(github=None, **inputs):
    temporary, step = Path.cwd().parent, DEFINITION["runs"]["steps"][-1]
    write(temporary / "onnx-doctor/bin/python", f'#!/bin/sh\nexec "{sys.executable}" "$@"').chmod(0o755)
    values = {
        f"${{{{ inputs.{name} }}}}": inputs.pop(name, each["default"])
        for name, each in DEFINITION["inputs"].items()
    }
    assert not inputs
    values["${{ steps.python.outputs.python-path }}"] = sys.executable
    variables = environment(
        RUNNER_TEMP=str(temporary),
        GITHUB_ACTION_PATH=str(ACTION),
        GITHUB_STEP_SUMMARY="summary.md",
        **github or {"GITHUB_REF": "refs/heads/work"},
        **{name: values[expression] for name, expression in step["env"].items()},
    )
    return subprocess.run(
        ["bash", "-eo", "pipefail", "-c", step["run"]], env=variables, capture_output=True, text=True
    )


def test_no_input_is_interpolated_into_a_script():
    assert not [step for step in DEFINITION["runs"]["steps"] if "${{" in step.get("run", "")]


def test_the_action_leaves_the_python_of_the_job_alone():
    setup, *scripts = DEFINITION["runs"]["steps"]
    assert (setup["id"], setup["with"]["update-environment"]) == ("python", False)
    text = "".join(step["run"] for step in scripts) + (ACTION / "environment.sh").read_text()
    assert not re.search(r"GITHUB_(ENV|PATH)|^python", text, re.MULTILINE)


def test_the_workflow_covers_three_systems_with_tests_that_exist():
    jobs = yaml.safe_load((ROOT / ".github/workflows/ci.yml").read_text())["jobs"]
    systems = {name.split("-")[0] for name in jobs["models"]["strategy"]["matrix"]["os"]}
    assert systems == {"ubuntu", "windows", "macos"}
    named = re.findall(r"tests/\S+", jobs["platforms"]["steps"][-1]["run"])
    assert {(ROOT / name).is_file() for name in named} == {True}


def test_each_action_is_used_in_one_version_everywhere():
    files = [*ROOT.glob(".github/**/*.yml"), *ROOT.glob("docs/*.md"), *ROOT.glob("rules/*.md")]
    used = {each for file in files for each in re.findall(r"uses: (\S+)@(v\d+)", file.read_text("utf-8"))}
    assert len(used) == len(dict(used)) >= 3


def test_paths_are_lines_words_or_globs_and_never_code():
    for name in ("my models/a.onnx", "b.onnx", "c/d/e.onnx", "$(touch ran).onnx", "unlisted.onnx"):
        save(name)
    result = run_action(
        paths="my models\nb.onnx c/**/*.onnx\n$(touch ran).onnx", args="--exclude '$(touch ran)'"
    )
    assert (result.returncode, result.stdout.count("::error file=")) == (1, 4)
    assert Path("summary.md").read_text().count("| ONNX001 |") == 4
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("name", "status", "product"), [("models", 1, "summary.md"), ("scanning", 0, "onnx-doctor.sarif")]
)
def test_documented_workflows(name, status, product):
    save("models/m.onnx")
    [job] = EXAMPLES[f".github/workflows/{name}.yml"]["jobs"].values()
    assert run_action(**job["steps"][1]["with"]).returncode == status
    assert "ONNX001" in Path(product).read_text()


@pytest.mark.parametrize(
    ("inputs", "status", "is_compared"),
    [
        ({"base": "origin/trunk"}, 1, True),
        ({"base": "trunk", "diff-args": "--fail-on never"}, 0, True),
        ({}, 1, True),
        ({"base": "origin/work~1"}, 1, True),
        ({"base": "HEAD~2"}, 2, False),
        ({"base": "0" * 40}, 0, False),
        ({"base": "nowhere"}, 2, False),
    ],
)
def test_the_action_fetches_its_base_into_a_shallow_checkout(inputs, status, is_compared, monkeypatch):
    checkout, origin = Path.cwd(), Path.cwd().parent / "origin"
    save(origin / "models/m.onnx", HEALTHY)
    monkeypatch.chdir(origin)
    git("init -q -b trunk")
    commit()
    git("switch -qc work")
    save("models/m.onnx", HEALTHY.replace("x", "z"))
    commit()
    monkeypatch.chdir(checkout)
    git(f"clone -q --depth 1 {origin.as_uri()} .")
    [job] = EXAMPLES[".github/workflows/review.yml"]["jobs"].values()
    result = run_action(**job["steps"][1]["with"] | inputs)
    assert result.returncode == status, result.stderr
    assert ("file=models/m.onnx,title=Breaking change" in result.stdout) == is_compared
    assert ("## Model changes" in Path("summary.md").read_text()) == is_compared


def test_a_pull_request_is_not_blamed_for_what_its_base_has_gained(monkeypatch):
    checkout, origin = Path.cwd(), Path.cwd().parent / "origin"
    save(origin / "theirs.onnx", HEALTHY)
    monkeypatch.chdir(origin)
    git("init -q -b trunk")
    commit()
    lagging = git("rev-parse HEAD").strip()
    git("switch -qc work")
    save("ours.onnx", HEALTHY)
    commit()
    git("switch -q trunk")
    save("theirs.onnx", HEALTHY.replace("x", "z"))
    commit()
    git("switch -q --detach")
    git("merge -q --no-edit work")
    git("update-ref refs/pull/1/merge HEAD")
    merge = git("rev-parse HEAD").strip()
    monkeypatch.chdir(checkout)
    git("init -q")
    git(f"remote add origin {origin.as_uri()}")
    git("fetch -q --depth 1 origin refs/pull/1/merge")
    git("checkout -q FETCH_HEAD")
    event = write("../event.json", json.dumps({"pull_request": {"base": {"sha": lagging, "ref": "trunk"}}}))
    github = {"GITHUB_REF": "refs/pull/1/merge", "GITHUB_SHA": merge, "GITHUB_EVENT_PATH": str(event)}
    result = run_action(github, base=lagging)
    assert (result.returncode, "ours.onnx" in result.stdout) == (0, True), result.stderr
    assert "theirs.onnx" not in result.stdout


def test_the_action_fetches_the_old_commit_of_a_shallow_submodule(monkeypatch):
    checkout, origin, models = (Path.cwd().parent / name for name in ("checkout", "origin", "models"))
    save(models / "m.onnx", HEALTHY)
    monkeypatch.chdir(models)
    git("init -q")
    commit()
    git(f"init -q {origin}")
    git(f"-C {origin} -c protocol.file.allow=always submodule add -q {models.as_uri()} models")
    git(f"-C {origin} commit -qm Add")
    save("m.onnx", HEALTHY.replace("x", "z"))
    commit()
    git(f"-C {origin}/models pull -q")
    git(f"-C {origin} commit -qam Move")
    monkeypatch.chdir(checkout)
    shallow = "--depth 1 --recurse-submodules --shallow-submodules"
    git(f"-c protocol.file.allow=always clone -q {shallow} {origin.as_uri()} .")
    result = run_action(base="HEAD^")
    assert "file=models/m.onnx,title=Breaking change" in result.stdout, result.stderr


def configure(**extra):
    """The hooks, with `extra` for the one that only checks."""
    hooks = [hook | {"language": "system"} | (extra if hook["id"] == "onnx-doctor" else {}) for hook in HOOKS]
    write(".pre-commit-config.yaml", yaml.safe_dump({"repos": [{"repo": "local", "hooks": hooks}]}))
    assert run("git init -q && git add .").returncode == 0


def pre_commit(arguments):
    return run(f"python -m pre_commit run {arguments}", PRE_COMMIT_HOME=str(Path.cwd().parent / "home"))


def test_hooks_in_real_pre_commit():
    write("onnx-doctor.toml", 'exclude = ["vendor"]')
    save("good.onnx", HEALTHY)
    save("bad.ONNX")
    untouched = save("vendor/bad.onnx").read_bytes()
    configure(**EXAMPLES[".pre-commit-config.yaml"]["repos"][0]["hooks"][0])
    assert "bad.ONNX:graph: ONNX001" in pre_commit("onnx-doctor --all-files").stdout
    assert "files were modified by this hook" in pre_commit("onnx-doctor-fix --all-files").stdout
    assert pre_commit("onnx-doctor --all-files").returncode == 0
    assert Path("vendor/bad.onnx").read_bytes() == untouched


def test_a_commit_of_data_files_alone_is_checked():
    assert all(hook["files"].endswith(f"|{DATA_NAMES}") for hook in HOOKS)
    data = save_with_data("models/m.onnx", "m.onnx.data")
    configure()
    assert run("git -c user.name=A -c user.email=a@example.com commit -qm Start").returncode == 0

    write("models/firmware.bin", bytes(range(256)))
    run("git add .")
    assert "Passed" in pre_commit("onnx-doctor").stdout

    data.write_bytes(data.read_bytes()[:8])
    run("git add .")
    result = pre_commit("onnx-doctor")
    assert (result.returncode, "models/m.onnx:graph:initializer(w)" in result.stdout) == (1, True)


def test_the_hook_passes_with_sizes_that_no_staged_model_has():
    save("m.onnx", HEALTHY)
    configure(args=["--dim", "sequence=1", "--input-shape", "mask=1,8"])
    assert "Passed" in pre_commit("onnx-doctor").stdout
    assert run("onnx-doctor check m.onnx --force-exclude --dim sequence=1").returncode == 2


def test_a_commit_that_takes_a_data_file_away_is_stopped(monkeypatch):
    data = save_with_data("models/m.onnx", "weights/w.raw")
    write("models/notes.txt", "Text")
    configure()
    commit()
    monkeypatch.setenv("SKIP", "onnx-doctor-fix")
    home = str(Path.cwd().parent / "home")
    assert run("python -m pre_commit install", PRE_COMMIT_HOME=home).returncode == 0

    def commit_all():
        """With -a, git shows a hook the commit in an index of its own."""
        return run("git -c user.name=A -c user.email=a@example.com commit -qam Less", PRE_COMMIT_HOME=home)

    Path("models/notes.txt").unlink()
    assert commit_all().returncode == 0
    content = data.read_bytes()
    data.unlink()
    result = commit_all()
    assert (result.returncode, "models/m.onnx:graph:initializer(w)" in result.stdout) == (1, True)

    write("models/moved.raw", content)
    git("add -A")
    assert "models/m.onnx" in pre_commit("onnx-doctor").stdout
    git("commit -qm Moved --no-verify")
    assert "models/m.onnx" in pre_commit("onnx-doctor --from-ref HEAD~ --to-ref HEAD").stdout

    git("reset -q --hard HEAD~")
    git("rm -qr models")
    assert commit_all().returncode == 0
