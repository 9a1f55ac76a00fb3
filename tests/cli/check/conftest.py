import sys

import pytest

from onnx_doctor.diagnostics_providers import load_plugins


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """An empty working directory, and no trace of the plugins that a test loads from it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name in ("FORCE_COLOR", "NO_COLOR", "GITHUB_STEP_SUMMARY", "GITHUB_WORKSPACE"):
        monkeypatch.delenv(name, raising=False)
    yield tmp_path
    load_plugins.cache_clear()
    sys.modules.pop("team", None)
