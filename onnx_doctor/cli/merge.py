"""`onnx-doctor merge`."""

from __future__ import annotations

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from onnx_doctor import __version__
from onnx_doctor.cli.composing import output_option, refusals, runtime_option, save
from onnx_doctor.cli.lists import split_names, taking_lists
from onnx_doctor.cli.options import load
from onnx_doctor.text.wording import printable, quote

if TYPE_CHECKING:
    from onnx_doctor.model.index import Model


def _utf8(ctx: click.Context, param: click.Parameter, text: str | None) -> str | None:
    if text and any("\udc80" <= character <= "\udcff" for character in text):
        raise click.BadParameter("It is not UTF-8.")
    return text


@click.command("merge", cls=taking_lists("--io-map", "--inputs", "--outputs", "--share-input", paths=2))
@click.argument("first", metavar="A", type=click.Path(path_type=Path))
@click.argument("second", metavar="B", type=click.Path(path_type=Path))
@output_option
@click.option(
    "--io-map", multiple=True, metavar="OUT_NAME=IN_NAME...", help="Feed outputs of A to inputs of B."
)
@click.option("--share-input", multiple=True, metavar="NAME...", help="Feed this one input to both models.")
@click.option("--inputs", multiple=True, metavar="NAME...", help="Keep only these inputs.")
@click.option(
    "--outputs", multiple=True, metavar="NAME...", help="Keep only these outputs, and what they need."
)
@click.option("--prefix1", callback=_utf8, help="Put this in front of A's names.")
@click.option("--prefix2", callback=_utf8, help="Put this in front of B's names.")
@click.option("--upgrade", is_flag=True, help="Lift the older model's opsets and IR version to the other's.")
@click.option("--name", callback=_utf8, help="The name of the graph.")
@click.option("--doc-string", callback=_utf8, help="The description of the graph.")
@click.option("--producer-name", callback=_utf8, default="onnx-doctor", show_default=True)
@click.option("--producer-version", callback=_utf8, default=__version__, show_default=True)
@click.option("--domain", callback=_utf8, default="", help="The model's namespace, such as com.example.")
@click.option(
    "--model-version", type=click.IntRange(0, 2**63 - 1), metavar="N", default=1, help="[default: 1]"
)
@runtime_option
def command(first: Path, second: Path, output: Path, **flags: Any) -> None:
    """Join two models into one, in which outputs of A feed inputs of B.

    Without --io-map, equal names are joined, or else the only output to the only input.
    """
    from onnx_doctor.checking.rewrite import Rewrite
    from onnx_doctor.editing.composing.appending import stamp
    from onnx_doctor.editing.composing.merging import Request, merge
    from onnx_doctor.editing.composing.ports import guess_io_map
    from onnx_doctor.editing.composing.versions import align

    with refusals(), _without_collections():
        rewrite = Rewrite(output, load(first), load(second), targets=flags["targets"])
        a, b = rewrite.sources
        prefixes = flags["prefix1"] or "", flags["prefix2"] or ""
        ports = {
            spelling
            for model, prefix in zip((a, b), prefixes, strict=True)
            for port in (*model.graph.inputs, *model.graph.outputs)
            for spelling in (port.name, prefix + port.name)
        }
        shared, inputs, outputs = (
            split_names(flags[key], ports) for key in ("share_input", "inputs", "outputs")
        )
        io_map = _pairs(flags["io_map"], a, b) or guess_io_map(a, b, shared)
        notes = [f"Joined {quote(source)} -> {quote(target)}." for source, target in io_map]
        notes += [f"Input {quote(name)} feeds both models." for name in shared]
        if flags["upgrade"]:
            a, b, lifted = align(a, b)
            notes += lifted
        named = flags["name"], flags["doc_string"]
        notes += merge(a, b, Request(io_map, inputs, outputs, *prefixes, *named, shared, rename_clashes=True))
        stamp(
            a.proto, *(flags[key] for key in ("producer_name", "producer_version", "domain", "model_version"))
        )
        save(rewrite, notes)


@contextmanager
def _without_collections() -> Iterator[None]:
    """All three indexes are needed until the end, so looking through them for garbage only takes time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # with the next line, this counts them as old, so that no collection follows at once
        gc.unfreeze()
        if was_enabled:
            gc.enable()


def _pairs(given: Sequence[str], first: Model, second: Model) -> list[tuple[str, str]]:
    """A name may hold `=` or a comma, so a reading in which both names exist comes first."""
    outputs, inputs = ({port.name for port in ports} for ports in (first.graph.outputs, second.graph.inputs))
    pairs = []
    for text in given:
        readings = [(text[:at], text[at + 1 :]) for at, character in enumerate(text) if character == "="]
        if real := [
            (source, target) for source, target in readings if source in outputs and target in inputs
        ]:
            pairs.append(real[0])
        elif len(readings) > 1 and "," in text:
            pairs += _pairs(text.split(","), first, second)
        elif readings:
            pairs.append(readings[0])
        else:
            raise click.UsageError(f"--io-map takes OUT_NAME=IN_NAME, not '{printable(text)}'.")
    return pairs
