"""Rules that give one finding for a habit that every layer of a model has."""

from collections.abc import Callable, Iterable, Iterator
from functools import wraps

from onnx_doctor.lint.checks import check, whole_model
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Model
from onnx_doctor.text.wording import counted

Search = Callable[[Context], Iterable[Finding]]


def check_habit(rule_name: str, *, needs: Iterable[str]) -> Callable[[Search], Search]:
    """Register a search of the model. Its first finding in the file is reported, and counts the others."""

    def register(search: Search) -> Search:
        @check(rule_name, on=whole_model, needs=needs)
        @wraps(search)
        def first_of_many(_: Model, context: Context) -> Iterator[Finding]:
            if by_node := {finding.subject: finding for finding in search(context)}:
                first = by_node.pop(min(by_node, key=lambda node: node.position))
                others = f" The same goes for {counted(len(by_node), 'more node')}." if by_node else ""
                yield first._replace(message=first.message + others)

        return search

    return register
