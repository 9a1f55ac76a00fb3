"""The table, and the choice of release and provider."""

import json
import subprocess
import sys

import onnxruntime
import pytest
from click.testing import CliRunner

from onnx_doctor import diagnose
from onnx_doctor.cli import main
from onnx_doctor.diagnostics_providers import OnnxRuntimeCompatibilityLinter
from onnx_doctor.targets.onnxruntime import probe, table
from onnx_doctor.targets.onnxruntime.installed import Installation
from onnx_doctor.targets.onnxruntime.signatures import runtime_signature
from onnx_doctor.targets.ort_option import choice
from onnx_doctor.targets.ort_option.choice import resolve
from onnx_doctor.targets.ort_option.target import OnnxRuntime
from onnx_doctor.targets.target import TargetError
from tests.models import parse
from tests.targets.tooling.regenerate.onnxruntime import render

GPU_BUILD = """
__version__ = "{version}"
import importlib, os, pathlib, sys, types
here = pathlib.Path(__file__).parent
with open(here / "imports", "a") as log:
    log.write("x")
sys.path.remove(str(here.parent))
del sys.modules["onnxruntime"]
real = importlib.import_module("onnxruntime")
state = real.capi._pybind_state
relu = types.SimpleNamespace(
    provider="CUDAExecutionProvider", domain="", op_name="Relu", version_range=(14, 2**31 - 1),
    type_constraints={{"T": ["tensor(float)", "tensor(bfloat16)"]}},
)
kernels = [*state.get_all_opkernel_def(), relu]
state.get_all_opkernel_def = lambda: os._exit(139) if {crashes} else kernels
real.get_available_providers = lambda: ["TensorrtExecutionProvider", relu.provider, "CPUExecutionProvider"]
"""
"""The real runtime, with a CUDA provider that has one kernel."""


