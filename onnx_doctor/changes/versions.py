"""The versions that two models declare, and the runtimes that take them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from onnx_doctor.changes.change import Change
from onnx_doctor.changes.matching import Matching
from onnx_doctor.checking.verdicts import verdicts
from onnx_doctor.lint.context import Context
from onnx_doctor.model.index import Function, Graph
from onnx_doctor.targets.onnxruntime.loading import oldest_release
from onnx_doctor.targets.target import Target
from onnx_doctor.text.wording import domain_name, quote


def version_changes(
    old: Context, new: Context, matching: Matching, targets: Sequence[Target]
) -> Iterator[Change]:
    """A target says which runtime the callers have. Without one, any release on record will do."""
    if (was := old.model.proto.ir_version) != (now := new.model.proto.ir_version):
        yield Change("version", "model", f"The IR version was {was}, and is now {now}.")
    main = set(_opset_changes(matching.old.graph, matching.new.graph))
    yield from (Change("version", "model", text) for text in sorted(main))
    for function in matching.new.functions:
        if isinstance(other := matching.graphs.get(function), Function):
            own = (text for text in _opset_changes(other, function) if text not in main)
            yield from (Change("version", function.location, text) for text in own)
    yield from _verdict_changes(old, new, targets) if targets else _release_changes(old, new)


def _opset_changes(old: Graph, new: Graph) -> Iterator[str]:
    for domain in old.opsets | new.opsets:
        was, now = (graph.opsets.get(domain, "not imported") for graph in (old, new))
        if was != now:
            yield f"The opset of {quote(domain_name(domain))} was {was}, and is now {now}."


def _release_changes(old: Context, new: Context) -> Iterator[Change]:
    was, now = (oldest_release(side.analysis) or "none" for side in (old, new))
    if was != now:
        text = f"The oldest known ONNX Runtime that loads it was {was}, and is now {now}."
        yield Change("version", "model", text, breaking=now == "none")


def _verdict_changes(old: Context, new: Context, targets: Sequence[Target]) -> Iterator[Change]:
    for was, now in zip(verdicts(old, targets), verdicts(new, targets), strict=True):
        if (was.outcome, len(was.on_cpu)) != (now.outcome, len(now.on_cpu)):
            before = was.outcome if was.reason else str(was)
            text = (
                f"On {now.target.label} it was '{before}', and is now '{now.outcome if now.reason else now}'."
            )
            yield Change("version", "model", f"{text} {now.reason or ''}".rstrip(), now.outcome == "refused")
