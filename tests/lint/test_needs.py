"""A check's needs only spare work: without them, no finding is added."""

import random

import pytest

from onnx_doctor import diagnose
from onnx_doctor.lint import checks
from onnx_doctor.lint.needs import is_met
from tests.examples import ROOT
from tests.fuzz.model_mutation import mutate_model

OPTIONS = {"weights", "given sizes"}
"""These say what the user asked for, and not what the model has."""
FAULTY = sorted((ROOT / "tests/data/faults").glob("*/bad.onnx"))


@pytest.mark.parametrize("start", range(4))
def test_no_need_hides_a_finding(start, tmp_path, monkeypatch):
    paths = FAULTY[start::4]
    for number, path in enumerate(list(paths)):
        paths.append(tmp_path / f"{number}.onnx")
        paths[-1].write_bytes(mutate_model(path.read_bytes(), random.Random(number)))
    usual = [list(map(str, diagnose(path))) for path in paths]
    monkeypatch.setattr(
        checks, "is_met", lambda needs, context: OPTIONS.isdisjoint(needs) or is_met(needs, context)
    )
    assert sum(map(len, usual)) > len(paths) / 2
    assert [list(map(str, diagnose(path))) for path in paths] == usual
