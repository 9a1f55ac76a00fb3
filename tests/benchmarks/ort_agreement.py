"""Compares `--ort-version` with real releases of ONNX Runtime, on onnx's operator tests.

    python tests/benchmarks/ort_agreement.py 1.17 1.20

uv installs each release into a throwaway environment.
"""

import json
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import onnx
from onnx.backend.test.case.node import collect_testcases

from onnx_doctor import diagnose
from onnx_doctor.diagnostics_providers import OnnxRuntimeCompatibilityLinter

LOAD_ALL = """
import json, os, pathlib, sys
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime
onnxruntime.set_default_logger_severity(4)
options = onnxruntime.SessionOptions()
options.log_severity_level, options.intra_op_num_threads = 4, 1
refusals = {}
for path in pathlib.Path(sys.argv[1]).iterdir():
    try:
        onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    except Exception as error:
        refusals[path.name] = str(error)
print(json.dumps(refusals))
"""


def real_refusals(release, folder):
    numpy = "numpy<2" if release in ("1.17", "1.18") else "numpy"
    command = ["uv", "run", "--quiet", "--isolated", "--no-project", "--python", "3.11"]
    command += ["--with", f"onnxruntime=={release}.*", "--with", numpy, "python", "-c", LOAD_ALL, folder]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])


def compare(release, folder):
    refusals = real_refusals(release, folder)
    providers = [OnnxRuntimeCompatibilityLinter(version=release)]
    paths = sorted(Path(folder).iterdir())
    flagged = {path.name for path in paths if any(m.severity == "error" for m in diagnose(path, providers))}
    false_errors, misses = sorted(flagged - refusals.keys()), sorted(refusals.keys() - flagged)
    for name in false_errors:
        print(f"  false error: {name}")
    for name in misses:
        print(f"  missed: {name}: {refusals[name].strip()[-100:]}")
    print(
        f"{release}: {len(refusals)} of {len(paths)} refused, {len(false_errors)} false errors, {len(misses)} misses"
    )
    return not false_errors


def main(releases):
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        for case in collect_testcases(None):
            onnx.save(case.model, Path(folder, f"{case.name}.onnx"))
        agreed = [compare(release, folder) for release in releases]
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]) if sys.argv[1:] else __doc__)
