"""`onnx-doctor compare`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import click

from onnx_doctor.analysis.bindings import BindingError, Bindings
from onnx_doctor.cli.options import Failure, binding_options, load, review_format_option
from onnx_doctor.cli.running import limits_of, run_options, runtime_option
from onnx_doctor.cli.terminal import add_to_step_summary, color_option, stage_bar
from onnx_doctor.text.wording import printable

_FILE = click.Path(path_type=Path, readable=False)


@click.command("compare")
@click.argument("paths", metavar="REFERENCE MODEL", nargs=-1, type=_FILE)
@run_options
@binding_options
@click.option(
    "--min-snr",
    type=click.FloatRange(-200, 200),
    metavar="DB",
    help="The signal to noise that each output needs.  [default: 60; 35 with 16-bit floats; 20 if quantized]",
)
@runtime_option
@click.option("-o", "--output", metavar="CURED", type=_FILE, help="Write MODEL with the causes undone.")
@click.option("--save-inputs", metavar="FILE.npz", type=_FILE, help="If they differ, save the worst input.")
@review_format_option
@color_option
def command(paths: tuple[Path, ...], output_format: str, **flags: Any) -> None:
    """Run two models on the same inputs, and find where their results part.

    REFERENCE may be an .npz of expected outputs. With one model and --runtime, it compares two runtimes.
    The exit status is 0 if they agree, 1 if they differ, and 2 if it could not tell.
    """
    if len(paths) != 2 and not (len(paths) == 1 and flags["runtime"]):
        raise click.UsageError("Name two models, REFERENCE and MODEL, or one model and a --runtime.")
    from onnx_doctor.comparing import formats
    from onnx_doctor.comparing.comparison import Named, Request, compare
    from onnx_doctor.editing.errors import EditError
    from onnx_doctor.model.errors import UnwritableModelError
    from onnx_doctor.reporters import github
    from onnx_doctor.running.errors import RunError
    from onnx_doctor.running.inputs.files import read_arrays
    from onnx_doctor.running.inputs.samples import InputError

    *first, path = paths
    try:
        bindings = Bindings.parse(flags["dims"], flags["input_shapes"], flags["input_values"])
        fields = {name: flags[name] for name in ("inputs", "min_snr", "runtime", "output", "save_inputs")}
        request = Request(bindings=bindings, limits=limits_of(flags), **fields)
        read = read_arrays if first and first[0].suffix.lower() == ".npz" else load
        reference = Named(str(first[0]), read(first[0])) if first else None
        with stage_bar() as progress:
            report = compare(reference, Named(str(path), load(path)), request, progress)
    except BindingError as error:
        raise click.UsageError(str(error)) from error
    except (EditError, InputError, RunError, UnwritableModelError) as error:
        raise Failure("\n".join(github.inert(printable(line)) for line in str(error).split("\n"))) from error
    if output_format == "json":
        click.echo(json.dumps(report.as_json(), indent=2))
    elif output_format == "github":
        click.echo(formats.as_annotations(report, str(path)), nl=False)
        click.echo(formats.verdict(report), err=True)
        add_to_step_summary(formats.as_markdown(report))
    else:
        click.echo((formats.as_text if output_format == "text" else formats.as_markdown)(report), nl=False)
    if report.refusal:
        click.echo(github.inert(f"Error: {printable(report.refusal)}"), err=True)
    click.get_current_context().exit(int(not report.agree))
