import os
from functools import partial
from pathlib import Path

from onnx_doctor.checking import workers
from onnx_doctor.checking.batch import Task, perform_all
from onnx_doctor.cli.startup import prepare_process
from onnx_doctor.settings.values import Settings

SAMPLES = Path(__file__).parent.parent / "data/faults"


def test_spawned_workers_report_what_one_process_does(monkeypatch):
    monkeypatch.setattr(workers, "_FORKS", False)
    tasks = [Task(path, Settings()) for path in sorted(SAMPLES.glob("*/*.onnx"))[:8]]
    alone = list(perform_all(tasks, jobs=1))
    assert any(report.diagnostics for report in alone)
    assert list(perform_all(tasks, jobs=2, initializer=prepare_process)) == alone


def test_a_spawned_worker_runs_the_initializer_first(monkeypatch, tmp_path):
    monkeypatch.setattr(workers, "_FORKS", False)
    found = workers.in_workers(os.listdir, ["."], 1, lambda _, cause: cause, partial(os.chdir, tmp_path))
    assert list(found) == [[]]
