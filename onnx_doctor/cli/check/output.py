"""Where the outcome of `check` goes. Stdout holds one format and nothing else; remarks go to stderr."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import click

from onnx_doctor import __version__
from onnx_doctor.checking.report import FileReport
from onnx_doctor.cli.options import Failure
from onnx_doctor.lint.diagnostic import Diagnostic
from onnx_doctor.model.errors import UnwritableModelError
from onnx_doctor.reporters import github, json, statistics, text
from onnx_doctor.text.wording import counted, printable

FORMATS = ("text", "json", "github", "sarif")


class Output(NamedTuple):
    output_format: str
    output_file: Path | None
    statistics: bool
    verbose: bool
    quiet: bool

    @property
    def _folds_leftovers(self) -> bool:
        return self.output_format == "text" and not self.verbose and not self.statistics

    def collect(self, reports: Iterator[FileReport], count: int) -> list[FileReport]:
        """With a progress bar on a terminal, which is wiped afterwards."""
        if self.quiet or count < 2 or not sys.stderr.isatty():
            return list(reports)
        bar = click.progressbar(reports, count, label="Checking", show_pos=True, file=sys.stderr)
        try:
            with bar:
                return list(bar)
        finally:
            click.echo("\x1b[1A\x1b[2K", err=True, nl=False, color=True)

    def remark(self, remark: str, *, always: bool = False) -> None:
        if remark and (always or not self.quiet):
            lines = remark.split("\n")
            click.echo(
                "\n".join(map(github.inert, lines) if self.output_format == "github" else lines), err=True
            )

    def findings(
        self, reports: Sequence[FileReport], preface: Sequence[str], problems: Sequence[str]
    ) -> None:
        """`preface` says what was checked against, and `problems` which plugins are missing."""
        diagnostics = [each for report in reports for each in report.diagnostics]
        aside = [each for each in diagnostics if each.is_aside and self._folds_leftovers]
        diagnostics = [each for each in diagnostics if not (aside and each.is_aside)]
        opening = ["\n".join(preface)] if preface else []
        opening += [text.fixes(report) for report in reports if report.fixed]
        opening += [text.properties(report) for report in reports if report.properties and self.verbose]
        summary = text.summary(diagnostics)
        if not diagnostics and (problems or any(report.failure for report in reports)):
            summary = "Found nothing, but the run was incomplete."
        known = sum(report.baselined for report in reports)
        if known:
            summary += f" {counted(known, 'finding')} {'is' if known == 1 else 'are'} in the baseline."
        failing = [report for report in reports if report.fails]
        if failing and all(report.is_tolerated for report in failing):
            summary += " ONNX Runtime tolerates every error: this check would pass with --target onnxruntime."
        if aside:
            summary += f"\n{text.leftovers(aside)}"
        body = self._body(diagnostics, problems)
        if self.output_format == "text" and not self.quiet:
            self._write("".join(f"{block}\n\n" for block in opening) + f"{body}{summary}\n")
        else:
            self.remark("\n".join(opening))
            self._write(body)
        if self.statistics and self.output_format not in ("text", "json"):
            self.remark(statistics.render(diagnostics).rstrip("\n"), always=True)
        if self.output_format == "github":
            self._summarize_step(diagnostics, summary)
        if self.output_format == "github" or self.output_file or (known and self.output_format != "text"):
            self.remark(summary)
        if self.output_format == "text":
            self.remark(text.fixability(diagnostics))
        self._obstacles(reports)

    def diffs(self, reports: Sequence[FileReport]) -> None:
        self._write("".join(_colored_diff(report.diff) for report in reports))
        diagnostics = [each for report in reports for each in report.diagnostics]
        self.remark(text.render(diagnostics).rstrip("\n"), always=True)
        if fixes := [text.fixes(report, "Would fix") for report in reports if report.fixed]:
            self.remark("\n".join(fixes))
        elif not diagnostics and not any(report.failure for report in reports):
            self.remark("--fix would change nothing.")
        self._obstacles(reports)

    def _obstacles(self, reports: Sequence[FileReport]) -> None:
        for report in reports:
            for note in report.notes:
                self.remark(printable(f"warning: {report.file}: {note}"), always=True)
            if report.failure:
                self.remark(printable(f"error: {report.file}: {report.failure}"), always=True)

    def _body(self, diagnostics: Sequence[Diagnostic], problems: Sequence[str]) -> str:
        if self.output_format == "sarif":
            from onnx_doctor.reporters import sarif

            if overflow := sarif.overflow(diagnostics):
                self.remark(f"warning: {overflow}", always=True)
            return sarif.render(diagnostics, __version__, problems)
        if self.output_format == "github":
            return github.render(diagnostics)
        if self.output_format == "json":
            return (statistics.render_json if self.statistics else json.render)(diagnostics)
        return (
            statistics.render(diagnostics)
            if self.statistics
            else text.render(diagnostics, verbose=self.verbose)
        )

    def _write(self, content: str) -> None:
        if self.output_file is None:
            click.echo(content, nl=False)
            return
        from onnx_doctor.storage.atomic import write_file

        try:
            write_file(self.output_file, click.unstyle(content).encode("utf-8", "backslashreplace"))
        except UnwritableModelError as error:
            raise Failure(printable(str(error))) from error

    def _summarize_step(self, diagnostics: Sequence[Diagnostic], summary: str) -> None:
        from onnx_doctor.reporters import step_summary

        try:
            if path := os.environ.get("GITHUB_STEP_SUMMARY"):
                step_summary.append(Path(path), diagnostics, summary)
        except OSError as error:
            self.remark(f"warning: $GITHUB_STEP_SUMMARY cannot be written: {error.strerror}.", always=True)


_DIFF_COLORS = {"+": "green", "-": "red", "@": "cyan"}


def _colored_diff(diff: str) -> str:
    lines = diff.split("\n")
    return "\n".join(
        click.style(line, fg=_DIFF_COLORS[line[0]]) if line[:1] in _DIFF_COLORS else line for line in lines
    )
