"""A model's nodes, grouped by all that decides whether a runtime takes them.

A model of any size has few distinct uses, so judging it against every release stays cheap.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from onnx import AttributeProto

from onnx_doctor.analysis.algebra.dims import UNKNOWN
from onnx_doctor.analysis.inference.frames import Frame, walk
from onnx_doctor.analysis.inference.likeness import firsts_alike
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.schemas import signature
from onnx_doctor.analysis.value_facts import Info
from onnx_doctor.model.index import Node, Value
from onnx_doctor.model.types import Kind
from onnx_doctor.targets.target import Operator, Refusal
from onnx_doctor.text.wording import listing, printable


class Outline:
    """A type and a rank. There is one object for each, so that a `Use` is quick to hash."""

    def __init__(self, info: Info) -> None:
        self.info = info
        self.type_string = info.type_string


class Use(NamedTuple):
    operator: Operator
    opset: int | None
    inputs: tuple[Outline | None, ...]
    """None for an omitted operand."""
    outputs: tuple[Outline | None, ...]
    attribute_types: tuple[tuple[str, int], ...]
    attributes: tuple[bytes, ...]
    """Serialized, for an operator whose function body may depend on them."""
    reached: bool
    """False in a branch that is never taken, where a node needs a schema but no kernel."""


class Site(NamedTuple):
    """A node in one evaluation of its scope."""

    node: Node
    frame: Frame

    @property
    def op(self) -> Op:
        return self.frame.op(self.node)

    def placed(self, limit: Refusal, analysis: Analysis) -> Refusal:
        """The limit, said of this node. In a branch or a loop, a run may not get to it."""
        is_avoidable = limit.fails == "run" and self.frame not in analysis.unconditional
        return limit._replace(subject=self.node, fails="maybe" if is_avoidable else limit.fails)

    def open_branches(self) -> Sequence[Frame]:
        """Both branches of an If that may take either. Any other node has none."""
        branches = self.frame.inner.get(self.node, ())
        is_open = self.node.is_op("If") and len(branches) == 2 and all(each.runs is None for each in branches)
        return branches if is_open else ()

    def uneven_results(self) -> dict[Value, tuple[int, int]]:
        """The results of an If that may take either branch, where these give different ranks."""
        if not (branches := self.open_branches()):
            return {}
        triples = zip(self.node.outputs, branches[0].outputs, branches[1].outputs, strict=False)
        return {
            value: (a.rank, b.rank)
            for value, a, b in triples
            if value and a.rank is not None and b.rank is not None and a.rank != b.rank
        }


_USES: WeakKeyDictionary[Analysis, dict[Use, list[Site]]] = WeakKeyDictionary()


def uses(analysis: Analysis) -> dict[Use, list[Site]]:
    """Every node but the calls of local functions, whose bodies stand for them. Targets share the answer."""
    if analysis not in _USES:
        _USES[analysis] = _grouped(analysis)
    return _USES[analysis]


def _grouped(analysis: Analysis) -> dict[Use, list[Site]]:
    grouped: dict[Use, list[Site]] = {}
    kept = {visit.frame for visit in walk(analysis.main, _is_kept)}
    for graph in analysis.model.graphs:
        if graph.root not in analysis.frames:  # a runtime does not look into a function that is not called
            continue
        for frame in analysis.frames.get(graph) or [Frame(graph)]:
            reached = frame in kept
            sites: dict[Node, list[Site]] = {}
            for node, first in zip(graph.nodes, firsts_alike(frame), strict=True):
                if node.function is None:
                    if node is first:
                        sites[node] = grouped.setdefault(_use(node, frame, reached), [])
                    sites[first].append(Site(node, frame))
    return grouped


def _is_kept(frame: Frame) -> bool:
    """A runtime drops the dead branch of an If, but not the body of a loop that makes no trip."""
    owner = frame.graph.owner
    return frame.runs is not False or not (owner and owner.is_op("If"))


def _use(node: Node, frame: Frame, reached: bool) -> Use:
    # A function's nodes are inlined, and then read at the model's opset.
    opset = node.graph.model.opsets.get(node.domain, node.opset)
    attributes = frame.attributes(node)
    serialized: tuple[bytes, ...] = ()
    if attributes and not node.subgraphs and schema_with_body(node.domain, node.op_type, opset):
        serialized = tuple(_serialized(name, each.proto) for name, each in attributes.items())
    return Use(
        (node.domain, node.op_type),
        opset,
        _outlines(frame.operands(node)),
        _outlines([frame.info(value) if value else None for value in node.outputs]),
        tuple([(name, each.type) for name, each in attributes.items()]),
        serialized,
        reached,
    )


def _outlines(infos: Iterable[Info | None]) -> tuple[Outline | None, ...]:
    return tuple(
        [
            None
            if info is None
            else _outline(info.kind, info.dtype, info.rank, info.element and info.element.without_shape())
            for info in infos
        ]
    )


@lru_cache(maxsize=4096)
def _outline(kind: Kind, dtype: int, rank: int | None, element: Info | None) -> Outline:
    return Outline(Info(kind, dtype, None if rank is None else (UNKNOWN,) * rank, element=element))


def _serialized(name: str, proto: AttributeProto) -> bytes:
    """Under the node's name for it, which is not its own if it is an argument of a function."""
    if not name.isascii():
        return b""
    return proto.SerializeToString() + AttributeProto(name=name).SerializeToString()


@lru_cache(maxsize=4096)
def schema_with_body(domain: str, op_type: str, opset: int | None) -> Any:
    """onnx's `OpSchema`, if it defines the operator as a function. Its type stubs lack those members."""
    schema: Any = formal.schema if (formal := signature(domain, op_type, opset)) else None
    return schema if schema and (schema.has_function or schema.has_context_dependent_function) else None


def said_once(cause: Refusal, nodes: Collection[Node], remark: str) -> Refusal:
    """At the first of the nodes that share it."""
    ordered = _in_order(nodes)
    return cause._replace(text=cause.text + remark, subject=ordered[0], nodes=tuple(ordered))


def op_types_of(nodes: Collection[Node]) -> str:
    """` (Add and Mul)`, the commonest first. Empty where there is only one."""
    counts = Counter(printable(node.op_type) for node in _in_order(nodes))
    return f" ({listing(name for name, _ in counts.most_common())})" if len(counts) > 1 else ""


def _in_order(nodes: Collection[Node]) -> list[Node]:
    return sorted(nodes, key=lambda node: node.position)
