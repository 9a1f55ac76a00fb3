"""The output formats of `stats`."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Sequence

import click
from rich.cells import cell_len

from onnx_doctor.stats.report import Section, Statistics, sections
from onnx_doctor.text.escaping import markdown
from onnx_doctor.text.wording import printable

_STRAY_BYTE = re.compile(r"(\\\\|\\ud[89ab]..\\ud...)|\\udc(..)")
"""In JSON text, a lone surrogate; the first group steps over what only looks like one."""
_CSV_COLUMNS = ("name", "op_type", "location", "inputs", "input_shapes", "outputs", "output_shapes")


def as_text(statistics: Statistics) -> str:
    """With colour codes, which `click.echo` drops unless it writes to a terminal."""
    return "\n\n".join("\n".join(_text_lines(section)) for section in sections(statistics))


def _text_lines(section: Section) -> Iterator[str]:
    headings = [column.lstrip(">#") for column in section.columns]
    widths = [max(map(cell_len, cells)) for cells in zip(headings, *section.rows, strict=True)]

    def line(row: Sequence[str]) -> str:
        cells = []
        for cell, column, width in zip(row, section.columns, widths, strict=True):
            padding = " " * (width - cell_len(cell))
            shown = (
                click.style(cell, fg="cyan")
                if column.startswith("#") and cell and row is not headings
                else cell
            )
            cells.append(padding + shown if column.startswith(">") else shown + padding)
        return f"  {'  '.join(cells)}".rstrip()

    yield click.style(section.title, bold=True)
    if any(headings):
        yield click.style(line(headings), dim=True)
    yield from map(line, section.rows)
    if section.note:
        yield click.style(f"  {section.note}", fg="yellow")


def as_markdown(statistics: Statistics) -> str:
    blocks = []
    for section in sections(statistics):
        rows = [
            [column.lstrip(">#") for column in section.columns],
            ["---:" if column.startswith(">") else "---" for column in section.columns],
            *([markdown(cell) for cell in row] for row in section.rows),
        ]
        table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        blocks += [f"## {section.title}", table, markdown(section.note)]
    return "\n\n".join(filter(None, blocks))


def as_json(statistics: Statistics) -> str:
    """A line per key and per row of a list: short enough to read, and many times faster than indenting."""

    def spelled(value: object) -> str:
        if isinstance(value, list) and value:
            return "[\n    " + ",\n    ".join(map(json.dumps, value)) + "\n  ]"
        return json.dumps(value)

    text = ",\n".join(f'  "{key}": {spelled(value)}' for key, value in statistics.items())
    return "{\n" + _STRAY_BYTE.sub(lambda match: match[1] or rf"\\x{match[2]}", text) + "\n}"


def as_csv(statistics: Statistics) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow([*_CSV_COLUMNS, "estimated_flops"])
    for row in statistics["node_stats"]:
        cells = [row["name"], row["op_type"], row["location"]]
        for pairs in (row["inputs"], row["outputs"]):
            cells += [json.dumps([pair[part] for pair in pairs], ensure_ascii=False) for part in (0, 1)]
        writer.writerow([*map(_inert, cells), row["estimated_flops"]])
    return buffer.getvalue().removesuffix("\n")


def _inert(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    cell = printable(cell)
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


FORMATS: dict[str, Callable[[Statistics], str]] = {
    "text": as_text,
    "json": as_json,
    "markdown": as_markdown,
    "csv": as_csv,
}
