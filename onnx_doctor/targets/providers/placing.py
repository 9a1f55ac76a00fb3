"""Which nodes a provider leaves to the CPU, and into how many partitions that cuts the graph."""

from collections.abc import Callable, Collection, Iterator
from functools import cached_property

from onnx_doctor.analysis.algebra.dims import UNKNOWN
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.op import Op, Operand
from onnx_doctor.analysis.operators.table import Trait, is_among
from onnx_doctor.analysis.value_facts import Info
from onnx_doctor.model.index import Graph, Node
from onnx_doctor.targets.forms import Form
from onnx_doctor.targets.onnxruntime.expansion import expansion
from onnx_doctor.targets.onnxruntime.fallback import nodes_that_matter, summarized
from onnx_doctor.targets.onnxruntime.kernels import is_slight, place
from onnx_doctor.targets.onnxruntime.optimizer import may_be_optimized_away
from onnx_doctor.targets.onnxruntime.refusals import of_release
from onnx_doctor.targets.onnxruntime.release import CPU
from onnx_doctor.targets.onnxruntime.table import known_releases
from onnx_doctor.targets.origins import Origin, origins
from onnx_doctor.targets.target import Refusal, Target
from onnx_doctor.targets.uses import Use, uses

DYNAMIC = Refusal(
    "depends on a dynamic axis, which keeps it from {runtime}.",
    "Fix the sizes with `onnx-doctor edit --dim NAME=N`, or with the session's free dimension overrides.",
)
_CONTROL_FLOW = Refusal(
    "is control flow or inside it, and {runtime} takes neither.",
    "Export each branch or loop body as a model of its own, and choose or repeat in your program.",
)
_NO_OPERATOR = Refusal(
    "is not among the operators of {runtime}.",
    "Write these steps with other operators, or do them outside the model.",
)
_OF_CPU_KERNELS = ("operator-unsupported", "operator-version-unsupported", "type-unsupported", "kernel-limit")

Objections = Callable[["Placing", Use, Op], Iterator[Refusal]]
"""What one provider has against a node, the deepest cause first."""


def is_dynamic(info: Info) -> bool:
    """A size that we could not work out does not count, since the runtime may know it."""
    return any(not isinstance(dim, int) and dim is not UNKNOWN for dim in info.shape or ())


