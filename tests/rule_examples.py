"""The models on a rule's page. `tests/test_rule_pages.py` says how they are written."""

import re
from pathlib import Path

import onnx


def section(rule, heading):
    return rule.explanation.split(f"## {heading} example\n")[1].split("\n## ")[0]


def example(rule, heading):
    scope = {}
    for language, code in re.findall(r"```(onnx|python)\n(.*?)```", section(rule, heading), re.DOTALL):
        if language == "onnx":
            scope["model"] = onnx.parser.parse_model(code)
        else:
            exec(code, scope)
    path = Path("model.onnx")
    if not path.exists() and isinstance(scope.get("model"), onnx.ModelProto):
        path.write_bytes(scope["model"].SerializeToString())
    return path if path.exists() or "model" not in scope else scope["model"]
