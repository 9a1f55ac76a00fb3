"""The output formats of `diff`."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from click import style

from onnx_doctor.changes.change import KINDS, Change
from onnx_doctor.changes.listing import Comparison
from onnx_doctor.changes.summary import Summary
from onnx_doctor.reporters.github import annotated_path, annotation
from onnx_doctor.reporters.step_summary import cell
from onnx_doctor.text.escaping import well_formed
from onnx_doctor.text.shortening import elide, shorten, shorten_location
from onnx_doctor.text.wording import byte_size, counted, printable

MOST_PER_GROUP = 30
LONGEST_COMMENT = 60_000
"""GitHub takes 65,536 characters."""


class Compared(NamedTuple):
    file: str
    """The new model's."""
    title: str
    comparison: Comparison


class Report(NamedTuple):
    models: Sequence[Compared]
    weights: bool
    """Whether the values of weights were measured."""
    is_whole: bool = True
    """False if some model could not be compared."""

    @property
    def changes(self) -> list[Change]:
        return [change for each in self.models for change in each.comparison.changes]

    @property
    def verdict(self) -> str:
        changes = self.changes
        breaking = sum(change.breaking for change in changes)
        text = f"{counted(len(changes), 'change')}, {breaking or 'none'} breaking." if changes else ""
        if not self.is_whole:
            text += " Not every model could be compared."
        if not self.weights and any(change.is_measurable for change in changes):
            text += " --weights says how far the values have moved."
        return text.lstrip() or "No changes."


def as_json(report: Report, *, by_file: bool) -> str:
    """With `by_file`, the summary has an entry for each model, and each change names its own."""
    results = {well_formed(each.file): each.comparison.as_json() for each in report.models}
    joined = {
        "summary": {file: result["summary"] for file, result in results.items()},
        "changes": [{"file": file, **each} for file, result in results.items() for each in result["changes"]],
    }
    return json.dumps(joined if by_file else next(iter(results.values())), indent=2) + "\n"


def as_text(report: Report, *, verbose: bool) -> str:
    """With colour codes, which `click.echo` drops unless it writes to a terminal."""
    blocks = []
    for _, title, comparison in report.models:
        blocks.append("\n".join([style(printable(title), bold=True), *_text_summary(comparison)]))
        for heading, changes in _groups(comparison, verbose):
            color = "red" if changes[0].breaking else None
            blocks.append("\n".join([style(heading, fg=color, bold=True), *_text_group(changes, verbose)]))
            if not verbose and changes[0].kind == "precision" and (folded := _folded(comparison)):
                blocks[-1] += f"\n  {folded}. --verbose shows them."
    return "\n\n".join([*blocks, report.verdict]) + "\n"


def _text_summary(comparison: Comparison) -> Iterator[str]:
    rows = _summary_rows(comparison)
    name, old, new, _ = (max(map(len, column)) for column in zip(*rows, strict=True))
    for row in rows:
        yield f"  {row[0]:{name}}  {row[1]:>{old}}  {row[2]:>{new}}  {row[3]}".rstrip()
    if note := _assumptions(comparison):
        yield style(f"  {printable(note)}", dim=True)


def _text_group(changes: list[Change], verbose: bool) -> Iterator[str]:
    shown = changes if verbose else changes[:MOST_PER_GROUP]
    for scope, group in groupby(shown, lambda change: change.scope):
        if scope:
            yield style(f"  in {printable(scope if verbose else shorten_location(scope))}", fg="cyan")
        for change in group:
            location, message = change.location, change.message
            if not verbose:
                location, message = shorten_location(location), shorten(message, scope.rpartition(" ")[2])
            where = "" if location == "model" else style(f"  [{printable(location)}]", dim=True)
            yield f"{'    ' if scope else '  '}{printable(message)}{where}"
    if len(shown) < len(changes):
        yield f"  ... and {_rest(changes[len(shown) :])}. --verbose shows them."


def as_markdown(report: Report) -> str:
    """Short enough for a comment on a pull request."""
    lines = ["## Model changes", "", cell(report.verdict)]
    room = LONGEST_COMMENT
    breaking_first = sorted(
        report.models, key=lambda each: not any(one.breaking for one in each.comparison.changes)
    )
    for line in (line for each in breaking_first for line in _markdown_lines(each)):
        room -= len(line.encode()) + 1
        if room < 0:
            lines += ["", "The rest did not fit here. `--output-format json` has it all."]
            break
        lines.append(line)
    return "\n".join(lines) + "\n"


