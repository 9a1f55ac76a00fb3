"""One pass of inference over a model, from its inputs through every node, body and call."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from functools import partial
from typing import cast

from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.analysis.faults import Fault, FaultKind, Halt
from onnx_doctor.analysis.inference.bodies import Bodies
from onnx_doctor.analysis.inference.control_flow import BODIES
from onnx_doctor.analysis.inference.frames import Frame, Reach, walk
from onnx_doctor.analysis.inference.likeness import WEIGHTED, attributes_key, form_of, without_weights
from onnx_doctor.analysis.inference.node import Inferred, infer, infer_like
from onnx_doctor.analysis.inference.policy import AS_RUNTIME, Policy
from onnx_doctor.analysis.inference.type_constraints import bind_types, check_result
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.table import inferences
from onnx_doctor.analysis.schemas import RUNTIME_DOMAINS, Signature, first_signature, misfits_of, signature_of
from onnx_doctor.analysis.value_facts import NOTHING, Info, of_tensor, shapes_clash
from onnx_doctor.model.index import Function, Graph, Model, Node, Value
from onnx_doctor.model.tensors import Tensor
from onnx_doctor.text.wording import quote

DEEPEST_NESTING = 128
"""Of calls and subgraphs together. onnx allows 100 calls, and protobuf 31 subgraphs."""
BASE_EFFORT = 200_000
EFFORT_PER_NODE = 100
_INFERENCE_EFFORT = 20  # where reusing a result costs 1


class Evaluation:
    """Without `use_defaults`, an initializer that a caller may override is no constant.

    The operators in `exact` take no shortcuts with tiny sizes.
    `amend` has the last word on each input and node output of the main graph.
    """

    def __init__(
        self,
        model: Model,
        bindings: Bindings,
        *,
        policy: Policy = AS_RUNTIME,
        use_defaults: bool = True,
        exact: Collection[str] = (),
        amend: Callable[[Value, Info], Info] | None = None,
    ) -> None:
        self.model = model
        self.bindings = bindings
        self._policy = policy
        self.declarations = policy.declarations(model, bindings)
        self.disputed = False
        """Whether `onnx.checker` may see a fault where this pass saw none."""
        self.disagreeing: dict[Node, None] = {}
        """The nodes for which onnx infers other shapes than the runtime computes."""
        self.used_defaults = False
        self.cut_short: Node | None = None
        """The first node whose body was beyond the limits."""
        self._use_defaults = use_defaults
        self._exact = exact
        self._amend = amend
        self._effort = BASE_EFFORT + EFFORT_PER_NODE * len(model.nodes)
        self._depth = 0
        self._results: dict[Hashable, tuple[Inferred, Frame | None]] = {}
        """With the frame that holds the requirements, if there are any."""
        self._dtypes: dict[Hashable, int] = {}
        """Of the result, for each form of node on which onnx has agreed."""
        self._calls: dict[Hashable, Frame] = {}
        self._active: set[Function] = set()
        self.main = Frame(model.graph)
        self._run(self.main, [self.declarations.of_input(port) for port in model.graph.inputs])

    def _run_subgraph(self, outer: Frame, graph: Graph, inputs: Sequence[Info]) -> Frame:
        """Evaluate a body. Raises `Halt` beyond the limits."""
        assert graph.owner is not None
        self._check_limits(graph.owner)
        frame = Frame(graph, outer)
        if not self._policy.sees_outer_constants:
            frame.facts = {value: info and info.without_data() for value, info in frame.facts.items()}
        self._run(frame, inputs)
        return frame

    def _check_limits(self, node: Node) -> None:
        if self._effort < 0 or self._depth >= DEEPEST_NESTING:
            self.cut_short = self.cut_short or node
            raise Halt

    def _run(self, frame: Frame, inputs: Sequence[Info | None]) -> None:
        graph, facts, settle = frame.graph, frame.facts, self.declarations.settle
        amend = self._amend if graph.is_main else None
        self._depth += 1
        self._effort -= len(graph.nodes) + len(graph.initializers) + len(graph.inputs) + _INFERENCE_EFFORT
        for port, info in zip(graph.inputs, [*inputs, *[NOTHING] * len(graph.inputs)], strict=False):
            if port.value and not port.value.initializer:
                info = info and settle(frame, port.value, info)
                facts[port.value] = amend(port.value, info) if amend and info else info
        for stored in graph.initializers:
            assert isinstance(stored.owner, Value)
            owner, info = stored.owner, of_tensor(stored)
            if owner.declarations:
                info = settle(frame, owner, info)
                info = self._overridable(owner, info) if owner.is_input else info
            facts[owner] = info
        for node in graph.order:
            result = outputs, failed, disputed, agreed = self._node(frame, node)
            if self._policy.outputs:
                outputs = self._policy.outputs(frame, node, result)
            if frame.floors and node.op_type in ("Slice", "Range"):
                outputs = list(map(frame.tightened, outputs))
            if disputed:
                self.disputed = True
            if agreed:
                self.disagreeing[node] = None
            if failed:
                frame.skipped.add(node)
                if not (self._policy.knows_other_operators or node.function or signature_of(node)):
                    break  # the checker reports nothing after an operator that it does not know
            for value, info in zip(node.outputs, outputs, strict=True):
                if value:
                    info = settle(frame, value, info, failed) if value.declarations else info
                    facts[value] = amend(value, info) if amend else info
        self._depth -= 1

    def _overridable(self, value: Value, stored: Info) -> Info:
        """An initializer that is an input too: from IR 4 on, only a default."""
        if not (self._policy.minds_overriding and value.is_overridable and value.graph.is_main):
            return stored
        declared = self.declarations.of_input(value.declarations[0])
        if declared.shape != stored.shape and not shapes_clash(declared, stored):
            return (
                declared._replace(dtype=stored.dtype) if declared.kind == "tensor" else stored.without_shape()
            )
        self.used_defaults |= stored.data is not None
        return stored if self._use_defaults else stored.without_data()

    def _node(self, frame: Frame, node: Node) -> Inferred:
        if node.op_type == "Constant" and not node.function and (constant := _plain_constant(node)):
            return Inferred([constant])
        inputs, attributes = frame.operands(node), node.attributes and frame.attributes(node)
        if node.function or node.subgraphs:
            return self._node_with_body(frame, Op(node, signature_of(node), inputs, attributes))
        if node.op_type in WEIGHTED:
            inputs = without_weights(inputs)
        shape_of_node = len(node.outputs) if all(node.outputs) else tuple(map(bool, node.outputs))
        opset = node.graph.opsets.get(node.domain)
        call = (
            node.op_type,
            node.domain,
            opset,
            shape_of_node,
            attributes_key(attributes) if attributes else (),
        )
        if (known := self._results.get((call, inputs))) and known[1] in (None, frame):
            return known[0]
        self._effort -= _INFERENCE_EFFORT
        op = Op(node, signature_of(node), inputs, attributes)
        op.is_exact = node.op_type in self._exact
        form = form_of(node, inputs) if self._policy.infer is infer and shape_of_node == 1 else None
        dtype = self._dtypes.get((call, form))
        result = (dtype and infer_like(op, dtype)) or self._infer(op)
        frame.faults += op.faults
        frame.require(op.requirements)
        if op.reusable and not op.faults and not result.failed:
            self._results[call, inputs] = result, frame if op.requirements else None
            if form and not dtype and not result.disputed and signature_of(node):
                self._dtypes[call, form] = result.outputs[0].dtype
        return result

    def _infer(self, op: Op) -> Inferred:
        node = op.node
        is_other = not op.signature and self._policy.knows_other_operators
        if is_other and (later := first_signature(node.domain, node.op_type)):
            # An operator newer than the opset is one finding, and ONNX Runtime has rules of its own for some.
            op.signature = later
            result = infer(op) if self._is_inferable(op) else _failure(node)
            op.faults.clear()
            return result
        return self._policy.infer(op) if self._is_inferable(op) else _failure(node)

    def _is_inferable(self, op: Op) -> bool:
        node, formal = op.node, op.signature
        if formal is None:
            is_imported = node.opset is not None or node.domain in RUNTIME_DOMAINS
            return is_imported and bool(inferences(node.domain, node.op_type))
        if formal.deprecated or any(misfits_of(node, formal)):
            return False
        if any(attribute.reference or not attribute.is_sound for attribute in op.attributes.values()):
            return False
        if any(formal.input(at).variadic and not name for at, name in enumerate(node.proto.input)):
            return False
        return not isinstance(node.graph.root, Function) or _has_its_arguments(op, formal)

    def _node_with_body(self, frame: Frame, op: Op) -> Inferred:
        node = op.node
        try:
            if node.function:
                outputs = self._call(frame, op, node.function)
            elif op.signature and not node.domain and node.op_type in BODIES and self._is_inferable(op):
                bind_types(op, op.signature)
                bodies = Bodies(
                    frame,
                    partial(self._run_subgraph, frame),
                    self.declarations.shape_of,
                    self._policy.follows_values,
                )
                outputs = BODIES[node.op_type](op, bodies)
                for index, info in enumerate(() if op.faults else outputs):
                    check_result(op, op.signature.output(index), info)
            elif inferences(node.domain, node.op_type) and self._is_inferable(op):
                self._run_unattached(frame, node)
                result = infer(op)
                if not self._policy.knows_other_operators:
                    op.faults.clear()
                return result
            else:
                raise Halt
            return Inferred([*outputs, *[NOTHING] * len(node.outputs)][: len(node.outputs)])
        except Halt:
            self._run_unattached(frame, node)
            return _failure(node)
        finally:
            frame.faults += op.faults
            frame.requirements += op.requirements

    def _run_unattached(self, frame: Frame, node: Node) -> None:
        """The bodies of an unknown or malformed node still get checked, from what they declare."""
        if node not in frame.inner and not self.cut_short and self._policy.knows_other_operators:
            try:
                frame.inner[node] = [self._run_subgraph(frame, graph, []) for graph in node.subgraphs]
            except Halt:
                return
            for inner in frame.inner[node]:
                inner.runs = None

    def _call(self, frame: Frame, op: Op, function: Function) -> list[Info]:
        if function in self._active:
            raise Halt
        key = (function, op.inputs, attributes_key(op.attributes))
        if key not in self._calls:
            self._check_limits(op.node)
            callee = Frame(function, arguments={**function.defaults, **op.attributes})
            self._active.add(function)
            self._run(callee, [*op.inputs, *[None] * len(function.inputs)])
            self._active.remove(function)
            self._calls[key] = callee
        frame.inner[op.node] = [self._calls[key]]
        return self._calls[key].outputs

    def faults(self) -> Iterator[tuple[Fault, Reach]]:
        """Each fault that was met, with whether its frame runs."""
        for frame, runs, calls in walk(self.main):
            yield from ((fault._replace(calls=calls), runs) for fault in frame.faults)

    def limit_fault(self) -> Fault | None:
        if self.cut_short is None:
            return None
        reason = "would take too much work" if self._effort < 0 else f"nest over {DEEPEST_NESTING} deep"
        message = (
            f"Types and shapes were not checked from {self.cut_short.label} on: calls and subgraphs {reason}."
        )
        return Fault(FaultKind.ANALYSIS_CUT_SHORT, self.cut_short, message)


def reading(
    model: Model, policy: Policy = AS_RUNTIME, bindings: Bindings | None = None, *, use_defaults: bool = True
) -> Evaluation:
    """The model's evaluation under a policy. It is kept with the index, unless it is for given sizes."""
    evaluate = partial(Evaluation, model, bindings or Bindings(), policy=policy, use_defaults=use_defaults)
    if bindings not in (None, Bindings()):  # a viewer may be asked about any number of sizes
        return evaluate()
    if (key := (reading, policy, use_defaults)) not in model.facts:
        model.facts[key] = evaluate()
    return cast(Evaluation, model.facts[key])


