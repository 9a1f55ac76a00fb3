"""`--fix` and `--diff` for one file: repair in memory, check the result, and only then save or show it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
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
from onnx_doctor.lint.fixer import ContextOf, Find, Fixer, FixError
from onnx_doctor.lint.new_errors import Anchored, errors_among, new_errors
from onnx_doctor.model.errors import UnwritableModelError
from onnx_doctor.model.index import Model
from onnx_doctor.storage.reader import read_model
from onnx_doctor.storage.writer import write_model
from onnx_doctor.text.wording import counted


class Outcome(NamedTuple):
    model: Model
    """What is on disk now: the result if it was written, else the original."""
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
    start = partial(Fixer, find=find, unsafe=unsafe, context_of=context_of)
    fixer = start(model)
    if output is None or _is_same_file(output, source):
        output = source
    try:
        fixed = _repair(fixer, lambda: start(read_model(source)), context_of)
        if not fixed and output is source:
            return Outcome(fixer.model, fixer.findings, notes=fixer.notes)
        write_model(fixer.model, output, verbatim=not fixed)
    except (FixError, UnwritableModelError) as error:
        original = read_model(source)
        return Outcome(original, find(original), refusal=_refusal(error))
    written = read_model(output)
    # A copy has data files of its own, which may have other findings.
    is_same = output is source or not any(tensor.external for tensor in written.tensors)
    return Outcome(written, fixer.findings if is_same else find(written), fixed, notes=fixer.notes)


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
    start = partial(Fixer, find=find, unsafe=unsafe, context_of=context_of)
    fixer = start(model)
    try:
        fixed = _repair(fixer, lambda: start(read_model(source)), context_of)
    except FixError as error:
        return Preview(refusal=_refusal(error))
    text = model_diff(read_model(source), fixer.model, name) if fixed else ""
    return Preview(text, fixed, notes=fixer.notes)


def errors_of(model: Model, found: Sequence[Finding] = (), context_of: ContextOf = Context) -> list[Anchored]:
    """The errors of all default rules, whatever is selected or suppressed, and those among `found`."""
    # A rule of a lower severity runs too, since a single finding of it may be an error.
    default = lint(context_of(model), default_providers())
    return errors_among([*default, *(finding for finding in found if not finding.original)])


def _repair(fixer: Fixer, restart: Callable[[], Fixer], context_of: ContextOf) -> list[Diagnostic]:
    if not fixer.has_work:
        return []
    before = errors_of(fixer.model, fixer.findings, context_of)
    fixed = [each for batch in fixer.rounds() for each in batch]
    if not fixed:
        return []
    if added := new_errors(before, errors_of(fixer.model, fixer.findings, context_of)):
        raise FixError(_blame(added, restart(), context_of))
    unmended = {finding.as_diagnostic() for finding in fixer.findings if finding.fix}
    return [each for each in dict.fromkeys(fixed) if each not in unmended] or fixed


def _blame(added: list[Anchored], fixer: Fixer, context_of: ContextOf) -> str:
    """Go through the rounds again, checking after each, to name the fix that brings the error to light."""
    first = added[0]
    more = f" There would be {counted(len(added) - 1, 'more new error')}." if added[1:] else ""
    text = f"the result has an error that the original does not show: {first}{more}"
    before = errors_of(fixer.model, fixer.findings, context_of)
    for fixed in fixer.rounds():
        if any(
            error.diagnostic.rule == first.diagnostic.rule
            for error in new_errors(before, errors_of(fixer.model, fixer.findings, context_of))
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
