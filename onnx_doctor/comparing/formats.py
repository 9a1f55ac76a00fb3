"""The output formats of `compare`."""

from collections.abc import Iterator

from click import style

from onnx_doctor.comparing.report import Output, Report, decibel_text
from onnx_doctor.reporters import github
from onnx_doctor.reporters.step_summary import cell
from onnx_doctor.running.measures import EQUAL, UNRELATED
from onnx_doctor.text.shortening import elide, shorten, shorten_location
from onnx_doctor.text.wording import byte_size, counted, listing, printable, quote

_MOST_OUTPUTS = 6
_MOST_INPUTS = 4
_LONGEST_INPUTS = 100
_MOST_EXCLUDED = 6
_LONGEST_NAME = 40


def verdict(report: Report) -> str:
    needed = f"{report.min_snr:g} dB" + (f", the default for {report.reason}" if report.reason else "")
    return f"They {'agree' if report.agree else 'differ'}. Each output has to reach {needed}."


def _inputs(report: Report) -> str:
    if not report.are_generated:
        return f"Ran on {listing(report.samples, most=_MOST_INPUTS)}."
    shown = "; ".join(report.samples)
    shown = shown if len(shown) <= _LONGEST_INPUTS else f"the first: {report.samples[0]}"
    advice = " Rounding depends on the data, so pass real --inputs." * bool(report.reason)
    return f"Ran on {counted(len(report.samples), 'generated input')}{f' ({shown})' * bool(shown)}.{advice}"


def _shown(report: Report) -> tuple[list[Output], str]:
    """The worst outputs, and a word on the others."""
    ranked = sorted(report.outputs, key=lambda each: (each.difference.passes, each.difference.level))
    if len(ranked) <= _MOST_OUTPUTS:
        return report.outputs, ""
    rest = ranked[_MOST_OUTPUTS - 1 :]
    failing = sum(not each.difference.passes for each in rest)
    others = f"{failing} of {len(rest):,} others differ." if failing else f"{len(rest):,} others agree."
    return ranked[: _MOST_OUTPUTS - 1], others


def _level(output: Output) -> str:
    level = output.difference.level
    return "equal" if level == EQUAL else "-" if level == UNRELATED else decibel_text(level)


def _remark(output: Output, report: Report) -> str:
    if output.difference.passes:
        return ""
    where = f" (at {output.sample})" * (len(report.samples) > 1)
    return (output.difference.flaw or "differs") + where


def _advice(report: Report) -> Iterator[str]:
    if report.latency and report.latency.is_measurable:
        yield f"{report.latency.verdict} That is on the first input."
    yield from report.notes
    if cure := report.cure:
        *data, path = cure.files
        size = byte_size(sum(each.stat().st_size for each in (path, *data)))
        reached = "Its outputs are equal" if cure.snr == EQUAL else f"It reaches {decibel_text(cure.snr)}"
        yield f"Wrote {path} ({size}), with {counted(cure.places, 'place')} from the reference. {reached}."
    elif report.exclude and not report.refusal:
        yield "With -o CURED, it writes the model with as few places from the reference as it takes."
    if report.exclude and report.is_narrowed:
        if len(report.exclude) <= _MOST_EXCLUDED:
            yield f"Or convert again, and exclude [{', '.join(map(quote, report.exclude))}]."
        else:
            yield f"Or convert again, and exclude {len(report.exclude):,} nodes: `exclude` in the JSON."


def as_text(report: Report) -> str:
    lines = [style(printable(report.title), bold=True), printable(_inputs(report)), ""]
    outputs, rest = _shown(report)
    names = [elide(printable(output.name), _LONGEST_NAME) for output in outputs]
    for name, output in zip(names, outputs, strict=True):
        level = style(_level(output).rjust(8), fg="green" if output.difference.passes else "red")
        lines.append(
            f"  {name.ljust(max(map(len, names)))}  {level}  {printable(_remark(output, report))}".rstrip()
        )
    lines += [f"  {rest}"] * bool(rest)
    for number, cause in enumerate(report.causes, 1):
        lines += ["", f"{number}. {style(printable(shorten_location(cause.location)), bold=True)}"]
        lines += [f"   {printable(shorten(text))}" for text in (cause.message, cause.gain) if text]
        lines += [f"   {style('source:', fg='cyan')} {printable(str(cause.source))}"] * bool(cause.source)
    return "\n".join([*lines, "", verdict(report), *map(printable, _advice(report))]) + "\n"


def as_markdown(report: Report) -> str:
    outputs, rest = _shown(report)
    lines = [f"### {cell(report.title)}", "", f"**{verdict(report)}** {cell(_inputs(report))}", ""]
    lines += ["| Output | Signal to noise | |", "| --- | ---: | --- |"]
    lines += [f"| {cell(each.name)} | {_level(each)} | {cell(_remark(each, report))} |" for each in outputs]
    lines += ["", rest] * bool(rest) + [""] * bool(report.causes)
    for number, cause in enumerate(report.causes, 1):
        source = f"<br>source: {cell(str(cause.source))}" if cause.source else ""
        lines.append(f"{number}. **{cell(cause.location)}**<br>{cell(cause.text)}{source}")
    return "\n".join([*lines, *(f"\n{cell(line)}" for line in _advice(report))]) + "\n"


def as_annotations(report: Report, file: str) -> str:
    file = github.annotated_path(file)
    failing = [each for each in _shown(report)[0] if not each.difference.passes]
    lines = [
        f"{quote(each.name)} {_remark(each, report)}: {_level(each)}".removesuffix(": -") for each in failing
    ]
    commands = [github.annotation("error", file, "compare", [verdict(report), *lines])] * bool(failing)
    for cause in report.causes:
        lines = [
            f"{cause.location}: {cause.message}",
            cause.gain,
            f"source: {cause.source}" * bool(cause.source),
        ]
        commands.append(github.annotation("error", file, "compare", lines))
    return "".join(commands)
