"""One finding for a habit that every layer of a model has."""

from collections.abc import Iterable, Iterator

from onnx_doctor.lint.finding import Finding
from onnx_doctor.text.wording import counted


def first_of_many(findings: Iterable[Finding]) -> Iterator[Finding]:
    """The first in the file, which counts the other nodes."""
    by_node = {finding.target: finding for finding in findings}
    if by_node:
        first = by_node[min(by_node, key=lambda node: node.position)]
        others = f" The same goes for {counted(len(by_node) - 1, 'more node')}." if len(by_node) > 1 else ""
        yield first._replace(message=first.message + others)
