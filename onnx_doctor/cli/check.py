"""`onnx-doctor check`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import click

from onnx_doctor.analysis.bindings import BindingError, Bindings
from onnx_doctor.cli.model_options import binding_options
from onnx_doctor.lint.registry import RuleRegistry, builtin_rules
from onnx_doctor.lint.selection import Selection, Selectors, selector_problem
from onnx_doctor.model.errors import UnreadableModelError
from onnx_doctor.model.text import printable


def _selectors(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
    selectors = tuple(word for text in given for word in text.replace(",", " ").split())
    for selector in selectors:
        if problem := selector_problem(selector, RuleRegistry()):
            raise click.BadParameter(problem)
    return selectors


@click.command("check")
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False))
@click.option("--output-format", type=click.Choice(["text", "json"]), default="text")
@click.option("--select", multiple=True, callback=_selectors)
@click.option("--extend-select", multiple=True, callback=_selectors)
@click.option("--ignore", multiple=True, callback=_selectors)
@click.option("--weights", is_flag=True)
@click.option("--ort", is_flag=True)
@click.option("--ort-version")
@click.option("--ort-provider", default="CPUExecutionProvider")
@binding_options
def command(paths: tuple[Path, ...], **flags: Any) -> None:
    """Find what is wrong with models."""
    from onnx_doctor.diagnostics_providers import builtin_providers
    from onnx_doctor.lint.context import Options
    from onnx_doctor.lint.engine import lint
    from onnx_doctor.model.reader import read_model

    try:
        bindings = Bindings.parse(flags["dims"], flags["input_shapes"])
    except BindingError as error:
        raise click.UsageError(str(error)) from error
    selectors = Selectors(flags["select"] or None, flags["extend_select"], flags["ignore"])
    selection = Selection((selectors,), flags["ort"])
    keys = ("code", "severity", "message", "target_type", "location", "rule_name", "suggestion", "fixable")
    rows: list[dict[str, Any]] = []
    for path in (
        file for path in paths for file in (sorted(path.rglob("*.onnx")) if path.is_dir() else [path])
    ):
        found: list[tuple[object, ...]]
        try:
            model = read_model(path)
            options = Options(
                bindings.known_to(model), flags["weights"], flags["ort_version"], flags["ort_provider"]
            )
            found = [
                (
                    m.error_code,
                    m.severity,
                    m.message,
                    m.target_type,
                    m.location,
                    m.rule.name,
                    m.suggestion,
                    m.rule.fixable,
                )
                for m in lint(model, builtin_providers(), options, selection.enables)
                if m.rule
            ]
        except UnreadableModelError as error:
            rule = builtin_rules().get(error.cause)
            code, suggestion = (rule.code, rule.suggestion) if rule else ("FILE000", None)
            found = [(code, "error", error.message, "model", "model", error.cause, suggestion, False)]
        rows += [{"file": str(path), **dict(zip(keys, row, strict=True))} for row in found]
    if flags["output_format"] == "json":
        click.echo(json.dumps(rows, indent=2))
    else:
        for row in rows:
            click.echo(printable("{file}:{location}: {code} {message}".format(**row)))
        click.echo(f"Found {len(rows)}." if rows else "All checks passed.")
    raise SystemExit(int(any(row["severity"] == "error" for row in rows)))
