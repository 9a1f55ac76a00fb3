"""The onnx package's own operator tests are valid models, with true shapes on their outputs."""

import warnings

from onnx.backend.test.case.node import collect_testcases

from onnx_doctor import diagnose

CONTRADICTIONS = ("declared-shape-mismatch", "declared-type-mismatch", "inference-failure")


def test_no_error_and_no_contradicted_shape():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = collect_testcases(None)
    wrong = [
        f"{case.name}: {message.message}"
        for case in cases
        for message in diagnose(case.model)
        if message.severity == "error" or message.rule.name in CONTRADICTIONS
    ]
    assert len(cases) > 2000
    assert wrong == []
