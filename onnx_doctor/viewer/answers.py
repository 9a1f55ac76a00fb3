"""The parts of what is known about a model, each worked out when the page asks for it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.analysis.cost.assumed_sizes import input_symbols
from onnx_doctor.analysis.cost.flops import Costs
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.checking.checker import Checker
from onnx_doctor.diagnostics_providers import builtin_providers
from onnx_doctor.inspection.inspector import Inspector
from onnx_doctor.inspection.plain import text
from onnx_doctor.inspection.report import describe_finding
from onnx_doctor.lint.plugins import Plugins
from onnx_doctor.model.errors import UnreadableModelError
from onnx_doctor.model.index import Declaration, Graph, Model, Node, Target, Value
from onnx_doctor.settings.values import Settings
from onnx_doctor.text.wording import listing
from onnx_doctor.viewer.structure import Json, Structure, filled, typing_of


class RefusedError(Exception):
    """A question that cannot be answered, for a reason that the user can read."""


def answer(work: Callable[[], Any]) -> Json:
    """The result, or an error for the page to show. One failed part leaves the others usable."""
    try:
        return {"data": work()}
    except (RefusedError, UnreadableModelError) as error:
        return {"error": text(str(error))}
    except Exception as error:  # noqa: BLE001
        return {"error": text(f"{type(error).__name__}: {error}")}


class ViewedModel:
    """Without a `checker`, the default rules run."""

    def __init__(
        self, model: Model, name: str, checker: Checker | None = None, *, weight_values: bool = True
    ) -> None:
        self._model = model
        self._name = text(name)
        self._checker = checker or Checker(Path(name), Settings(), Bindings(), Plugins(builtin_providers()))
        self._inspector = Inspector(model, weight_values=weight_values)

    @property
    def _analysis(self) -> Analysis:
        return self._checker.context(self._model).analysis

    def structure(self) -> Json:
        return Structure(self._inspector, self._name).describe()

    def shapes(self) -> Json:
        return typing_of(self._inspector.inferred(self._analysis))

    def lifetimes(self) -> Json:
        steps = {
            step["node"]: step for graph in self._model.graphs for step in self._inspector.lifetimes(graph)
        }
        nodes = [filled(**{**steps[node], "node": None}) for node in range(len(steps))]
        return {"nodes": nodes, "tags": self._inspector.tags}

    def costs(self) -> Json:
        sizes = input_symbols(self._analysis)
        costs = Costs(self._analysis, sizes)
        assumed = listing(f"{name} = {size}" for name, size in sizes.items())
        return {
            "flops": [costs.flops(node) for node in self._model.nodes],
            "assumption": assumed and text(f"with {assumed}"),
        }

    def findings(self) -> list[Json]:
        found = self._checker.findings(self._model)
        return [
            {**describe_finding(each, name_key="rule"), "subject": self._subject(each.target)}
            for each in found
        ]

    def _subject(self, target: Target) -> Json:
        if isinstance(target, Declaration):
            if target.role == "output" and target.value is None:
                return {**self._subject(target.graph), "output": target.index}
            target = target.value if target.value and target.value.graph is target.graph else target.graph
        if isinstance(target, Node):
            return {"kind": "node", "id": self._inspector.node_ids[target]}
        if isinstance(target, Value):
            return {"kind": "value", "id": self._inspector.value_ids[target]}
        return {"kind": "graph", "id": self._inspector.graph_ids[target] if isinstance(target, Graph) else 0}


PARTS: dict[str, Callable[[ViewedModel], Any]] = {
    "structure": ViewedModel.structure,
    "findings": ViewedModel.findings,
    "shapes": ViewedModel.shapes,
    "lifetimes": ViewedModel.lifetimes,
    "costs": ViewedModel.costs,
}
