"""How a built-in rule is written: a generator over the subjects that it subscribes to.

@check("empty-graph-name", on=graphs)
def empty_graph_name(graph: Graph) -> Iterator[Finding]: ...
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding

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

    def run(self, context: Context) -> Iterator[Finding]:
        function = self.function
        extra = (context,) if function.__code__.co_argcount == 2 else ()
        for subject in self.subjects(context):
            yield from function(subject, *extra)


CHECKS: dict[str, list[Check]] = {}
"""By rule name. A rule may have several, for several kinds of subject."""

Checker = TypeVar("Checker", bound=Callable[..., Iterable[Finding]])


def check(rule_name: str, *, on: Subjects[Any]) -> Callable[[Checker], Checker]:
    """Register a function of one subject, and of the `Context` if it has a second parameter."""

    def register(function: Checker) -> Checker:
        CHECKS.setdefault(rule_name, []).append(Check(on, function))
        return function

    return register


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


def functions(context: Context) -> Iterable[Function]:
    return context.model.functions


def tensors(context: Context) -> Iterable[Tensor]:
    return context.model.tensors


def sparse_tensors(context: Context) -> Iterable[SparseTensor]:
    return context.model.sparse_tensors


def nodes(*op_types: str, domain: str = "") -> Subjects[Node]:
    """The nodes of these operators, or all nodes."""

    def select(context: Context) -> Iterable[Node]:
        if not op_types:
            return context.model.nodes
        by_op = context.model.nodes_by_op
        return (
            node for op_type in op_types for node in by_op.get(op_type, ()) if node.is_op(op_type, domain)
        )

    return select


def ops(*op_types: str, domain: str = "") -> Subjects[Op]:
    """Those nodes with what the analysis knows of their operands: once per distinct call, in a function."""
    select = nodes(*op_types, domain=domain)
    return lambda context: (op for node in select(context) for op in context.analysis.ops(node))


def misfits(kind: FaultKind) -> Subjects[Fault]:
    """The places where a node departs from its operator's signature in that way."""

    def select(context: Context) -> list[Fault]:
        from onnx_doctor.analysis.schemas import all_misfits

        return [misfit for misfit in all_misfits(context.model) if misfit.kind == kind]

    return select


def faults(kind: FaultKind) -> Subjects[Fault]:
    """What the analysis ran into while it inferred types and shapes."""
    return lambda context: context.analysis.faults.get(kind, ())


def finding_for(fault: Fault) -> Finding:
    return Finding(fault.subject, fault.text, fault.suggestion, severity=None if fault.certain else "warning")


def report_faults(*kinds: FaultKind) -> None:
    """Declare rules that report the analysis's faults of the same name as they are."""
    for kind in kinds:
        check(kind, on=faults(kind))(lambda fault: [finding_for(fault)])
