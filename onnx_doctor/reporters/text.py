"""Findings for a person to read."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby

from click import style

from onnx_doctor.checking.report import FileReport
from onnx_doctor.lint.diagnostic import Diagnostic
from onnx_doctor.lint.rule import SEVERITIES
from onnx_doctor.text.shortening import shorten, shorten_location
from onnx_doctor.text.wording import counted, listing, printable

MOST_PER_RULE = {"error": 5, "warning": 5, "info": 1}
_MOST_LEFTOVER_RULES = 4
COLORS = {"error": "red", "warning": "yellow", "info": "blue"}


@lru_cache(maxsize=1024)
def _styled(text: str, color: str | None = None, *, bold: bool | None = None) -> str:
    """For the few texts that stand in every finding."""
    return style(printable(text), fg=color, bold=bold)


def render(diagnostics: Sequence[Diagnostic], *, verbose: bool = False) -> str:
    """In colour, which the caller strips where there is no terminal. Each finding ends with a blank line."""
    files = (list(group) for _, group in groupby(diagnostics, lambda each: each.file))
    return "".join(f"{block}\n\n" for file in files for block in _blocks(file, verbose))


def _blocks(diagnostics: list[Diagnostic], verbose: bool) -> Iterator[str]:
    by_rule: dict[str, list[Diagnostic]] = {}
    for diagnostic in [] if verbose else diagnostics:
        by_rule.setdefault(diagnostic.rule.code, []).append(diagnostic)
    folded = [(rest, len(group)) for group in by_rule.values() if (rest := _folded(group))]
    hidden = {id(each) for rest, _ in folded for each in rest}
    yield from (_finding(each, verbose) for each in diagnostics if id(each) not in hidden)
    for rest, total in folded:
        count = f"and {len(rest):,} more of {printable(rest[0].rule.name)}, {total:,} in all"
        yield f"{_file(rest[0])}: {_code(rest[0])} ... {count}. --verbose shows them."


def _folded(group: list[Diagnostic]) -> list[Diagnostic]:
    """Where a rule's findings differ in severity, the gravest are never the ones folded away."""
    ranked = sorted(group, key=lambda each: SEVERITIES.index(each.severity))
    return [each for shown, each in enumerate(ranked) if shown >= MOST_PER_RULE[each.severity]]


def _file(diagnostic: Diagnostic) -> str:
    return _styled(diagnostic.file, bold=True)


def _code(diagnostic: Diagnostic) -> str:
    return _styled(diagnostic.rule.code, COLORS[diagnostic.severity], bold=True)


def _finding(diagnostic: Diagnostic, verbose: bool) -> str:
    location, message, suggestion = diagnostic.location, diagnostic.message, diagnostic.suggestion
    if not verbose:
        location, message = shorten_location(location), diagnostic.brief
        suggestion = suggestion and shorten(suggestion)
    tag = _styled(diagnostic.tag, COLORS[diagnostic.severity])
    text = f"{_file(diagnostic)}:{printable(location)}: {_code(diagnostic)} {printable(message)} {tag}"
    if suggestion:
        text += f"\n  {_styled('suggestion:', 'green')} {printable(suggestion)}"
    if diagnostic.source:
        text += f"\n  {_styled('source:', 'cyan')} {printable(str(diagnostic.source))}"
    return text


def summary(diagnostics: Sequence[Diagnostic]) -> str:
    counts = Counter(diagnostic.severity for diagnostic in diagnostics)
    parts = [counted(counts[severity], severity) for severity in SEVERITIES if counts[severity]]
    return f"Found {', '.join(parts)}." if parts else "All checks passed."


def leftovers(diagnostics: Sequence[Diagnostic]) -> str:
    """One line, however many findings and files there are."""
    rules = listing(dict.fromkeys(each.rule.name for each in diagnostics), most=_MOST_LEFTOVER_RULES)
    count, fixes = len(diagnostics), [each.fix for each in diagnostics if each.fix]
    them, flags = "it" if count == 1 else "them", "--fix --unsafe-fixes" if "unsafe" in fixes else "--fix"
    removal = f", and {flags} removes {them if len(fixes) == count else len(fixes)}" if fixes else ""
    return f"{counted(count, 'leftover')}: {rules}. --verbose shows {them}{removal}."


def fixability(diagnostics: Sequence[Diagnostic]) -> str:
    """How many findings have a fix; nothing if none has."""
    counts = Counter(diagnostic.fix for diagnostic in diagnostics)
    if counts["safe"]:
        more = f", and {counts['unsafe']:,} more with --unsafe-fixes" if counts["unsafe"] else ""
        return f"{counted(counts['safe'], 'finding')} fixable with --fix{more}."
    return (
        f"{counted(counts['unsafe'], 'finding')} fixable with --fix --unsafe-fixes."
        if counts["unsafe"]
        else ""
    )


def fixes(report: FileReport, verb: str = "Fixed") -> str:
    """What was repaired in one file, by rule."""
    lines = [f"{verb} {counted(len(report.fixed), 'finding')} in {printable(report.file)}:"]
    for rule, count in Counter(report.fixed).items():
        lines.append(f"  {count:,} x {printable(rule.code)} ({printable(rule.name)})")
    return "\n".join(lines)


def properties(report: FileReport) -> str:
    """What a run of one file has tested."""
    return "\n  ".join(map(printable, (f"Ran {report.file}:", *report.properties)))
