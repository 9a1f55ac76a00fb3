"""What `--profile` adds to a model's statistics, as plain data."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.analysis.cost.assumed_sizes import input_symbols
from onnx_doctor.analysis.cost.flops import Costs
from onnx_doctor.analysis.inference.result import Analysis, analyse
from onnx_doctor.model.index import Node
from onnx_doctor.model.source import module_of, source_of
from onnx_doctor.running.errors import ModelError, RunError
from onnx_doctor.running.inputs.files import read_samples
from onnx_doctor.running.inputs.generating import Generator
from onnx_doctor.running.inputs.samples import Sample
from onnx_doctor.running.limits import Limits
from onnx_doctor.running.profiling.kernels import Kernel, Trace, trace
from onnx_doctor.running.runner import Runner
from onnx_doctor.running.runtimes import USUAL, Runtime, runtime_named
from onnx_doctor.running.timing import Latency, latency, milliseconds
from onnx_doctor.stats.slowdowns import slowdowns
from onnx_doctor.text.escaping import well_formed


class Request(NamedTuple):
    inputs: Sequence[Path] = ()
    runtime: str | None = None
    threads: int = 0
    limits: Limits = Limits()


class Profile(NamedTuple):
    sample: Sample
    runtime: Runtime
    latency: Latency
    trace: Trace
    notes: list[str]


def profile_of(analysis: Analysis, request: Request) -> Profile:
    """Raises `InputError` and `RunError`."""
    sample, *unused = read_samples(request.inputs, analysis.model) or [_generated(analysis)]
    with Runner(request.limits) as runner:
        runtime = runtime_named(request.runtime, runner.providers) if request.runtime else USUAL
        if runtime.package == "onnx" and request.threads > 1:
            raise RunError(f"{runtime.label} has one thread.")
        entrant = (analysis, runtime, sample.feed)
        try:
            timed = latency(runner, entrant, request.threads)
        except ModelError as error:
            raise RunError(_failure(error, runtime.label, sample)) from None
        try:
            traced = trace(runner, entrant, request.threads)
            notes = slowdowns(traced.kernels, analysis, runtime)
        except RunError as error:
            traced, notes = Trace([], request.threads), [f"Where the time goes is not known. {error}"]
    notes += ["Only the first of the inputs was run."] * bool(unused)
    return Profile(sample, runtime, timed, traced, notes)


def measured(analysis: Analysis, request: Request) -> dict[str, Any]:
    sample, runtime, timed, traced, notes = profile_of(analysis, request)
    costs = _costs(analysis, sample)
    return {
        "runtime": runtime.label,
        "input": well_formed(sample.label),
        "threads": traced.threads or None,
        "latency_ms": milliseconds(timed.median),
        "latency_quartiles_ms": [milliseconds(each) for each in timed.quartiles],
        "runs": timed.runs,
        "load_ms": milliseconds(timed.load),
        "peak_memory_bytes": timed.peak_bytes,
        "kernels": [_kernel_row(kernel, costs) for kernel in traced.kernels],
        "notes": notes,
    }


def _generated(analysis: Analysis) -> Sample:
    """At the sizes that the costs are for, if the model takes them."""
    generator = Generator(analysis)
    sizes = {analysis.axes[name].label: size for name, size in input_symbols(analysis).items()}
    return generator.sample(sizes) or generator.samples()[0]


def _failure(error: ModelError, runtime: str, sample: Sample) -> str:
    if error.is_at_load:
        return f"{runtime} does not load the model: {error}\n`onnx-doctor check` says more."
    advice = "\nGive other sizes with --dim, or inputs with --inputs." * sample.is_generated
    return f"On {sample.label}, the model fails: {error}{advice}"


def _costs(analysis: Analysis, sample: Sample) -> Costs:
    shapes = {name: array.shape for name, array in sample.feed.items() if isinstance(array, np.ndarray)}
    return Costs(analyse(analysis.model, Bindings(input_shapes=shapes)))


def _kernel_row(kernel: Kernel, costs: Costs) -> dict[str, Any]:
    first = next(iter(kernel.nodes), None)
    source = first and source_of(first)
    return {
        "op_type": kernel.op_type,
        "ms": round(kernel.seconds * 1e3, 4),
        "nodes": [node.name or node.location for node in kernel.nodes],
        "added": kernel.is_added,
        "calls": kernel.calls,
        "provider": kernel.provider,
        "flops": _flops(kernel, costs),
        "module": (first and _module(first)) or None,
        "source": source and source.as_json(),
    }


def _flops(kernel: Kernel, costs: Costs) -> int | None:
    if kernel.is_added or any(node.subgraphs or node.function for node in kernel.nodes):
        return None
    parts = [costs.flops(node) for node in kernel.nodes]
    return None if None in parts or not parts else kernel.calls * sum(filter(None, parts))


def _module(node: Node) -> str:
    """Exporters that record no modules put their path into a node's name."""
    return module_of(node) or node.name.rpartition("/")[0]
