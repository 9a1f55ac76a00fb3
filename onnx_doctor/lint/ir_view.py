"""Runs providers that are not built in, which see the model as an `ir.Model`."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

import numpy as np
import onnx_ir as ir

from onnx_doctor.analysis.algebra.dims import Expr, plain
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding, file_finding
from onnx_doctor.lint.message import DiagnosticsMessage
from onnx_doctor.lint.rule import SEVERITIES, Rule, TargetType
from onnx_doctor.model.dtypes import DTYPES
from onnx_doctor.model.errors import UnreadableModelError
from onnx_doctor.model.index import Declaration, Subject, Value
from onnx_doctor.storage.ir_bridge import UnrepresentableError, to_ir
from onnx_doctor.storage.ir_bridge.pairing import counterparts
from onnx_doctor.storage.reader import open_model
from onnx_doctor.text.crashes import describe_crash
from onnx_doctor.text.wording import listing

if TYPE_CHECKING:
    from onnx_doctor.lint.provider import DiagnosticsProvider


class View:
    """A model as plugins see it, and the way back from its objects to the index."""

    def __init__(self, context: Context) -> None:
        self.context, model = context, context.model
        given = model.originals.get(model)
        self.source = given if isinstance(given, ir.Model) else to_ir(model)
        self._targets: dict[int, Subject] = {}
        # Held, because an id is good only while its object lives.
        self.originals = model.originals or counterparts(model, self.source)
        for target, original in self.originals.items():
            self._targets.setdefault(id(original), target)
            if isinstance(original, ir.Function):
                self._targets[id(original.graph)] = target

    def target_of(self, original: object) -> Subject:
        return self._targets.get(id(original), self.context.model)


class ValueType(NamedTuple):
    """What the analysis knows of a value. None stands for what it does not know."""

    dtype: ir.DataType | None
    shape: tuple[int | str | None, ...] | None
    constant: np.ndarray[Any, Any] | None


class PluginContext:
    """What a plugin's `diagnose` gets as `context`."""

    def __init__(self, view: View) -> None:
        self._view = view

    def type_of(self, value: ir.Value | None) -> ValueType:
        """A tensor's inferred type and shape under the user's sizes, and its elements if it is small."""
        target = self._view.target_of(value)
        indexed = target.value if isinstance(target, Declaration) else target
        info = self._view.context.analysis.info(indexed if isinstance(indexed, Value) else None)
        dtype = ir.DataType(info.dtype) if info.kind == "tensor" and info.dtype in DTYPES else None
        shape = None if info.shape is None else tuple(map(plain, info.shape))
        if dtype is None or info.data is None or any(isinstance(each, Expr) for each in info.data):
            return ValueType(dtype, shape, None)
        return ValueType(dtype, shape, np.array(info.data, dtype.numpy()).reshape(shape))


_shown: ContextVar[View | None] = ContextVar("shown", default=None)


def context_of(model: ir.Model) -> tuple[Context, Mapping[Subject, object]]:
    """For a built-in provider's `diagnose`. When a plugin calls that, the check under way goes on."""
    if (view := _shown.get()) and view.source is model:
        return view.context, view.originals
    indexed = open_model(model)
    return Context(indexed), indexed.originals


def run_plugin(provider: DiagnosticsProvider, context: Context) -> list[Finding]:
    name, model = type(provider).__name__, context.model
    try:
        view = context.shared(View)
    except UnrepresentableError as error:
        message = f"{name} did not run, because onnx-ir cannot hold this model: {error}."
        return [file_finding("plugin-skipped", model, message)]
    found, shown = [], _shown.set(view)
    try:
        for finding in _findings(provider, view):
            found.append(finding)
    except UnreadableModelError as error:
        found.append(file_finding(error.cause, model, error.message))
    except (Exception, SystemExit) as error:  # noqa: BLE001 - the other providers still report
        found.append(
            file_finding("plugin-failed", model, f"The plugin {name} raised {describe_crash(error)}.")
        )
    finally:
        _shown.reset(shown)
    return found


def _findings(provider: DiagnosticsProvider, view: View) -> Iterator[Finding]:
    declared = {rule.code: rule for rule in provider.rules}
    wants_context = "context" in inspect.signature(provider.diagnose).parameters
    extra = {"context": PluginContext(view)} if wants_context else {}
    for message in provider.diagnose(view.source, **extra):
        _validate(message)
        message.rule = message.rule or declared.get(message.error_code)
        yield Finding(
            view.target_of(message.target),
            message.message,
            message.suggestion,
            severity=message.severity,
            rule=(message.rule or _implied_rule(message))._replace(code=message.error_code),
            producer=type(provider).__name__,
            original=message,
        )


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