@pytest.fixture(autouse=True)
def fresh(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    resolve.cache_clear()
    yield
    resolve.cache_clear()


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(version=(1, 32), crashes=False):
        package = tmp_path / "site/onnxruntime"
        package.mkdir(parents=True)
        (package / "__init__.py").write_text(GPU_BUILD.format(version=version, crashes=crashes))
        monkeypatch.setattr(choice, "find_installation", lambda: Installation(version, package))
        return package

    return install


@pytest.fixture(scope="module")
def facts():
    child = subprocess.run([sys.executable, "-P", probe.__file__], capture_output=True, check=True)
    return json.loads(child.stdout.splitlines()[-1])


def test_the_table_has_every_release():
    assert [minor for _, minor in table.known_releases()] == list(
        range(17, max(table.known_releases())[1] + 1)
    )


def test_a_rendered_table_reads_back(facts):
    without_relu = [kernel for kernel in facts["kernels"]["CPUExecutionProvider"] if kernel[1] != "Relu"]
    middle = facts | {"kernels": {"CPUExecutionProvider": without_relu}}
    first, second, third = table.releases_in(
        json.loads(render({"1.8": facts, "1.9": middle, "1.10": facts}))
    ).values()
    assert first.kernels(("", "Relu")) == third.kernels(("", "Relu")) != second.kernels(("", "Relu")) == []
    assert "tensor(float)" in runtime_signature(second, ("", "Identity"), 21).inputs[0].types
    assert (third.ir_version, third.opsets) == (facts["ir_version"], facts["opsets"])


def test_the_table_has_the_limits_of_the_installed_runtime(facts):
    release = resolve().release
    assert release.version == table.parse_version(onnxruntime.__version__)
    assert (release.ir_version, release.opsets) == (facts["ir_version"], facts["opsets"])


def test_without_a_runtime(monkeypatch):
    monkeypatch.setattr(choice, "find_installation", lambda: None)
    assert resolve().release.version == max(table.known_releases())
    assert "the newest known" in OnnxRuntime().describe()
    assert (
        OnnxRuntime("1.18.1", "cpu").describe()
        == "Checking against ONNX Runtime 1.18 (requested), CPUExecutionProvider."
    )
    with pytest.raises(TargetError, match="there is none"):
        resolve(None, "XnnpackExecutionProvider")


@pytest.mark.parametrize(("installed", "version"), [(False, None), (False, "1.26"), (True, None)])
def test_cuda_without_a_working_gpu_build_comes_from_the_table(install, installed, version):
    if installed:
        install(crashes=True)
    release, provider, origin, _ = resolve(version, "cuda")
    assert release.kernels(("", "Conv"), provider)
    assert origin.startswith("requested" if version else "the newest known")


@pytest.mark.parametrize(
    ("version", "reason"), [("1.16", "known releases are 1.17 to"), ("latest", "X.Y"), ("1", "X.Y")]
)
def test_unknown_versions(version, reason):
    with pytest.raises(ValueError, match=reason):
        OnnxRuntimeCompatibilityLinter(version=version)


def test_a_runtime_newer_than_the_table_is_asked(install):
    install(version=(1, 999))
    assert "1.999 (installed)" in OnnxRuntime().describe()
    assert resolve().release.kernels(("", "Relu"))


def test_another_provider(install):
    install()
    model = parse(
        """g (float[2] x, bfloat16[2] b, double[2] d) => (float[2] y, bfloat16[2] z, double[2] e) {
            [native] r = Relu(x)  [fallback] y = Neg(r)  [only_there] z = Relu(b)  [nowhere] e = Erf(d)
        }"""
    )
    found = diagnose(model, [OnnxRuntimeCompatibilityLinter(execution_provider="CUDAExecutionProvider")])
    assert [(each.location, each.severity) for each in found] == [
        ("graph:node/1(fallback)", "warning"),
        ("graph:node/3(nowhere)", "error"),
    ]
    assert "no CUDA kernel" in found[0].message


def test_the_answer_is_cached_and_a_damaged_cache_is_replaced(install, tmp_path):
    package = install()
    resolve(None, "cuda")
    resolve(None, "CUDAExecutionProvider")
    assert (package / "imports").read_text() == "x"
    (entry,) = (tmp_path / "cache/onnx-doctor").iterdir()
    entry.write_text("[")
    assert resolve(None, "CUDA").provider == "CUDAExecutionProvider"
    assert (package / "imports").read_text() == "xx"


@pytest.mark.parametrize(
    ("version", "provider", "crashes", "reason"),
    [
        (None, "TensorrtExecutionProvider", False, "has no kernel table"),
        (None, "XnnpackExecutionProvider", False, "not available"),
        (None, "TensorrtExecutionProvider", True, "it crashed"),
        ("1.20", "TensorrtExecutionProvider", False, "not the version asked for"),
        ("1.20", "CUDAExecutionProvider", False, "not on record"),
        ("1.20", "DmlExecutionProvider", False, "not on record"),
    ],
)
def test_a_provider_without_facts_never_gets_the_cpus_answer(install, version, provider, crashes, reason):
    install(crashes=crashes)
    with pytest.raises(TargetError, match=reason):
        resolve(version, provider)


def test_the_command_says_which_release_it_used(tmp_path):
    path = tmp_path / "m.onnx"
    path.write_bytes(parse("g (float[2] x) => (float[2] y) { y = Relu(x) }").SerializeToString())
    old, new = (
        CliRunner().invoke(main, ["check", "--ort", "--ort-version", v, str(path)]) for v in ("1.17", "1.18")
    )
    assert (old.exit_code, new.exit_code) == (1, 0)
    assert "ONNX Runtime 1.18" in new.output


def test_a_check_does_not_import_the_runtime():
    script = """
import sys, onnx, onnx_doctor
from onnx_doctor.diagnostics_providers import OnnxRuntimeCompatibilityLinter
assert onnx_doctor.diagnose(onnx.ModelProto(), [OnnxRuntimeCompatibilityLinter()])
assert "onnxruntime" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