def _has_its_arguments(op: Op, formal: Signature) -> bool:
    """Whether this call of the enclosing function passes what the node needs, in the right types."""
    for position, info in enumerate(op.inputs):
        if info is None and formal.input(position).required:
            op.report(FaultKind.OMITTED_ARGUMENT, f"needs its input {quote(op.node.proto.input[position])}.")
    for name in formal.required_attributes:
        if name not in op.attributes:
            op.report(
                FaultKind.OMITTED_ARGUMENT,
                f"needs the attribute {quote(op.node.attributes[name].reference)}.",
            )
    wanted = formal.attribute_types
    return not op.faults and all(wanted.get(name, it.type) == it.type for name, it in op.attributes.items())


def _failure(node: Node) -> Inferred:
    return Inferred([NOTHING] * len(node.outputs), failed=True)


def _plain_constant(node: Node) -> Info | None:
    """The usual Constant, which is half of many exports, needs no inference."""
    stored = node.constant
    if not isinstance(stored, Tensor) or node.inputs or node.subgraphs:
        return None
    if len(node.attributes) == len(node.outputs) == 1 and (formal := signature_of(node)):
        info, (given,) = of_tensor(stored), node.attributes.values()
        is_allowed = not info.dtype or info.type_string in formal.outputs[0].types
        if is_allowed and formal.attribute_types.get(given.name) == given.type:
            return info
    return None
