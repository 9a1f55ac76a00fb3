"""Running ONNX Runtime's profiler, and reading the time of each kernel from it."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from onnx_doctor.model.index import Graph, Node
from onnx_doctor.running.child import OPTIMIZED
from onnx_doctor.running.errors import RunError
from onnx_doctor.running.profiling.attribution import Origin, Tags, origins
from onnx_doctor.running.runner import Runner
from onnx_doctor.running.runtimes import USUAL
from onnx_doctor.running.timing import Entrant, unaltered
from onnx_doctor.storage.reader import read_model

_SECONDS = 1.0
_MOST_RUNS = 9
"""An event takes about a kilobyte, and a run has one for each kernel in each trip of a loop."""
_KERNEL_SUFFIX = "_kernel_time"


class Kernel(NamedTuple):
    """A node as the runtime runs it."""

    op_type: str
    provider: str
    seconds: float
    """In one run of the model, without the kernels of its subgraphs."""
    calls: int
    """In one run of the model."""
    operand_type: str
    """Of its first operand, as the runtime spells it: `float`, `uint8`."""
    nodes: tuple[Node, ...]
    is_added: bool
    """See `Origin` for these two."""


class Trace(NamedTuple):
    kernels: list[Kernel]
    """The slowest first."""
    threads: int


class _Call(NamedTuple):
    event: Mapping[str, Any]
    inner: list["_Call"]

    @property
    def name(self) -> str:
        return str(self.event["name"]).removesuffix(_KERNEL_SUFFIX)


def trace(runner: Runner, entrant: Entrant, threads: int) -> Trace:
    analysis, runtime, feed = entrant
    if runtime.package != USUAL.package:
        raise RunError("Only ONNX Runtime's profile can be read.")
    tags = Tags(analysis.model)
    program = unaltered(analysis).whole(runtime, feed, tags.proto)
    with TemporaryDirectory(prefix="onnx-doctor-") as folder:
        program = replace(program, threads=threads, spins=True, trace=folder)
        try:
            runner.run([program], feed, ())
            runner.durations(program, feed, min(_SECONDS, runner.limits.seconds / 2), _MOST_RUNS)
            runner.drop([program])
        finally:
            runner.stop()  # Windows deletes no file that is open
        events = json.loads(next(Path(folder).glob("events*")).read_text("utf-8", "replace"))
        optimized = read_model(path) if (path := Path(folder, OPTIMIZED)).exists() else None
    runs = [call for call in _nested(events) if call.name == "model_run"]
    if not runs:
        raise RunError("One run has more steps than ONNX Runtime's profiler records. Try smaller inputs.")
    graphs, found = ([optimized.graph], origins(optimized, tags)) if optimized else ([], {})
    kernels = _kernels(runs[1:] or runs, graphs, found, tags)  # the first is the warm-up
    return Trace(sorted(kernels, key=lambda kernel: -kernel.seconds), _threads(events))


def _nested(events: Iterable[Mapping[str, Any]]) -> list[_Call]:
    """A run holds a pass over a graph, which holds kernels, which hold passes over their subgraphs.

    An event is written when it ends, so after those inside it. Two may start in the same microsecond.
    """
    waiting: list[_Call] = []
    for event in events:
        if event["cat"] == "Session" or event["name"].endswith(_KERNEL_SUFFIX):
            start, first = event["ts"] + (event["cat"] == "Node"), len(waiting)
            while first and waiting[first - 1].event["ts"] >= start:
                first -= 1
            waiting[first:] = [_Call(event, waiting[first:])]
    return waiting


def _kernel_calls(owner: _Call, graphs: Sequence[Graph]) -> Iterator[tuple[_Call, Node | None]]:
    """At any depth, each with its node in the optimized model."""
    by_name = list(map(_by_name, graphs))
    for one_pass in owner.inner:
        calls = [call for call in one_pass.inner if call.event["cat"] == "Node"]
        # The names that the runtime makes up can be the same in both branches of an If.
        nodes = max(by_name, key=lambda names: sum(call.name in names for call in calls), default={})
        unnamed: Counter[str] = Counter()
        for call in calls:
            if (node := nodes.get(call.name)) is None:
                unnamed[op_type := call.event["args"]["op_name"]] += 1
                node = nodes.get((op_type, unnamed[op_type]))
            yield call, node
            if call.inner:
                yield from _kernel_calls(call, node.subgraphs if node else ())


def _by_name(graph: Graph) -> dict[str | tuple[str, int], Node]:
    """The steps of an expanded operator have no names. They are saved in the order in which they run."""
    nodes: dict[str | tuple[str, int], Node] = {}
    unnamed: Counter[str] = Counter()
    for node in graph.nodes:
        unnamed[node.op_type] += not node.name
        nodes[node.name or (node.op_type, unnamed[node.op_type])] = node
    return nodes


def _kernels(
    runs: Sequence[_Call], graphs: Sequence[Graph], found: Mapping[Node, Origin], tags: Tags
) -> Iterator[Kernel]:
    details: dict[Node | str, Mapping[str, Any]] = {}
    calls: Counter[Node | str] = Counter()
    microseconds: list[Counter[Node | str]] = [Counter() for _ in runs]
    for run, spent in zip(runs, microseconds, strict=True):
        for call, node in _kernel_calls(run, graphs):
            details[key := node or call.name] = call.event["args"]
            spent[key] += max(0, call.event["dur"] - sum(each.event["dur"] for each in call.inner))
            calls[key] += 1
    for key, arguments in details.items():
        origin = found[key] if isinstance(key, Node) else Origin((node,) if (node := tags.node(key)) else ())
        yield Kernel(
            arguments["op_name"],
            arguments["provider"],
            median(spent[key] for spent in microseconds) / 1e6,
            round(calls[key] / len(runs)),
            next((dtype for operand in arguments.get("input_type_shape", ()) for dtype in operand), ""),
            *origin,
        )


def _threads(events: Iterable[Mapping[str, Any]]) -> int:
    pools = (event["args"].get("thread_scheduling_stats") for event in events if event["cat"] == "Node")
    return 1 + max((len(pool["sub_threads"]) for pool in pools if pool), default=0)
