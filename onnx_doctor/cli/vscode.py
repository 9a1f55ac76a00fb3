"""`onnx-doctor vscode`."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from onnx_doctor import __version__
from onnx_doctor.cli.options import Failure
from onnx_doctor.cli.overwriting import write_whole
from onnx_doctor.text.wording import printable


@click.command("vscode")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.vsix",
    help="Write the extension's package here.",
)
@click.option("--install", is_flag=True, help="Hand the package to `code --install-extension`.")
def command(output: Path | None, install: bool) -> None:
    """Write or install the extension that opens models in VS Code."""
    from onnx_doctor.viewer.vsix import extension_package

    if not (output or install):
        raise click.UsageError("Give --install, or -o FILE.vsix.")
    if output and output.suffix != ".vsix":
        raise click.UsageError(printable(f"VS Code needs a name that ends in .vsix, unlike {output}."))
    with TemporaryDirectory(prefix="onnx-doctor-") as folder:
        path = output or Path(folder, "onnx-doctor.vsix")
        write_whole(path, extension_package(__version__))
        if install:
            _install(path)


def _install(package: Path) -> None:
    if not (code := shutil.which("code")):
        raise Failure(
            "VS Code's `code` command is not on PATH. "
            'Write the package with -o FILE.vsix, and choose "Extensions: Install from VSIX" in VS Code.'
        )
    if status := subprocess.call([code, "--install-extension", package.absolute(), "--force"]):
        raise Failure(f"`code --install-extension` ended with status {status}.")