class Placing:
    """One model as a provider sees it, after the runtime's basic optimizations."""

    def __init__(self, analysis: Analysis, target: Target) -> None:
        self.analysis = analysis
        self.version = target.resolved
        self._release = known_releases()[self.version]
        self._origins = origins(analysis)

    def refusals(self, objections: Objections) -> list[Refusal]:
        fallbacks, taken = self._placed(objections)
        # The rest of the runtime loads the model as ever, but what the provider takes needs no kernel.
        found = [
            each
            for each in of_release(self.analysis, self._release, CPU, {})
            if not (each.subject in taken and each.rule in _OF_CPU_KERNELS)
        ]
        refused = {each.subject for each in found if each.is_fatal}
        causes = summarized([each for node, each in fallbacks.items() if node not in refused], self.analysis)
        if causes and (count := self._partitions(fallbacks.keys(), taken)) > 1:
            text = f"The nodes on the CPU cut the graph into about {count:,} partitions for {{runtime}}."
            advice = "Data is copied at each cut, so the CPU alone may be faster."
            moved = sum(each.moved or 0 for each in causes)
            model = self.analysis.model
            found.append(Refusal(text, advice, "fallback", subject=model, moved=moved, partitions=count))
        return found + causes

    def of_operator(self, use: Use, op_types: Collection[str]) -> Iterator[Refusal]:
        """Such providers go by the name alone. An operator without a CPU kernel is replaced by its body."""
        if use.operator[1] in op_types:
            return
        body = None if place(use, self._release).on_cpu_kernel else expansion(use)
        if body is None or any(each.operator[1] not in op_types and not is_slight(each) for each in body):
            yield _NO_OPERATOR

    def of_control_flow(self, node: Node) -> Iterator[Refusal]:
        if any(each.subgraphs and not self._is_inlined(each) for each in (node, *_owners(node.graph))):
            yield _CONTROL_FLOW

    def of_form(self, op: Op, form: Form | None) -> Iterator[Refusal]:
        if form:
            if any(value and value.producer in self._sized for value in map(op.value, form.constants)):
                yield DYNAMIC
            yield from form.refusals(op, self.is_computed)

    def is_computed(self, op: Op, operand: Operand) -> bool:
        """Whether it is surely no constant once the runtime has folded what it can."""
        if (value := op.value(operand)) is None or op.numbers(operand) is not None:
            return False
        if value.producer:
            return self._origins[value.producer] == Origin.DATA or value.producer in self._sized
        return value.graph.is_main and not value.initializer

    @cached_property
    def _sized(self) -> set[Node]:
        """The nodes that depend on dynamic sizes alone. With fixed ones they would become constants."""
        found: set[Node] = set()
        for node, origin in self._origins.items():
            if origin == Origin.SHAPES and not all(map(_is_known, map(self.analysis.info, node.outputs))):
                reads_sizes = is_among(node, {Trait.READS_SHAPE}) and any(
                    is_dynamic(self.analysis.info(value)) for value in node.reads
                )
                if reads_sizes or any(value.producer in found for value in node.reads):
                    found.add(node)
        return found

    def _is_inlined(self, node: Node) -> bool:
        """An If with a constant condition gives way to its branch."""
        frames = self.analysis.frames.get(node.graph, ())
        return node.is_op("If") and any(each.runs for frame in frames for each in frame.inner.get(node, ()))

    def _placed(self, objections: Objections) -> tuple[dict[Node, Refusal], set[Node]]:
        """The nodes that fall back, and those that the provider takes. The others are gone by then."""
        matter = nodes_that_matter(self.analysis)
        fallbacks: dict[Node, Refusal] = {}
        taken: set[Node] = set()
        for use, sites in uses(self.analysis).items():
            for site in sites:
                node = site.node
                is_folded = self._origins[node] != Origin.DATA and node not in self._sized
                if is_folded or node not in matter or self._is_inlined(node) or may_be_optimized_away(site):
                    continue
                if (cause := next(objections(self, use, site.op), None)) is None:
                    taken.add(node)
                else:
                    cause = DYNAMIC if node in self._sized else cause
                    fallbacks.setdefault(node, cause._replace(fails="fallback", subject=node))
        return fallbacks, taken

    def _partitions(self, on_cpu: Collection[Node], taken: Collection[Node]) -> int:
        """The runtime grows a partition until all that is left waits for the CPU.

        So there are as many as the times that one path enters the provider. 0 where a function or a
        subgraph holds a part of the answer.
        """
        graph = self.analysis.model.graph
        if any(node.function or (node.subgraphs and node not in on_cpu) for node in graph.nodes):
            return 0
        stages: dict[Node | None, int] = {}  # odd in a partition, and even on the CPU between two
        for node in graph.order:
            stage = max((stages.get(value.producer, 0) for value in node.reads), default=0)
            if node in on_cpu:
                stage += stage % 2
            elif node in taken and self._is_surely_taken(node):
                stage |= 1
            stages[node] = stage
        return (max(stages.values(), default=0) + 1) // 2

    def _is_surely_taken(self, node: Node) -> bool:
        """A QuantizeLinear or DequantizeLinear goes with the node that it stands beside."""
        infos = [self.analysis.info(value) for value in (*node.inputs, *node.outputs) if value]
        return node.op_type not in ("QuantizeLinear", "DequantizeLinear") and not any(
            each.is_vague for each in infos
        )


def _is_known(info: Info) -> bool:
    return info.data is not None and all(isinstance(each, int | float) for each in info.data)


def _owners(graph: Graph | None) -> Iterator[Node]:
    while graph and graph.owner:
        yield graph.owner
        graph = graph.parent
