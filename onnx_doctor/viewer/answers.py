"""The parts of what is known about a model, each worked out when the page asks for it."""

import json
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from onnx_doctor.analysis.algebra.dims import LARGEST
from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.analysis.inference.frames import Frame
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.sizes.contract import Contract
from onnx_doctor.checking.checker import Checker
from onnx_doctor.diagnostics_providers import builtin_providers
from onnx_doctor.inspection.inspector import Inspector
from onnx_doctor.inspection.plain import text
from onnx_doctor.inspection.report import describe_finding
from onnx_doctor.inspection.value_types import inferred_type
from onnx_doctor.lint.diagnostic import Diagnostic
from onnx_doctor.lint.plugins import Plugins
from onnx_doctor.lint.runtimes import labels
from onnx_doctor.model.errors import UnreadableModelError
from onnx_doctor.model.external import Obstacle
from onnx_doctor.model.index import Declaration, Graph, Model, Node, Subject, Value
from onnx_doctor.settings.values import Settings
from onnx_doctor.viewer.arithmetic import computed_elements
from onnx_doctor.viewer.calls import by_call
from onnx_doctor.viewer.costs import describe_costs
from onnx_doctor.viewer.editions import edition
from onnx_doctor.viewer.placement import describe_placements
from onnx_doctor.viewer.redaction import without_values
from onnx_doctor.viewer.structure import Json, Structure, TypeTable, filled

if TYPE_CHECKING:
    from onnx_doctor.comparing.report import Report
    from onnx_doctor.stats.measuring import Profile

_FOREIGN = (Obstacle.EMPTY_LOCATION, Obstacle.ABSOLUTE, Obstacle.OUTSIDE, Obstacle.NOT_A_FILE)


class RefusedError(Exception):
    """A question that cannot be answered, for a reason that the user can read."""


def answer(work: Callable[[], Any]) -> Json:
    """The result, or an error for the page to show. One failed part leaves the others usable."""
    try:
        return {"data": work()}
    except UnreadableModelError as error:
        found = Diagnostic.about_file("", error.cause, error.message)
        return {"error": text(f"{error} {found.suggestion or ''}".rstrip()), "findings": [found.as_json()]}
    except RefusedError as error:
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
        self._runs: dict[str, Json] = {}
        self._causes: list[Json] = []
        self._references: list[Model] = []

    @property
    def _analysis(self) -> Analysis:
        return self._checker.context(self._model).analysis

    @property
    def inspector(self) -> Inspector:
        return self._inspector

    @cached_property
    def edition(self) -> str:
        return edition(self._inspector)

    def add_comparison(self, report: "Report", reference: Model) -> None:
        from onnx_doctor.viewer.runs import difference_run

        run = difference_run(report, reference, self._inspector, self._model)
        self._runs["difference"], self._causes = run.describe(self._model), list(run.findings)
        self._references = [reference]

    def add_profile(self, profile: "Profile") -> None:
        from onnx_doctor.viewer.runs import time_run

        self._runs["time"] = time_run(profile).describe(self._model)

    def add_failed_run(self, name: str, reason: str) -> None:
        self._runs[name] = {"nodes": [], "lines": [], "threshold": None, "failure": text(reason)}

    def data_files(self) -> list[Path]:
        """Those that its answers depend on, including data that has yet to come."""
        return [
            model.folder / location
            for model in (self._model, *self._references)
            for location in sorted({tensor.external.location for tensor in model.tensors if tensor.external})
            if model.folder and model.data_file(location) not in _FOREIGN
        ]

    def structure(self) -> Json:
        targets = labels(self._checker.settings.targets)
        return {
            **Structure(self._inspector, self._name).describe(),
            "edition": self.edition,
            "targets": targets,
            "runs": self._runs,
        }

    def shapes(self) -> Json:
        analysis, inspector, table = self._analysis, self._inspector, TypeTable()

        def own(frame: Frame) -> dict[int, int | None]:
            facts = frame.facts.items()
            return {
                inspector.value_ids[value]: table.index(info and inferred_type(info)) for value, info in facts
            }

        return {**table.typing(inspector.inferred(analysis)), "calls": by_call(analysis, inspector, own)}

    def lifetimes(self) -> Json:
        steps = {
            step["node"]: step for graph in self._model.graphs for step in self._inspector.lifetimes(graph)
        }
        nodes = [filled(**{**steps[node], "node": None}) for node in range(len(steps))]
        return {"nodes": nodes, "tags": self._inspector.tags}

    def costs(self, sizes: str = "{}") -> Json:
        """`sizes` is a JSON object, with a whole number for each name."""
        given = json.loads(sizes)
        if not isinstance(given, dict) or not all(
            type(n) is int and 0 <= n <= LARGEST for n in given.values()
        ):
            raise RefusedError("A size is a whole number of 0 or more.")
        bindings = self._checker.context(self._model).options.bindings
        return describe_costs(self._analysis, self._inspector, bindings, given)

    def sizes(self) -> Json:
        computed = computed_elements(self._analysis, weight_values=self._inspector.weight_values)
        ids, contract = self._inspector.value_ids, Contract(self._analysis)
        limits = contract.by_input()
        for name, lookup in contract.lookups.items():
            limits.setdefault(name, []).append(lookup.text)
        return {
            "computed": {ids[value]: text(elements) for value, elements in computed.items()},
            "accepted": {
                ids[port.value]: [*map(text, limits[port.name])]
                for port in self._model.graph.inputs
                if port.value and port.name in limits
            },
        }

    def placements(self) -> Json:
        if not self._checker.settings.targets:
            return {}
        return describe_placements(self._checker.context(self._model))

    def findings(self) -> list[Json]:
        found = self._checker.findings(self._model)
        if not self._inspector.weight_values:
            found = without_values(found, self._model)
        return self._causes + [
            {**describe_finding(each, name_key="rule"), "subject": self._subject(each.subject)}
            for each in found
        ]

    def _subject(self, subject: Subject) -> Json:
        if isinstance(subject, Declaration):
            if subject.role == "output" and subject.value is None:
                return {**self._subject(subject.graph), "output": subject.index}
            subject = (
                subject.value if subject.value and subject.value.graph is subject.graph else subject.graph
            )
        if isinstance(subject, Node):
            return {"kind": "node", "id": self._inspector.node_ids[subject]}
        if isinstance(subject, Value):
            return {"kind": "value", "id": self._inspector.value_ids[subject]}
        return {
            "kind": "graph",
            "id": self._inspector.graph_ids[subject] if isinstance(subject, Graph) else 0,
        }


PARTS: dict[str, Callable[[ViewedModel], Any]] = {
    "structure": ViewedModel.structure,
    "findings": ViewedModel.findings,
    "shapes": ViewedModel.shapes,
    "lifetimes": ViewedModel.lifetimes,
    "costs": ViewedModel.costs,
    "sizes": ViewedModel.sizes,
    "placements": ViewedModel.placements,
}


def part_of(model: ViewedModel, part: str, query: Mapping[str, str]) -> Any:
    return model.costs(query["sizes"]) if part == "costs" and "sizes" in query else PARTS[part](model)
