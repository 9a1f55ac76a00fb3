"""Writing a model that a command made from others, only if it is as good as they were."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import cached_property
from os.path import realpath
from pathlib import Path

from onnx import ModelProto

from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.checking.repair import MOST_SHOWN, errors_of, may_be_an_error
from onnx_doctor.diagnostics_providers import default_providers
from onnx_doctor.editing.errors import EditError
from onnx_doctor.editing.shapes.reconciling.hazards import Hazards, hazards_of, reconcile
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.engine import lint
from onnx_doctor.lint.new_errors import Anchored, anchors_in, errors_among, new_errors
from onnx_doctor.model.build import index_model, side_graphs
from onnx_doctor.model.index import Model
from onnx_doctor.storage.data_files import detach, referenced_files
from onnx_doctor.storage.writer import Progress, write_model
from onnx_doctor.targets.names import TARGETS
from onnx_doctor.targets.onnxruntime.graphs import is_malformed
from onnx_doctor.targets.target import Target
from onnx_doctor.text.wording import counted, printable, quote


class Rewrite:
    """Edit `sources` in place, until the first one's proto is the result, and then `write`.

    Raises `EditError`, and writes nothing, for a result that has an error of its own making, that may compute
    something else, or that one of `targets` refuses although it takes the sources.
    """

    def __init__(self, output: Path, *sources: Model, targets: Sequence[Target] | None = None) -> None:
        # The index lists every tensor but those of side graphs. Looking at it spares a walk over the proto.
        with_files = [each for each in sources if side_graphs(each) or any(t.external for t in each.tensors)]
        for source in with_files:
            _require_data(source, output)
        self._output = output
        self._targets = targets or [TARGETS["onnxruntime"]]
        # Two models may give their data files one name, so a merged model gets a file of its own.
        self.sources = [detach(each) if sources[1:] and each in with_files else each for each in sources]
        self._originals = [
            _Stored(each) if each.snapshot else _Examined(each, self._targets) for each in self.sources
        ]
        self._nodes = sum(len(source.nodes) for source in self.sources)
        self.keeps_graph = False
        """Whether only names and storage change, which no runtime's inference goes by."""
        self.announced: Collection[str] = ()
        """The rules whose errors the command has told the user to expect."""
        self.notes: list[str] = []
        """What `write` had to change, a sentence each."""
        self.inherited_errors = 0

    def write(self, progress: Progress | None = None) -> list[Path]:
        """Returns the files written, the model last."""
        first = self.sources[0]
        payloads = {key: payload for source in self.sources for key, payload in source.payloads.items()}
        model = index_model(first.proto, payloads=payloads, snapshot=first.snapshot)
        if not self.keeps_graph:
            model, self.notes = reconcile(model, lambda: [each.hazards() for each in self._originals])
        result = Context(model)
        self._require_no_new_errors(result)
        for target in self._targets:
            self._require_taken(result, target)
        return write_model(model, self._output, spill=True, progress=progress)

    def _require_no_new_errors(self, result: Context) -> None:
        found = errors_among(lint(result, default_providers(), may_be_an_error))
        errors = [error for error in found if error.rule.name not in self.announced]
        codes = {error.rule.code for error in errors}
        before = [error for each in self._originals for error in each.errors(codes)] if codes else []
        if added := new_errors(before, errors, dropped_nodes=len(result.model.nodes) < self._nodes):
            lines = [f"The result would have {counted(len(added), 'new error')}:"]
            raise EditError("\n".join(lines + [f"  {error}" for error in added[:MOST_SHOWN]]))
        self.inherited_errors = len(errors)

    def _require_taken(self, result: Context, target: Target) -> None:
        objection = _objection(result.analysis, target)
        if objection and all(each.is_taken_by(target) for each in self._originals):
            originals = "both originals" if self._originals[1:] else "the original"
            raise EditError(
                f"{target} takes {originals}, but would not take the result: {printable(objection)}\n"
                "If the result is for another runtime, `edit` and `merge` take its name with --target."
            )


class _Stored:
    """A source as it was before the edit. Most results are flawless, so it is looked at only on demand."""

    def __init__(self, source: Model) -> None:
        self._source, self._serialized = source, source.proto.SerializeToString()

    @cached_property
    def _copy(self) -> Context:
        source, proto = self._source, ModelProto.FromString(self._serialized)
        return Context(
            index_model(proto, payloads=source.payloads, snapshot=source.snapshot, folder=source.folder)
        )

    def errors(self, codes: Collection[str]) -> list[Anchored]:
        found = errors_among(lint(self._copy, default_providers(), lambda rule: rule.code in codes))
        anchors = zip(map(id, anchors_in(self._copy.model)), anchors_in(self._source), strict=True)
        edited = dict(anchors) if found else {}
        return [error._replace(anchor=edited.get(id(error.anchor), error.anchor)) for error in found]

    def hazards(self) -> Hazards:
        return hazards_of(self._copy.model)

    def is_taken_by(self, target: Target) -> bool:
        return _is_taken(self._copy.analysis, target)


class _Examined:
    """A source that came from no file. It holds its weights, and a copy would double them."""

    def __init__(self, source: Model, targets: Sequence[Target]) -> None:
        context = Context(source)
        self._errors = errors_of(source, context_of=lambda _: context)
        self._hazards = hazards_of(source)
        self._takers = [target for target in targets if _is_taken(context.analysis, target)]

    def errors(self, codes: Collection[str]) -> list[Anchored]:
        return self._errors

    def hazards(self) -> Hazards:
        return self._hazards

    def is_taken_by(self, target: Target) -> bool:
        return target in self._takers


def _objection(analysis: Analysis, target: Target) -> str | None:
    fatal = (each for each in target.refusals(analysis) if each.is_fatal)
    return next((each.said_of(target).sentence for each in fatal), None)


def _is_taken(analysis: Analysis, target: Target) -> bool:
    return not (_objection(analysis, target) or is_malformed(analysis))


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
