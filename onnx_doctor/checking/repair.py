"""`--fix` and `--diff` for one file: repair in memory, check the result, and only then save or show it."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from functools import partial
from os.path import realpath
from pathlib import Path
from typing import NamedTuple

from onnx import ModelProto

from onnx_doctor.checking.checker import Checker
from onnx_doctor.checking.report import FileReport
from onnx_doctor.diagnostics_providers import builtin_providers
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.engine import run_checks
from onnx_doctor.lint.finding import Hit
from onnx_doctor.lint.fixer import Find, Fixed, Fixer, FixError, PluginFixes, Round
from onnx_doctor.lint.new_errors import Error, errors_among, new_errors
from onnx_doctor.model.build import index_model
from onnx_doctor.model.errors import UnwritableModelError
from onnx_doctor.model.index import Model
from onnx_doctor.storage.ir_bridge import UnrepresentableError, from_ir
from onnx_doctor.storage.ir_bridge.round_trip import carry_over, losses
from onnx_doctor.storage.reader import read_model
from onnx_doctor.storage.writer import write_model
from onnx_doctor.text.crashes import describe_crash
from onnx_doctor.text.wording import counted, listing

ContextOf = Callable[[Model], Context]
"""Where `find` uses the same contexts, checking the result costs only the rules that it left out."""


class Outcome(NamedTuple):
    model: Model
    """What is on disk now: the result if it was written, else the original."""
    remaining: Sequence[Hit]
    """The findings on that."""
    fixed: Sequence[Fixed] = ()
    refusal: str | None = None
    """Why nothing was written."""


class Preview(NamedTuple):
    diff: str = ""
    fixed: Sequence[Fixed] = ()
    refusal: str | None = None


def fix_file(
    model: Model,
    find: Find,
    *,
    unsafe: bool = False,
    output: Path | None = None,
    plugins: PluginFixes | None = None,
    context_of: ContextOf = Context,
) -> Outcome:
    """Repair a model that was read from a file, in place or into `output`. `model` is used up."""
    assert model.snapshot
    source = model.snapshot.path
    start = partial(Fixer, find=find, unsafe=unsafe, plugins=plugins)
    fixer = start(model)
    if output is None or _is_same_file(output, source):
        output = source
    try:
        fixed = _repair(fixer, lambda: start(read_model(source)), context_of)
        if not fixed and output is source:
            return Outcome(fixer.model, fixer.hits)
        write_model(fixer.model, output, verbatim=not fixed)
    except (FixError, UnwritableModelError) as error:
        original = read_model(source)
        return Outcome(original, find(original), refusal=_refusal(error))
    written = read_model(output)
    # A copy has data files of its own, which may have other findings.
    is_same = output is source or not any(tensor.external for tensor in written.tensors)
    return Outcome(written, fixer.hits if is_same else find(written), fixed)


def diff_file(
    model: Model,
    name: str,
    find: Find,
    *,
    unsafe: bool = False,
    plugins: PluginFixes | None = None,
    context_of: ContextOf = Context,
) -> Preview:
    """What `fix_file` would change, under the file name `name`. `model` is used up."""
    from onnx_doctor.checking.diff.unified import model_diff

    assert model.snapshot
    source = model.snapshot.path
    start = partial(Fixer, find=find, unsafe=unsafe, plugins=plugins)
    fixer = start(model)
    try:
        fixed = _repair(fixer, lambda: start(read_model(source)), context_of)
    except FixError as error:
        return Preview(refusal=_refusal(error))
    return Preview(model_diff(read_model(source), fixer.model, name), fixed) if fixed else Preview()


def errors_of(model: Model, found: Sequence[Hit] = (), context_of: ContextOf = Context) -> list[Error]:
    """The errors of all default rules, whatever is selected or suppressed, and those among `found`."""
    # A rule of a lower severity runs too, since a single finding of it may be an error.
    hits = run_checks(context_of(model), builtin_providers(), lambda rule: rule.default_enabled)
    return errors_among([*hits, *found])


def _repair(fixer: Fixer, restart: Callable[[], Fixer], context_of: ContextOf) -> list[Fixed]:
    if not fixer.has_work:
        return []
    before = errors_of(fixer.model, fixer.hits, context_of)
    fixed = [each for batch in fixer.rounds() for each in batch]
    if not fixed:
        return []
    if added := new_errors(before, errors_of(fixer.model, fixer.hits, context_of)):
        raise FixError(_blame(added, restart(), context_of))
    unmended = {Fixed.of(hit) for hit in fixer.hits if hit.finding.fix}
    return [each for each in dict.fromkeys(fixed) if each not in unmended] or fixed


def _blame(added: list[Error], fixer: Fixer, context_of: ContextOf) -> str:
    """Go through the rounds again, checking after each, to name the fix that brings the error to light."""
    first = added[0]
    more = f" There would be {counted(len(added) - 1, 'more new error')}." if added[1:] else ""
    text = f"the result has an error that the original does not show: {first}{more}"
    before = errors_of(fixer.model, fixer.hits, context_of)
    for fixed in fixer.rounds():
        if any(
            error.rule == first.rule
            for error in new_errors(before, errors_of(fixer.model, fixer.hits, context_of))
        ):
            codes = ",".join(dict.fromkeys(each.rule.code for each in fixed))
            return f"{text} The fix of {codes} causes or uncovers it; --ignore {codes} applies the others."
    return text


def _refusal(error: Exception) -> str:
    return f"Nothing was written: {error}" if isinstance(error, FixError) else f"Nothing was written. {error}"


def _is_same_file(first: Path, second: Path) -> bool:
    # A link in another folder looks for its data files there, so it counts as a copy.
    return realpath(first) == realpath(second) and realpath(first.parent) == realpath(second.parent)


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
        from onnx_doctor.lint.ir_view import View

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
        return Round(
            index_model(proto, payloads=payloads, snapshot=model.snapshot, folder=model.folder), fixed
        )


def _apply(hit: Hit) -> None:
    assert hit.original and hit.original.fix
    try:
        hit.original.fix()
    except (Exception, SystemExit) as error:
        raise FixError(
            f"the fix of {hit.rule.code}, from {hit.producer}, raised {describe_crash(error)}."
        ) from error
