"""The statistics of a whole model."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from onnx_doctor.analysis.algebra.size_sets import Sizes
from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.analysis.cost.flops import Costs
from onnx_doctor.analysis.cost.memory import Memory
from onnx_doctor.analysis.cost.parameters import unpacked_surplus
from onnx_doctor.analysis.inference.result import Analysis, analyse
from onnx_doctor.analysis.sizes.contract import Contract
from onnx_doctor.analysis.value_facts import plain_shape
from onnx_doctor.model.dtypes import INTEGERS
from onnx_doctor.model.index import Value
from onnx_doctor.stats import rows
from onnx_doctor.stats.builders import Builder, ShapeSource, analyse_with
from onnx_doctor.stats.language_model import language_model
from onnx_doctor.stats.profile import per_op_type, profile
from onnx_doctor.storage.reader import ModelSource, open_model
from onnx_doctor.targets.names import parse_targets
from onnx_doctor.targets.onnxruntime.loading import oldest_release
from onnx_doctor.text.wording import counted, decode


class ModelStatistics:
    """Counts for a path, a `ModelProto`, an `ir.Model` or a graph builder, which is never changed.

    The keywords are the command line's options. With `verbose`, each step is announced on standard error.
    """

    def __init__(
        self,
        model: ModelSource | Builder,
        verbose: int = 0,
        *,
        dims: Mapping[str, Sizes] | None = None,
        input_shapes: Mapping[str, Sequence[int]] | None = None,
        input_values: Mapping[str, float] | None = None,
        targets: Iterable[str] = (),
    ) -> None:
        self.verbose = verbose
        self._targets = parse_targets(targets)
        self._shapes = model if isinstance(model, ShapeSource) else None
        self._model = open_model(model.to_onnx() if isinstance(model, Builder) else model)
        self._bindings = Bindings.for_model(self._model, dims, input_shapes, input_values)

    def shape_fn(self, name: str) -> tuple[int | str | None, ...] | None:
        """The shape of a value; None if there is no such value, or its rank is unknown."""
        shape = plain_shape(self._analysis.info(self._find(name)))
        return None if shape is None else tuple(shape)

    def literal_fn(self, name: str) -> tuple[int, ...] | None:
        """The elements of a 1-D integer value that is stored, or follows from what is; else None."""
        value = self._find(name)
        info = self._analysis.info(value)
        if value is None or info.rank != 1 or info.dtype not in INTEGERS:
            return None
        data = info.data
        if data is None and (tensor := value.constant):
            data = tensor.values(tensor.size or 0)
        return data if data is not None and all(isinstance(element, int) for element in data) else None

    def compute(self) -> dict[str, Any]:
        """What `onnx-doctor stats --output-format json` prints."""
        return self._compute(per_node=True)

    def _compute(self, *, per_node: bool) -> dict[str, Any]:
        model, analysis = self._model, self._analysis
        nodes = [node for node in model.nodes if node.graph.root is model.graph]
        counts = Counter(node.op_type for node in nodes)
        self._announce(f"Costing {counted(len(nodes), 'node')}")
        costs, memory = Costs(analysis), Memory(analysis)
        by_dtype = rows.parameter_rows(model)
        stored, nbytes = (sum(row[key] for row in by_dtype.values()) for key in ("n_parameters", "bytes"))
        return self._header() | {
            "n_nodes": len(nodes),
            "node_count_per_op_type": dict(counts.most_common()),
            "n_functions": len(model.functions),
            "n_parameters": stored,
            "n_logical_parameters": stored + unpacked_surplus(model),
            "parameter_bytes": nbytes,
            "parameters_per_dtype": by_dtype,
            "total_estimated_flops": costs.total.flops.number,
            "flops_expression": costs.total.flops.expression,
            "known_flops": costs.total.known,
            "macs": costs.total.macs.number,
            "flops_per_op_type": dict.fromkeys(counts, 0) | per_op_type(costs.shares(inside_calls=False)),
            "unestimated_nodes": rows.gap_rows(costs) if per_node else [],
            "peak_activation_bytes": memory.peak(),
            "profile": profile(analysis, costs, memory, may_infer=self._shapes is None),
            "accepted_sizes": Contract(analysis).by_input(),
            "language_model": language_model(analysis, nbytes),
            "targets": self._verdicts() if self._targets else [],
            "tree_ensembles": list(rows.ensemble_rows(model)),
            "node_stats": rows.node_rows(nodes, analysis, costs) if per_node else [],
        }

    @cached_property
    def _analysis(self) -> Analysis:
        self._announce("Inferring types and shapes")
        if self._shapes is not None:
            return analyse_with(self._shapes, self._model, self._bindings)
        return analyse(self._model, self._bindings)

    def _verdicts(self) -> list[dict[str, Any]]:
        from onnx_doctor.checking.verdicts import verdicts
        from onnx_doctor.lint.context import Context, Options

        context = Context(self._model, Options(self._bindings), self._analysis)
        return [verdict.as_json() for verdict in verdicts(context, self._targets)]

    def _announce(self, step: str) -> None:
        if self.verbose:
            print(f"{step}...", file=sys.stderr)

    def _find(self, name: str) -> Value | None:
        return next((graph.values[name] for graph in self._model.graphs if name in graph.values), None)

    def _header(self) -> dict[str, Any]:
        proto, graph = self._model.proto, self._model.graph
        fed = [port for port in graph.inputs if not (port.value and port.value.initializer)]
        return {
            "producer": f"{decode(proto.producer_name)} {decode(proto.producer_version)}".strip(),
            "ir_version": proto.ir_version,
            "opsets": dict(self._model.opsets),
            "oldest_onnxruntime": oldest_release(self._analysis),
            "inputs": rows.port_rows(fed, self._analysis),
            "outputs": rows.port_rows(graph.outputs, self._analysis),
        }


def model_statistics(
    model: ModelSource | Builder,
    verbose: int = 0,
    *,
    dims: Mapping[str, Sizes] | None = None,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    input_values: Mapping[str, float] | None = None,
    targets: Iterable[str] = (),
) -> dict[str, Any]:
    """What `onnx-doctor stats --output-format json` prints. See `ModelStatistics`."""
    return ModelStatistics(
        model, verbose, dims=dims, input_shapes=input_shapes, input_values=input_values, targets=targets
    ).compute()


def analysis_of(statistics: ModelStatistics) -> Analysis:
    return statistics._analysis


def totals(statistics: ModelStatistics) -> dict[str, Any]:
    """Like `compute`, but with the two lists that have a row per node left empty."""
    return statistics._compute(per_node=False)
