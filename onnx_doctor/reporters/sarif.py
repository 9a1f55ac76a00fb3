"""Findings as SARIF 2.1.0, for code scanning."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import quote

from onnx_doctor.lint.diagnostic import Diagnostic
from onnx_doctor.lint.rule import SEVERITIES, Rule
from onnx_doctor.model.source import Source
from onnx_doctor.reporters.repository import path_within, repository_root
from onnx_doctor.settings.globs import absolute
from onnx_doctor.text.escaping import well_formed
from onnx_doctor.text.wording import printable

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {"error": "error", "warning": "warning", "info": "note"}
MOST_RESULTS = 25_000
"""GitHub rejects a file with more."""
_KINDS = {
    "model": "module",
    "graph": "namespace",
    "function": "function",
    "node": "member",
    "value": "variable",
}


def render(diagnostics: Sequence[Diagnostic], version: str, problems: Sequence[str] = ()) -> str:
    """`problems` are what kept the run from being complete."""
    notices = [("error", each) for each in problems]
    if remark := overflow(diagnostics):
        notices.append(("warning", remark))
        diagnostics = sorted(diagnostics, key=lambda each: SEVERITIES.index(each.severity))[:MOST_RESULTS]
    rules = {each.rule.code: each.rule for each in diagnostics}
    invocation = {
        "executionSuccessful": not problems,
        "toolExecutionNotifications": [
            {"level": level, "message": _message(text)} for level, text in notices
        ],
    }
    run = {
        "tool": {
            "driver": {"name": "onnx-doctor", "version": version, "rules": list(map(_rule, rules.values()))}
        },
        "invocations": [invocation],
        "results": list(_results(diagnostics, {code: index for index, code in enumerate(rules)})),
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}) + "\n"


def overflow(diagnostics: Sequence[Diagnostic]) -> str:
    """What `render` leaves out; nothing if all fit."""
    if len(diagnostics) <= MOST_RESULTS:
        return ""
    return (
        f"The SARIF output has only {MOST_RESULTS:,} of {len(diagnostics):,} findings, errors first,"
        " since GitHub rejects more."
    )


def _rule(rule: Rule) -> dict[str, Any]:
    summary = rule.message or rule.name
    return {
        "id": rule.code,
        "name": rule.name,
        "shortDescription": {"text": summary},
        "fullDescription": {"text": f"{summary} {rule.suggestion}".strip()},
        "help": {
            "text": rule.explanation or rule.suggestion or summary,
            "markdown": rule.explanation or summary,
        },
        "defaultConfiguration": {"level": _LEVELS.get(rule.severity, "warning")},
        "properties": {"tags": [rule.category]},
    }


def _results(diagnostics: Sequence[Diagnostic], rule_indices: dict[str, int]) -> Iterator[dict[str, Any]]:
    root = repository_root()
    uris = {file: _uri(root, file) for file in {each.file for each in diagnostics}}
    seen: Counter[str] = Counter()
    for each in diagnostics:
        identity = ascii((uris[each.file], each.rule.code, each.anchor))
        digest = hashlib.sha256(identity.encode()).hexdigest()[:16]
        seen[digest] += 1
        yield {
            "ruleId": each.rule.code,
            "ruleIndex": rule_indices[each.rule.code],
            "level": _LEVELS[each.severity],
            "message": _message(f"{each.location}: {each.message} {each.suggestion or ''}".strip()),
            "locations": [
                {
                    # No region: given a line, upload-sarif hashes the whole model as text, and then warns
                    # that our fingerprint differs. Its own would be the same for all results in a file.
                    "physicalLocation": {"artifactLocation": {"uri": uris[each.file]}},
                    "logicalLocations": [
                        {"fullyQualifiedName": printable(each.location), "kind": _KINDS[each.target_type]}
                    ],
                }
            ],
            "partialFingerprints": {"primaryLocationLineHash": f"{digest}:{seen[digest]}"},
            **({"relatedLocations": [_related(root, each.source)]} if each.source else {}),
        }


def _related(root: Path, source: Source) -> dict[str, Any]:
    """The path is the model's word, so it is only compared with `root`, and never looked up."""
    path = Path(source.file)
    slashed = (
        path.relative_to(root).as_posix() if path.is_relative_to(root) else source.file.replace("\\", "/")
    )
    uri = quote(well_formed(slashed))
    if PureWindowsPath(slashed).root:
        uri = f"file:///{uri.lstrip('/').replace('%3A', ':', 1)}"
    region: dict[str, Any] = {"startLine": max(source.line, 1)}
    if source.code:
        region["snippet"] = {"text": printable(source.code)}
    place = {"artifactLocation": {"uri": uri}, "region": region}
    return {"id": 1, "physicalLocation": place, "message": _message(f"source: {source}")}


def _uri(root: Path, file: str) -> str:
    relative = path_within(root, file)
    return quote(os.fsencode(relative)) if relative else absolute(Path(file)).as_uri()


def _message(text: str) -> dict[str, str]:
    """In SARIF, `[text](target)` is a link."""
    return {"text": printable(text).replace("](", "\\](")}
