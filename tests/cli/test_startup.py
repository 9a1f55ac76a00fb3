"""The deferred import of onnx, and an onnx of another version. Each case needs a new interpreter."""

import os
import subprocess
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

import onnx
import pytest

from onnx_doctor.cli import COMMANDS
from onnx_doctor.cli.startup import OLDEST_ONNX
from tests.models import parse

ROOT = Path(__file__).parents[2]
PREPARE = "import sys; from onnx_doctor.cli.startup import prepare_process; prepare_process()\n"


def python(*arguments, first_on_path=ROOT):
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [first_on_path, ROOT]))}
    return subprocess.run(
        [sys.executable, *arguments], env=variables, capture_output=True, text=True, timeout=120
    )


def output(script, **keywords):
    result = python("-c", PREPARE + script, **keywords)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.split()


def install_onnx(folder, release, body):
    (folder / "onnx").mkdir()
    (folder / "onnx/__init__.py").write_text(body)
    (folder / "onnx/onnx_pb.py").write_text("class ModelProto: ...")
    (folder / "onnx/defs.py").write_text("has = bool; answer = 42")
    (folder / "onnx/shape_inference.py").write_text("infer_node_outputs = print")
    (folder / f"onnx-{release}.dist-info").mkdir()
    return folder


def test_the_body_runs_once_more_than_protos_and_schemas_are_needed():
    script = """
import onnx
from onnx import ModelProto, defs
print("numpy" in sys.modules, hasattr(onnx, "__wrapped__"), "numpy" in sys.modules)
print(onnx.load_from_string(ModelProto(ir_version=9).SerializeToString()).ir_version, "numpy" in sys.modules)
print(onnx.__version__, hasattr(onnx, "nothing"), all(hasattr(onnx, name) for name in onnx.__all__))
"""
    assert output(script) == ["False", "False", "False", "9", "True", version("onnx"), "False", "True"]


@pytest.mark.parametrize(
    "name", ["checker", "helper", "numpy_helper", "parser", "shape_inference", "version_converter"]
)
def test_a_submodule_may_come_first(name):
    assert output(f"import onnx.{name}; print(onnx.{name}.__name__, onnx.load.__name__)") == [
        f"onnx.{name}",
        "load_model",
    ]


def test_a_second_thread_waits_for_the_body(tmp_path):
    body = """
import __main__
print("ran")
__main__.second.start()
__main__.second.join(0.5)
answer = 42
"""
    script = """
import onnx, threading
second = threading.Thread(target=lambda: print(onnx.answer))
onnx.answer
second.join()
"""
    assert output(script, first_on_path=install_onnx(tmp_path, f"{OLDEST_ONNX}.0", body)) == ["ran", "42"]


def test_a_thread_inside_a_submodule_does_not_lock_with_the_body(tmp_path):
    body = "import __main__; __main__.in_body.set(); from onnx import helper; answer = helper.answer"
    install_onnx(tmp_path, f"{OLDEST_ONNX}.0", body)
    (tmp_path / "onnx/helper.py").write_text(
        "import __main__; __main__.in_helper.set(); __main__.in_body.wait(); from onnx import defs; answer = defs.answer"
    )
    script = """
import onnx, threading
in_body, in_helper = threading.Event(), threading.Event()
threading.Thread(target=__import__, args=["onnx.helper"]).start()
in_helper.wait()
print(onnx.answer)
"""
    assert output(script, first_on_path=tmp_path) == ["42"]


@pytest.mark.parametrize("release", ["1.100.0", "2.0.0rc1"])
def test_an_unseen_release_with_the_same_layout_is_deferred(tmp_path, release):
    install_onnx(tmp_path, release, "print('ran'); answer = 42")
    script = "import onnx; print('imported'); print(onnx.answer)"
    assert output(script, first_on_path=tmp_path) == ["imported", "ran", "42"]


@pytest.mark.parametrize(
    ("module", "code"),
    [
        pytest.param("onnx_pb", "raise ImportError", id="the protos have moved"),
        pytest.param("defs", "has = lambda name: False", id="the body registers the schemas"),
        pytest.param(
            "defs", "from onnx import answer; has = bool", id="the body and a submodule need each other"
        ),
    ],
)
def test_a_release_with_another_layout_is_imported_in_the_usual_way(tmp_path, module, code):
    install_onnx(tmp_path, "2.0.0", "answer = 42; from onnx.defs import has; print('ran')")
    (tmp_path / f"onnx/{module}.py").write_text(code)
    assert output(
        "import onnx; print(onnx.answer, vars(onnx)['has'] is not None)", first_on_path=tmp_path
    ) == ["ran", "42", "True"]


@pytest.mark.parametrize("command", COMMANDS)
def test_an_outdated_onnx_is_named(tmp_path, command):
    install_onnx(tmp_path, "1.9.0", "raise TypeError('built for another protobuf')")
    result = python("-m", "onnx_doctor", command, first_on_path=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith(
        f"Error: onnx 1.9.0 is installed, and onnx-doctor needs {OLDEST_ONNX} or later."
    )


def test_the_oldest_onnx_is_the_one_that_the_package_requires():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert f"onnx>={OLDEST_ONNX}" in project["dependencies"]


def modules_of_a_check(model):
    script = """
import atexit
from onnx_doctor.cli import run

atexit.register(lambda: print(*sys.modules))
sys.argv[1:] = ["check", sys.argv[1], "--isolated", "--quiet", "--exit-zero"]
run()
"""
    names = python("-c", PREPARE + script, str(model)).stdout.splitlines()[-1].split()
    return {name.removeprefix("onnx_doctor.") for name in names}


def test_a_check_imports_only_the_operators_and_rules_that_its_model_needs(tmp_path):
    text = "g (float[2] x) => (float[2] y) { angle = Atan(x)  y = com.microsoft.Gelu(angle) }"
    onnx.save(parse(text), tmp_path / "model.onnx")
    modules = modules_of_a_check(tmp_path / "model.onnx")
    families = {name.removeprefix("analysis.operators.") for name in modules if name.count(".") == 3}
    assert {name for name in families if name.startswith("microsoft.")} <= {
        "microsoft.fused",
        "microsoft.operands",
    }
    assert {"microsoft.fused", "standard.elementwise"} <= families
    assert not {"standard.vision", "ml.trees"} & families
    assert "diagnostics_providers.numerics.domains" in modules
    assert not {"diagnostics_providers.numerics.float16", "diagnostics_providers.quantization"} & modules
