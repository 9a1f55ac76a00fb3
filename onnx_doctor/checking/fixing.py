"""`--fix` and `--diff` under one model's settings, with the fixes of plugins."""

from __future__ import annotations

import sys
from contextlib import redirect_stdout
from pathlib import Path

from onnx import ModelProto

from onnx_doctor.checking.checker import Checker
from onnx_doctor.checking.repair import diff_file, fix_file
from onnx_doctor.checking.report import FileReport
from onnx_doctor.lint.crashes import describe_crash
from onnx_doctor.lint.fixer import Fixed, FixError, Round
from onnx_doctor.lint.hits import Hit
from onnx_doctor.model.bridge import UnrepresentableError, from_ir
from onnx_doctor.model.bridge.round_trip import carry_over, losses
from onnx_doctor.model.index import Model
from onnx_doctor.model.text import listing


def fix(model: Model, checker: Checker, file: str, destination: Path | None) -> FileReport:
    plugins = PluginFixer(checker)
    outcome = fix_file(
        model,
        checker.builtin_hits,
        unsafe=checker.settings.unsafe_fixes,
        output=destination,
        plugins=plugins if checker.providers() else None,
        context_of=checker.context_of,
    )
    file = str(destination) if destination and not outcome.refusal else file
    remaining = [
        checker.diagnostic(file, hit) for hit in checker.with_plugins(outcome.model, outcome.remaining)
    ]
    fixed = tuple(each.rule for each in outcome.fixed)
    return FileReport(file, remaining, fixed=fixed, notes=plugins.notes, failure=outcome.refusal)


def diff(model: Model, checker: Checker, file: str) -> FileReport:
    plugins = PluginFixer(checker)
    preview = diff_file(
        model,
        file,
        checker.builtin_hits,
        unsafe=checker.settings.unsafe_fixes,
        plugins=plugins if checker.providers() else None,
        context_of=checker.context_of,
    )
    fixed = tuple(each.rule for each in preview.fixed)
    gaps = [checker.diagnostic(file, hit) for hit in checker.gaps.values()]
    return FileReport(
        file, gaps, fixed=fixed, diff=preview.diff, notes=plugins.notes, failure=preview.refusal
    )


class PluginFixer:
    """Each call is one round of the plugins' fixes, made on an `ir.Model` and carried over to the proto."""

    def __init__(self, checker: Checker) -> None:
        self._checker = checker
        self.notes: tuple[str, ...] = ()
        """Why the last round was skipped."""

    def __call__(self, model: Model) -> Round | None:
        from onnx_doctor.lint.third_party import View

        try:
            view = View(model)
        except UnrepresentableError:
            return None  # the check that follows says so
        allowed = ("safe", "unsafe") if self._checker.settings.unsafe_fixes else ("safe",)
        with redirect_stdout(sys.stderr):
            hits = [hit for hit in self._checker.plugin_hits(view) if hit.fix_safety in allowed]
            if not hits:
                return None
            before = from_ir(view.source).proto
            if lost := losses(model.proto, before):
                codes = listing(dict.fromkeys(hit.rule.code for hit in hits))
                self.notes = (
                    f"The fix of {codes} is skipped: a trip through onnx-ir would lose {listing(lost)}.",
                )
                return None
            fixed = [Fixed.of(hit) for hit in hits]
            for hit in hits:
                _apply(hit)
        try:
            after = from_ir(view.source)
        except Exception as error:
            raise FixError(
                f"a plugin's fix left a model that cannot be saved: {describe_crash(error)}."
            ) from error
        proto = ModelProto()
        proto.CopyFrom(model.proto)
        carry_over(proto, before, after.proto)
        payloads = model.payloads | after.payloads
        return Round(Model(proto, payloads=payloads, snapshot=model.snapshot, folder=model.folder), fixed)


def _apply(hit: Hit) -> None:
    assert hit.original and hit.original.fix
    try:
        hit.original.fix()
    except (Exception, SystemExit) as error:
        raise FixError(
            f"the fix of {hit.rule.code}, from {hit.producer}, raised {describe_crash(error)}."
        ) from error