def _markdown_lines(compared: Compared) -> Iterator[str]:
    head, *rows = (f"| {' | '.join(row)} |" for row in _summary_rows(compared.comparison))
    yield from ("", f"### {cell(compared.title)}", "", head, "| --- | ---: | ---: | ---: |", *rows)
    if note := _assumptions(compared.comparison):
        yield from ("", cell(note))
    for heading, changes in _groups(compared.comparison):
        yield from ("", f"#### {heading}", "", "| Location | Change |", "| --- | --- |")
        for change in changes[:MOST_PER_GROUP]:
            yield f"| {cell(shorten_location(change.location))} | {cell(shorten(change.message))} |"
        if rest := changes[MOST_PER_GROUP:]:
            yield f"| | ... and {_rest(rest)} |"
        if changes[0].kind == "precision" and (folded := _folded(compared.comparison)):
            yield f"| | {folded} |"


def as_annotations(report: Report, fails: Callable[[Change], bool]) -> str:
    """What fails the run comes first, as errors. GitHub shows only ten of a level."""
    files = {each.file: annotated_path(each.file) for each in report.models}
    entries = [
        ("error" if fails(change) else "warning" if change.breaking else "info", files[each.file], change)
        for each in report.models
        for change in each.comparison.changes
        if not change.is_folded
    ]
    entries.sort(key=lambda entry: entry[2].rank)
    return "".join(
        annotation(
            level,
            file,
            f"{'Breaking change' if change.breaking else 'Change'} ({change.kind})",
            [f"{change.location}: {change.message}"],
        )
        for level, file, change in entries
    )


def _groups(comparison: Comparison, verbose: bool = False) -> Iterator[tuple[str, list[Change]]]:
    shown = [change for change in comparison.changes if verbose or not change.is_folded]
    for (is_harmless, kind), changes in groupby(shown, lambda change: change.rank):
        yield f"{KINDS[kind].title()}{'' if is_harmless else ' (breaking)'}", list(changes)


def _folded(comparison: Comparison) -> str:
    count = sum(change.is_folded for change in comparison.changes)
    return f"... and {counted(count, 'change')} that this explains" if count else ""


def _rest(changes: list[Change]) -> str:
    """Changes of structure are counted by their first words: `Added Cast`."""
    counts = Counter(" ".join(each.message.split()[:2]).strip(":,.") for each in changes if each.scope)
    parts = [f"{count:,} x {elide(words, 40)}" for words, count in counts.most_common(4)]
    details = f" ({', '.join(parts)}{', ...' * (len(counts) > 4)})" if parts else ""
    return f"{len(changes):,} more{printable(details)}"


def _summary_rows(comparison: Comparison) -> list[tuple[str, str, str, str]]:
    spelled: Callable[[int], str] = "{:,}".format
    figures = {"Nodes": spelled, "Parameters": spelled, "Size": byte_size, "FLOPs": spelled}
    rows = [("", "Old", "New", "Change")]
    for (name, spell), field in zip(figures.items(), Summary._fields, strict=False):
        old, new = (side and getattr(side, field) for side in comparison[:2])
        was, now = ("-" if number is None else spell(number) for number in (old, new))
        rows.append((name, was, now, _growth(old, new)))
    return rows


def _growth(old: int | None, new: int | None) -> str:
    if not old or new is None or old == new or new > old << 64:
        return ""
    share = (new - old) / old
    return f"{share:+.1%}" if abs(share) >= 0.001 else f"{new - old:+,}"


def _assumptions(comparison: Comparison) -> str:
    costed = [side for side in (comparison.old, comparison.new) if side and side.flops is not None]
    texts = [
        elide(", ".join(f"{name}={size}" for name, size in side.assumed_sizes.items()), 200)
        for side in costed
    ]
    if len({tuple(side.assumed_sizes.values()) for side in costed}) > 1:
        old, new = (text or "the fixed sizes" for text in texts)
        return f"FLOPs assume {old} for the old model, and {new} for the new."
    return f"FLOPs assume {texts[-1]}." if any(texts) else ""
