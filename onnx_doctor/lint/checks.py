"""How a built-in rule is written: a generator over the subjects that it subscribes to.

@check("empty-graph-name", on=graphs)
def empty_graph_name(graph: Graph) -> Iterator[Finding]: ...
"""

from __future__ import annotations

from bisect import insort
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.lint.needs import is_met
from onnx_doctor.lint.rule import Rule, rule_table

if TYPE_CHECKING:
    from onnx_doctor.analysis.faults import Fault, FaultKind
    from onnx_doctor.analysis.op import Op
    from onnx_doctor.model.index import Function, Graph, Model, Node
    from onnx_doctor.model.tensors import SparseTensor, Tensor


Subject = TypeVar("Subject")
Subjects = Callable[[Context], Iterable[Subject]]


class Check(NamedTuple):
    subjects: Subjects[Any]
    function: Callable[..., Iterable[Finding]]
    needs: tuple[str, ...] = ()
    """It runs only on a model that has one of these. See `needs.py`."""

    def run(self, context: Context) -> Iterator[Finding]:
        function = self.function
        extra = (context,) if function.__code__.co_argcount == 2 else ()
        for subject in self.subjects(context):
            yield from function(subject, *extra)


CHECKS: dict[str, list[Check]] = {}
"""By rule name, those that are imported so far. A rule may have several, for several kinds of subject."""

Checker = TypeVar("Checker", bound=Callable[..., Iterable[Finding]])


def check(rule_name: str, *, on: Subjects[Any], needs: Iterable[str] = ()) -> Callable[[Checker], Checker]:
    """Register a function of one subject, and of the `Context` if it has a second parameter.

    Without `needs`, it has those of its subjects.
    """

    def register(function: Checker) -> Checker:
        entry = Check(on, function, tuple(needs) or getattr(on, "needs", ()))
        # By module, so that the order does not depend on what earlier models have needed.
        insort(CHECKS.setdefault(rule_name, []), entry, key=lambda each: each.function.__module__)
        return function

    return register


def checks_for(rule: Rule, context: Context) -> list[Check]:
    """Those of a built-in rule that can find something in this model."""
    for module, needs in rule_table()[rule.name]["checks"].items():
        if is_met(needs, context):
            _import(module)
    return [each for each in CHECKS.get(rule.name, ()) if is_met(each.needs, context)]


@cache
def _import(module: str) -> None:
    import_module(f"onnx_doctor.diagnostics_providers.{module}")


def needing(*needs: str) -> Callable[[Subjects[Subject]], Subjects[Subject]]:
    """Mark subjects that only a model with one of these has."""

    def mark(subjects: Subjects[Subject]) -> Subjects[Subject]:
        vars(subjects)["needs"] = needs
        return subjects

    return mark


def whole_model(context: Context) -> Iterable[Model]:
    return [context.model]


def main_graph(context: Context) -> Iterable[Graph]:
    return [context.model.graph]


def scopes(context: Context) -> Iterable[Graph]:
    """Graphs and functions alike."""
    return context.model.graphs


def graphs(context: Context) -> Iterable[Graph]:
    """The main graph and every subgraph, also those inside functions."""
    return (graph for graph in context.model.graphs if graph.target_type == "graph")


@needing("function")
def functions(context: Context) -> Iterable[Function]:
    return context.model.functions


def tensors(where: Callable[[Tensor], object] = bool) -> Subjects[Tensor]:
    """The tensors of whose form that holds."""
    from onnx_doctor.model.forms import tensors_where

    return lambda context: tensors_where(context.model, where)


@needing("sparse tensor")
def sparse_tensors(context: Context) -> Iterable[SparseTensor]:
    return context.model.sparse_tensors


def forms(where: Callable[[Node], object]) -> Subjects[Node]:
    """The nodes of whose form that holds. `model/forms.py` says what a form is."""
    from onnx_doctor.model.forms import nodes_where

    return lambda context: nodes_where(context.model, where)


def nodes(*op_types: str, domain: str = "") -> Subjects[Node]:
    """The nodes of these operators, or all nodes."""

    @needing(*op_types)
    def select(context: Context) -> Iterable[Node]:
        if not op_types:
            return context.model.nodes
        by_op = context.model.nodes_by_op
        return [
            node
            for op_type in op_types
            for node in by_op.get(op_type, ())
            if node.domain == domain and not node.function
        ]

    return select


def ops(*op_types: str, domain: str = "") -> Subjects[Op]:
    """Those nodes with what the analysis knows of their operands: once per distinct call, in a function."""
    select = nodes(*op_types, domain=domain)

    @needing(*op_types)
    def with_operands(context: Context) -> Iterable[Op]:
        return (op for node in select(context) for op in context.analysis.ops(node))

    return with_operands


def misfits(kind: FaultKind) -> Subjects[Fault]:
    """The places where a node departs from its operator's signature in that way."""

    @needing("misfit")
    def select(context: Context) -> list[Fault]:
        from onnx_doctor.analysis.schemas import all_misfits

        return [misfit for misfit in all_misfits(context.model) if misfit.kind == kind]

    return select


def faults(kind: FaultKind) -> Subjects[Fault]:
    """What the analysis ran into while it inferred types and shapes."""
    return needing("fault")(lambda context: context.analysis.faults.get(kind, ()))


def finding_for(fault: Fault) -> Finding:
    return Finding(fault.subject, fault.text, fault.suggestion, severity=None if fault.certain else "warning")
