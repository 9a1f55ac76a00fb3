"""Runs providers that are not built in, which see the model as an `ir.Model`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import get_args

import onnx_ir as ir

from onnx_doctor.lint.finding import Finding, Hit, file_hit
from onnx_doctor.lint.message import DiagnosticsMessage
from onnx_doctor.lint.provider import DiagnosticsProvider
from onnx_doctor.lint.rule import SEVERITIES, Rule, TargetType
from onnx_doctor.model.errors import UnreadableModelError
from onnx_doctor.model.index import Model, Target
from onnx_doctor.storage.ir_bridge import UnrepresentableError, to_ir
from onnx_doctor.storage.ir_bridge.pairing import counterparts
from onnx_doctor.text.crashes import describe_crash
from onnx_doctor.text.wording import listing


def run_plugins(model: Model, providers: Sequence[DiagnosticsProvider]) -> list[Hit]:
    try:
        view = View(model)
    except UnrepresentableError as error:
        names = listing(type(provider).__name__ for provider in providers)
        message = f"{names} did not run, because onnx-ir cannot hold this model: {error}."
        return [file_hit("plugin-skipped", model, message)]
    return view.hits(providers)


class View:
    """A model as plugins see it, and the way back from its objects to the index."""

    def __init__(self, model: Model) -> None:
        self.model = model
        given = model.originals.get(model)
        self.source = given if isinstance(given, ir.Model) else to_ir(model)
        self._targets: dict[int, Target] = {}
        # Held, because an id is good only while its object lives.
        self._pairs = model.originals or counterparts(model, self.source)
        for target, original in self._pairs.items():
            self._targets.setdefault(id(original), target)
            if isinstance(original, ir.Function):
                self._targets[id(original.graph)] = target

    def hits(self, providers: Sequence[DiagnosticsProvider]) -> list[Hit]:
        return [hit for provider in providers for hit in self._run(provider)]

    def _run(self, provider: DiagnosticsProvider) -> Iterator[Hit]:
        name = type(provider).__name__
        try:
            declared = {rule.code: rule for rule in getattr(provider, "rules", ())}
            for message in provider.diagnose(self.source):
                _validate(message)
                rule = message.rule or declared.get(message.error_code) or _implied_rule(message)
                target = self._targets.get(id(message.target), self.model)
                finding = Finding(target, message.message, message.suggestion, severity=message.severity)
                message.rule = message.rule or declared.get(message.error_code)
                yield Hit(rule._replace(code=message.error_code), finding, name, message)
        except UnreadableModelError as error:
            yield file_hit(error.cause, self.model, error.message)
        except (Exception, SystemExit) as error:  # noqa: BLE001 - the other providers still report
            yield file_hit("plugin-failed", self.model, f"The plugin {name} raised {describe_crash(error)}.")


def _implied_rule(message: DiagnosticsMessage) -> Rule:
    """For a code that the provider never declared, so that it can be selected and suppressed."""
    return Rule(message.error_code, message.error_code, "", message.severity, target_type=message.target_type)


def _validate(message: object) -> None:
    if not isinstance(message, DiagnosticsMessage):
        raise TypeError(f"diagnose() yielded a {type(message).__name__}, not a DiagnosticsMessage")
    for field, allowed in (("severity", SEVERITIES), ("target_type", get_args(TargetType))):
        if (value := getattr(message, field)) not in allowed:
            raise ValueError(f"{field} is {value!r}, not {listing(allowed, 'or')}")
    texts = [message.message, message.error_code, message.suggestion or "", message.location or ""]
    if not all(isinstance(text, str) for text in texts) or not message.error_code:
        raise TypeError("a message's error_code, message, suggestion and location must be strings")
    if not isinstance(message.rule, Rule | None):
        raise TypeError(f"rule is a {type(message.rule).__name__}, not a Rule")
