"""Changing a file safely: edit in memory, check the result, and only then save or show it.

That serves `--fix` and `--diff`, and through `Rewrite` the commands that make one model from others.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial
from os.path import realpath
from pathlib import Path
from typing import NamedTuple

from onnx import ModelProto

from onnx_doctor.checking.checker import Checker
from onnx_doctor.checking.report import FileReport
from onnx_doctor.diagnostics_providers import default_providers
from onnx_doctor.editing.errors import EditError
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.diagnostic import Diagnostic
from onnx_doctor.lint.engine import lint
from onnx_doctor.lint.finding import Finding
from onnx_doctor.lint.fixer import ContextOf, Find, Fixer, FixError, FixFailedError
from onnx_doctor.lint.new_errors import Anchored, anchors_in, errors_among, new_errors
from onnx_doctor.lint.rule import Rule, gravest
from onnx_doctor.model.build import index_model, side_graphs
from onnx_doctor.model.errors import UnwritableModelError
from onnx_doctor.model.index import Model
from onnx_doctor.storage.data_files import detach, referenced_files
from onnx_doctor.storage.reader import read_model
from onnx_doctor.storage.writer import Progress, write_model
from onnx_doctor.text.wording import counted, printable, quote

_MOST_SHOWN = 5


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
    default = lint(context_of(model), default_providers(), _may_be_an_error)
    return errors_among([*default, *(finding for finding in found if not finding.original)])


def _may_be_an_error(rule: Rule) -> bool:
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
    guarded.notes += tuple(f"Not everything was fixed: {reason}" for reason in reasons[:_MOST_SHOWN])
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


class Rewrite:
    """Edit `sources` in place, until the first one's proto is the result, and then `write`.

    Raises `EditError` for a result that has an error of its own making, and then nothing is written.
    """

    def __init__(self, output: Path, *sources: Model) -> None:
        # The index lists every tensor but those of side graphs. Looking at it spares a walk over the proto.
        with_files = [each for each in sources if side_graphs(each) or any(t.external for t in each.tensors)]
        for source in with_files:
            _require_data(source, output)
        self._output = output
        # Two models may give their data files one name, so a merged model gets a file of its own.
        self.sources = [detach(each) if sources[1:] and each in with_files else each for each in sources]
        # A model that came from no file holds its weights, and a copy would double them.
        self._originals = [(each, each.proto.SerializeToString()) for each in self.sources if each.snapshot]
        self._known = [error for each in self.sources if not each.snapshot for error in errors_of(each)]
        self._nodes = sum(len(source.nodes) for source in self.sources)
        self.result: Context | None = None
        """What was written, with its analysis."""
        self.inherited_errors = 0
        self.announced: Collection[str] = ()
        """The rules whose errors the command has told the user to expect."""

    def write(self, progress: Progress | None = None) -> list[Path]:
        """Returns the files written, the model last."""
        first = self.sources[0]
        payloads = {key: payload for source in self.sources for key, payload in source.payloads.items()}
        result = index_model(first.proto, payloads=payloads, snapshot=first.snapshot)
        self.result = Context(result)
        found = errors_among(lint(self.result, default_providers(), _may_be_an_error))
        errors = [error for error in found if error.rule.name not in self.announced]
        before = self._errors_before({error.rule.code for error in errors})
        if added := new_errors(before, errors, dropped_nodes=len(result.nodes) < self._nodes):
            lines = [f"The result would have {counted(len(added), 'new error')}:"]
            raise EditError("\n".join(lines + [f"  {error}" for error in added[:_MOST_SHOWN]]))
        self.inherited_errors = len(errors)
        return write_model(result, self._output, spill=True, progress=progress)

    def _errors_before(self, codes: Collection[str]) -> list[Anchored]:
        """Most results have no error, so the sources are checked only now, as copies from before the edit."""
        errors = list(self._known)
        for source, serialized in self._originals if codes else ():
            proto = ModelProto.FromString(serialized)
            copy = index_model(
                proto, payloads=source.payloads, snapshot=source.snapshot, folder=source.folder
            )
            found = errors_among(lint(Context(copy), default_providers(), lambda rule: rule.code in codes))
            edited = dict(zip(map(id, anchors_in(copy)), anchors_in(source), strict=True)) if found else {}
            errors += [
                Anchored(rule, location, message, edited.get(id(anchor), anchor), operator)
                for rule, location, message, anchor, operator in found
            ]
        return errors


def _require_data(model: Model, output: Path) -> None:
    name = printable(str(model.snapshot.path)) if model.snapshot else "the model"
    files = referenced_files(model)
    for tensor in model.tensors:
        if tensor.external and tensor.external.location not in files:
            raise EditError(
                f"The external data file {quote(tensor.external.location)} of {name} cannot be read, "
                "so it cannot be carried along. `onnx-doctor check` says why."
            )
    if realpath(output) in {str(file.path) for file in files.values()}:
        raise EditError(f"{printable(str(output))} is a data file of {name}. Write to another file.")
