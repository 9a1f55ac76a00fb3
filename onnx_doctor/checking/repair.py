"""Fixing a file safely: edit in memory, check the result, and only then save or show it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from os.path import realpath
from pathlib import Path
from typing import NamedTuple

from onnx_doctor.checking.checker import Checker
from onnx_doctor.checking.report import FileReport
from onnx_doctor.diagnostics_providers import default_providers
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.diagnostic import Diagnostic
from onnx_doctor.lint.engine import lint
from onnx_doctor.lint.finding import Finding
from onnx_doctor.lint.fixer import ContextOf, Find, Fixer, FixError, FixFailedError
from onnx_doctor.lint.new_errors import Anchored, errors_among, new_errors
from onnx_doctor.lint.rule import Rule, gravest
from onnx_doctor.model.errors import UnwritableModelError
from onnx_doctor.model.index import Model
from onnx_doctor.storage.reader import read_model
from onnx_doctor.storage.writer import write_model

MOST_SHOWN = 5


class Outcome(NamedTuple):
    model: Model
    """The result if it was written, else the original."""
    remaining: Sequence[Finding]
    """The findings on that."""
    fixed: Sequence[Diagnostic] = ()
    refusal: str | None = None
    """Why nothing was written."""
    notes: tuple[str, ...] = ()


class Preview(NamedTuple):
    diff: str = ""
    fixed: Sequence[Diagnostic] = ()
    refusal: str | None = None
    notes: tuple[str, ...] = ()


def fix_file(
    model: Model,
    find: Find,
    *,
    unsafe: bool = False,
    output: Path | None = None,
    context_of: ContextOf = Context,
) -> Outcome:
    """Repair a model that was read from a file, in place or into `output`. `model` is used up."""
    assert model.snapshot
    source = model.snapshot.path
    if output is None or _is_same_file(output, source):
        output = source
    try:
        fixer, fixed = _repair(model, find, unsafe, context_of)
        if not fixed and output is source:
            return Outcome(fixer.model, fixer.findings, notes=fixer.notes)
        write_model(fixer.model, output, verbatim=not fixed)
    except (FixError, UnwritableModelError) as error:
        original = read_model(source)
        return Outcome(original, find(original), refusal=_refusal(error))
    if output is source or not any(tensor.external for tensor in fixer.model.tensors):
        return Outcome(fixer.model, fixer.findings, fixed, notes=fixer.notes)
    written = read_model(output)  # a copy has data files of its own, which may have other findings
    return Outcome(written, find(written), fixed, notes=fixer.notes)


def diff_file(
    model: Model,
    name: str,
    find: Find,
    *,
    unsafe: bool = False,
    context_of: ContextOf = Context,
) -> Preview:
    """What `fix_file` would change, under the file name `name`. `model` is used up."""
    from onnx_doctor.checking.diff.unified import model_diff

    assert model.snapshot
    source = model.snapshot.path
    try:
        fixer, fixed = _repair(model, find, unsafe, context_of)
    except FixError as error:
        return Preview(refusal=_refusal(error))
    text = model_diff(read_model(source), fixer.model, name) if fixed else ""
    return Preview(text, fixed, notes=fixer.notes)


def errors_of(model: Model, found: Sequence[Finding] = (), context_of: ContextOf = Context) -> list[Anchored]:
    """The errors of all default rules, whatever is selected or suppressed, and those among `found`."""
    default = lint(context_of(model), default_providers(), may_be_an_error)
    return errors_among([*default, *(finding for finding in found if not finding.original)])


def may_be_an_error(rule: Rule) -> bool:
    return rule.default_enabled and gravest(rule) == "error"


def _repair(model: Model, find: Find, unsafe: bool, context_of: ContextOf) -> tuple[Fixer, list[Diagnostic]]:
    """Most repairs need one check, at the end. If that fails, start over and check every round."""
    assert model.snapshot
    errors = partial(errors_of, context_of=context_of)
    fixer = Fixer(model, find, unsafe=unsafe, context_of=context_of)
    if not fixer.has_work:
        return fixer, []
    before = errors(model, fixer.findings)
    with suppress(FixFailedError):
        fixed = _run(fixer)
        if not new_errors(before, errors(fixer.model, fixer.findings), dropped_nodes=True):
            return fixer, fixed
    from onnx_doctor.lint.guard import GuardedFixer

    guarded = GuardedFixer(
        read_model(model.snapshot.path), find, errors, unsafe=unsafe, context_of=context_of
    )
    fixed = _run(guarded)
    reasons = list(dict.fromkeys(guarded.refusals.values()))
    if reasons and not fixed:
        raise FixError(reasons[0])
    guarded.notes += tuple(f"Not everything was fixed: {reason}" for reason in reasons[:MOST_SHOWN])
    return guarded, fixed


def _run(fixer: Fixer) -> list[Diagnostic]:
    fixed = [each for batch in fixer.rounds() for each in batch]
    unmended = {finding.as_diagnostic() for finding in fixer.findings if finding.fix}
    return [each for each in dict.fromkeys(fixed) if each not in unmended] or fixed


def _refusal(error: Exception) -> str:
    return f"Nothing was written: {error}" if isinstance(error, FixError) else f"Nothing was written. {error}"


def _is_same_file(first: Path, second: Path) -> bool:
    # A link in another folder looks for its data files there, so it counts as a copy.
    return realpath(first) == realpath(second) and realpath(first.parent) == realpath(second.parent)


def fix(model: Model, checker: Checker, file: str, destination: Path | None) -> FileReport:
    outcome = fix_file(
        model,
        checker.findings,
        unsafe=checker.settings.unsafe_fixes,
        output=destination,
        context_of=checker.context,
    )
    file = str(destination) if destination and not outcome.refusal else file
    remaining = [checker.diagnostic(file, finding) for finding in outcome.remaining]
    fixed = tuple(each.rule for each in outcome.fixed)
    return FileReport(file, remaining, fixed=fixed, notes=outcome.notes, failure=outcome.refusal)


def diff(model: Model, checker: Checker, file: str) -> FileReport:
    preview = diff_file(
        model,
        file,
        checker.findings,
        unsafe=checker.settings.unsafe_fixes,
        context_of=checker.context,
    )
    fixed = tuple(each.rule for each in preview.fixed)
    gaps = [checker.diagnostic(file, finding) for finding in checker.gaps.values()]
    return FileReport(
        file, gaps, fixed=fixed, diff=preview.diff, notes=preview.notes, failure=preview.refusal
    )
