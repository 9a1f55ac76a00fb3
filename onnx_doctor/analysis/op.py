"""A node with what is known of its operands: what an operator's inference, cost and rules work from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.axis_conditions import Condition, condition_for
from onnx_doctor.analysis.algebra.clauses import Cause, Clause, Comparison, Requirement, is_known, simplified
from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim, Expr, Shape
from onnx_doctor.analysis.faults import Fault, FaultKind, Halt
from onnx_doctor.analysis.schemas import Signature
from onnx_doctor.analysis.value_facts import MOST_INTEGERS, NOTHING, Info, shape_text
from onnx_doctor.model.attributes import Attribute
from onnx_doctor.model.index import Node, Value
from onnx_doctor.model.tensors import Tensor
from onnx_doctor.text.wording import listing, quote

Operand = int | str
"""A position, or a formal input's name in the schema."""


class Op:
    """Reading never fails: what is absent or not known comes as `NOTHING`, `UNKNOWN` or None."""

    __slots__ = (
        "attributes",
        "faults",
        "inputs",
        "is_exact",
        "node",
        "outputs",
        "requirements",
        "reusable",
        "signature",
    )

    def __init__(
        self,
        node: Node,
        signature: Signature | None,
        inputs: Sequence[Info | None],
        attributes: Mapping[str, Attribute],
        outputs: Sequence[Info] = (),
    ) -> None:
        self.node = node
        self.signature = signature
        self.inputs = inputs
        """None for an omitted operand."""
        self.attributes = attributes
        """With references to the enclosing function's attributes resolved."""
        self.outputs = outputs
        """Empty while they are being inferred."""
        self.faults: list[Fault] = []
        self.requirements: list[Requirement] = []
        self.is_exact = False
        """Whether shapes must be right for tiny inputs too, however ugly that makes them."""
        self.reusable = True
        """Whether the result holds for any node with the same attributes and operand facts."""

    @property
    def version(self) -> int:
        """The opset that introduced this version of the operator."""
        return self.signature.version if self.signature else self.node.opset or 0

    def position(self, operand: Operand) -> int | None:
        """Where that operand is; None if the node omits it."""
        if isinstance(operand, str):
            operand = self.signature.input_positions.get(operand, -1) if self.signature else -1
        return operand if 0 <= operand < len(self.inputs) and self.inputs[operand] is not None else None

    def has(self, operand: Operand) -> bool:
        return self.position(operand) is not None

    def input(self, operand: Operand) -> Info:
        if isinstance(operand, str):
            operand = self.signature.input_positions.get(operand, -1) if self.signature else -1
        return (0 <= operand < len(self.inputs) and self.inputs[operand]) or NOTHING

    def output(self, position: int = 0) -> Info:
        return self.outputs[position] if position < len(self.outputs) else NOTHING

    def shape(self, operand: Operand) -> Shape | None:
        return self.input(operand).shape

    def dim(self, operand: Operand, axis: int) -> Dim:
        shape = self.shape(operand)
        return shape[axis] if shape is not None and -len(shape) <= axis < len(shape) else UNKNOWN

    def data(self, operand: Operand) -> tuple[Any, ...] | None:
        """The elements, of which some may be symbolic or `UNKNOWN`."""
        return self.input(operand).data

    def numbers(self, operand: Operand) -> tuple[Any, ...] | None:
        """The elements, if all are known numbers."""
        data = self.data(operand)
        return None if data is None or any(isinstance(element, Expr) for element in data) else data

    def elements(self, operand: Operand) -> tuple[Any, ...] | None:
        """Like `data`, but all `UNKNOWN` for a small tensor of which only the size is known."""
        info = self.input(operand)
        if info.data is None and isinstance(size := info.size, int) and size <= MOST_INTEGERS:
            return (UNKNOWN,) * size
        return info.data

    def scalar(self, operand: Operand) -> Any:
        """The only element, or `UNKNOWN`."""
        data = self.data(operand)
        return data[0] if data is not None and len(data) == 1 else UNKNOWN

    def tensor(self, operand: Operand) -> Tensor | None:
        """The stored constant behind an operand, of any size."""
        value = self.value(operand)
        return value.constant if value else None

    def value(self, operand: Operand) -> Value | None:
        position = self.position(operand)
        self.reusable = False
        return None if position is None else self.node.inputs[position]

    def attribute(self, name: str, default: Any = None) -> Any:
        """Its value, else the schema's default, else `default`."""
        if (attribute := self.attributes.get(name)) and (value := attribute.value) is not None:
            if self.signature or default is None or type(value) is type(default):
                return value
            if not self.outputs:  # without a schema, nothing has checked the attribute's type
                raise Halt
        return self.signature.defaults.get(name, default) if self.signature else default

    def name(self, operand: Operand) -> str:
        position = self.position(operand)
        return quote("" if position is None else self.node.proto.input[position])

    def label(self, operand: Operand) -> str:
        """`'W' [8,3]`, for a message."""
        shape = self.shape(operand)
        return self.name(operand) if shape is None else f"{self.name(operand)} {shape_text(shape)}"

    # The rest is for inference. A message goes on from the node's label: "has ...", "needs ...".

    def report(
        self,
        kind: FaultKind,
        message: str,
        *,
        certain: bool = True,
        suggestion: str | None = None,
        condition: Condition | None = None,
        casts: Mapping[int, int] | None = None,
    ) -> None:
        """Record a fault and go on."""
        self.faults.append(
            Fault(
                kind,
                self.node,
                f"{self.node.label} {message}",
                certain,
                suggestion,
                condition=condition,
                casts=casts,
            )
        )

    def fail(self, kind: FaultKind, message: str, *, suggestion: str | None = None) -> NoReturn:
        """Record that the node cannot run, and leave its output shapes unknown."""
        self.report(kind, message, suggestion=suggestion)
        raise Halt

    def ranked(self, operand: Operand, *ranks: int) -> Shape:
        """The shape, which must have one of these ranks. If unknown, the first rank is assumed."""
        shape = self.shape(operand)
        if shape is None:
            return (UNKNOWN,) * ranks[0]
        if len(shape) not in ranks:
            wanted = f"rank {listing(sorted(ranks), 'or')}"
            self.fail(
                FaultKind.RANK_MISMATCH,
                f"needs {wanted} for {self.label(operand)}, which has rank {len(shape)}.",
            )
        return shape

    def at_least(self, operand: Operand, rank: int) -> Shape | None:
        shape = self.shape(operand)
        if shape is not None and len(shape) < rank:
            message = f"needs rank {rank} or more for {self.label(operand)}, which has rank {len(shape)}."
            self.fail(FaultKind.RANK_MISMATCH, message)
        return shape

    def axis(self, axis: int, rank: int, what: str = "axis") -> int:
        """`axis` counted from the front. It must be in range."""
        if not -rank <= axis < rank:
            allowed = f"rank {rank} allows {-rank} to {rank - 1}" if rank else "a scalar has no axes"
            self.fail(FaultKind.AXIS_OUT_OF_RANGE, f"has {what} {axis}, but {allowed}.")
        return axis % rank

    def axes(self, axes: Sequence[int], rank: int) -> list[int]:
        """Like `axis`, for a list in which none may repeat."""
        counted = [self.axis(axis, rank) for axis in axes]
        if len(set(counted)) < len(counted):
            self.fail(FaultKind.AXIS_OUT_OF_RANGE, f"names one axis twice in {shape_text(axes)}.")
        return counted

    def equal(
        self,
        a: Dim,
        b: Dim,
        message: str,
        kind: FaultKind = FaultKind.DIMENSION_MISMATCH,
        unless: Clause = (),
    ) -> Dim:
        """The size that two dimensions must share. `message` says how they clash, if they do.

        Where that depends on the inputs' sizes, it is kept as a requirement, which `unless` may waive.
        """
        if a == b or b is UNKNOWN:
            return a
        if a is UNKNOWN:
            return b
        if isinstance(a, int) and isinstance(b, int):
            self.fail(kind, message)
        self._match(a, b, message, kind, unless)
        return b if isinstance(b, int) else a

    def divisible(
        self, dim: Dim, divisor: Dim, message: str, kind: FaultKind = FaultKind.DIMENSION_MISMATCH
    ) -> None:
        """`divisor` must divide `dim`."""
        if isinstance(dim, int) and isinstance(divisor, int) and divisor and dim % divisor:
            self.fail(kind, message)
        rest, step = dims.cancel(dim, divisor, keep_zeros=True)
        if step not in (0, 1):
            self.require(message, Comparison(step, "==", 0), Comparison(rest, "%", step))

    def at_most(
        self,
        a: Dim,
        b: Dim,
        message: str,
        kind: FaultKind = FaultKind.DIMENSION_MISMATCH,
        cause: Cause = Cause.SHAPE,
    ) -> None:
        """`a` must not exceed `b`."""
        if Comparison(a, "<=", b).verdict is False:
            self.fail(kind, message)
        self.require(message, Comparison(a, "<=", b), cause=cause)

    def require(self, message: str, *alternatives: Comparison, cause: Cause = Cause.SHAPE) -> None:
        """Keep, for the contract, that one of these must hold. It is no fault here if none can.

        What cannot be stated is kept as a doubt. But for an operand of unknown sizes, that is one already.
        """
        known = tuple(each for each in alternatives if is_known((each,)))
        is_whole = len(known) == len(alternatives)
        if not is_whole and (cause == Cause.MIXES or any(info and info.is_vague for info in self.inputs)):
            return
        if (clause := simplified(known)) is not None:
            found = Requirement(clause, self.node, message, cause)
            is_stated = is_whole and (clause or not found.is_necessary)
            self.requirements.append(found if is_stated else found._replace(cause=Cause.DOUBT))

    def doubt(self, message: str) -> None:
        """The node has a requirement on sizes that cannot be stated, so the contract is not complete."""
        self.require(message, cause=Cause.DOUBT)

    def soften(self, cause: Cause) -> None:
        """What it has required so far is what the node means, but ONNX Runtime may run it regardless."""
        self.requirements[:] = [
            each._replace(cause=cause) if each.is_necessary else each for each in self.requirements
        ]

    def filled(self, operand: Operand, axes: slice) -> None:
        """These axes must not be empty."""
        for size in (self.shape(operand) or ())[axes]:
            if isinstance(size, Expr) and size.low < 1:
                self.require(
                    f"cannot take {self.label(operand)} when it is empty.",
                    Comparison(1, "<=", size),
                    cause=Cause.WINDOW,
                )

    def expect(
        self, operand: Operand, wanted: Sequence[Dim], kind: FaultKind = FaultKind.DIMENSION_MISMATCH
    ) -> Shape:
        """The operand, if it is given, must have this shape. Returns what both say of it."""
        shape = self.shape(operand)
        if shape is None or shape == tuple(wanted):
            return tuple(wanted)
        if len(shape) == len(wanted) and all(size is UNKNOWN for size in wanted):
            return shape
        message = f"needs the shape {shape_text(wanted)} for {self.label(operand)}."
        if len(shape) != len(wanted):
            self.fail(FaultKind.RANK_MISMATCH if kind == FaultKind.DIMENSION_MISMATCH else kind, message)
        return tuple(self.equal(a, b, message, kind) for a, b in zip(wanted, shape, strict=True))

    def broadcast(self, shapes: Sequence[Shape | None], message: str | None = None) -> Shape | None:
        """The shape that these broadcast to. The default message names all operands."""
        result: Shape = ()
        for shape in shapes:
            if shape is not None and shape != result:
                rank = max(len(shape), len(result))
                pairs = zip(
                    (1,) * (rank - len(result)) + result, (1,) * (rank - len(shape)) + shape, strict=True
                )
                result = tuple([self._broadcast_dim(a, b, message) for a, b in pairs])
        return None if None in shapes else result

    def broadcast_to(self, operand: Operand, target: Shape | None) -> None:
        """The operand, if it is given, must broadcast to `target` without changing it."""
        shape = self.shape(operand)
        if shape is None or target is None:
            return
        message = f"cannot broadcast {self.label(operand)} to {shape_text(target)}."
        if len(shape) > len(target):
            self.fail(FaultKind.BROADCAST_MISMATCH, message)
        for own, wanted in zip(reversed(shape), reversed(target), strict=False):
            if isinstance(own, int) and own != 1:
                self.equal(own, wanted, message, FaultKind.BROADCAST_MISMATCH)
            elif own != wanted:
                self.require(message, Comparison(own, "==", wanted), Comparison(own, "==", 1))

    def _broadcast_dim(self, a: Dim, b: Dim, message: str | None) -> Dim:
        if a != b and a != 1 and b != 1 and UNKNOWN not in (a, b):
            labels = (self.label(position) for position in range(len(self.inputs))[:8] if self.has(position))
            message = message or f"cannot broadcast {listing(labels)}: {a} against {b}."
            if isinstance(a, int) and isinstance(b, int):
                self.fail(FaultKind.BROADCAST_MISMATCH, message)
            ones = (Comparison(a, "==", 1), Comparison(b, "==", 1))
            self._match(a, b, message, FaultKind.BROADCAST_MISMATCH, ones, or_one=True)
        return dims.broadcast(a, b)

    def _match(
        self, a: Dim, b: Dim, message: str, kind: FaultKind, unless: Clause, *, or_one: bool = False
    ) -> None:
        condition = condition_for(a, b, or_one=or_one)
        if condition and condition.is_impossible:
            self.fail(kind, message)
        if condition and not condition.variable:
            self.report(
                FaultKind.DIMENSION_NAME_CONFLICT,
                message,
                certain=False,
                condition=condition._replace(clash=kind),
            )
        left, right = dims.cancel(a, b, keep_zeros=True)
        clause = (Comparison(left, "==", right), *unless)
        if (kept := simplified(clause if is_known(clause) else clause[:1])) is not None:
            cause = Cause.SHAPE if is_known(clause) else Cause.DOUBT
            self.requirements.append(
                Requirement(kept, self.node, message, cause, bool(condition and condition.variable))
            )
