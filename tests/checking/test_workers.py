from pathlib import Path

from onnx_doctor.checking import workers
from onnx_doctor.checking.batch import Task, perform_all
from onnx_doctor.settings.values import Settings

SAMPLES = Path(__file__).parent.parent / "data/faults"


def test_spawned_workers_report_what_one_process_does(monkeypatch):
    monkeypatch.setattr(workers, "_FORKS", False)
    tasks = [Task(path, Settings()) for path in sorted(SAMPLES.glob("*/*.onnx"))[:8]]
    alone = list(perform_all(tasks, jobs=1))
    assert any(report.diagnostics for report in alone)
    assert list(perform_all(tasks, jobs=2)) == alone
