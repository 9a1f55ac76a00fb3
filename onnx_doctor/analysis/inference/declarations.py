"""Declared types against inferred ones.

What a model declares about a computed value is compared with what was inferred, and then set
aside, so that a stale declaration is one finding and misleads nothing downstream. It is believed
only where inference has nothing to say.
"""

from __future__ import annotations

import re

from onnx import TensorProto

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.axis_conditions import Condition, condition_for
from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim, named_dim
from onnx_doctor.analysis.algebra.input_axes import input_axes
from onnx_doctor.analysis.algebra.parsing import meaning_of
from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.analysis.faults import Fault, FaultKind
from onnx_doctor.analysis.folding import folded
from onnx_doctor.analysis.inference.frames import Frame
from onnx_doctor.analysis.structure.half_casts import HalfCast, half_casts
from onnx_doctor.analysis.value_facts import (
    INDEX_TYPES,
    Info,
    Span,
    from_proto,
    refine,
    shapes_clash,
    tensor,
    types_clash,
)
from onnx_doctor.model.index import Declaration, Function, Graph, Model, Value
from onnx_doctor.text.wording import quote

NEGATIVE_VARINT = re.compile(rb"[\x80-\xff]{9}\x01")
"""A negative number on the wire. Few types hold these bytes for another reason."""
_MASK = Span(0, 1, "at most")
"""What an integer input that is named as a mask holds. Such a span refuses no size and makes no error."""


class Declarations:
    _negatives = False
    """Whether a negative size is a number, rather than a way to say "dynamic"."""

    def __init__(self, model: Model, bindings: Bindings) -> None:
        self.says_more = False
        """Whether a declaration gives a size that inference does not, which `onnx.checker` would build on."""
        self._bindings = bindings
        self._sizes = bindings.sizes(model)
        declared = input_axes(model)
        for name in declared.keys() - self._sizes.keys() if self._sizes else ():
            if isinstance(size := meaning_of(name, self._sizes), int) and size >= 0:
                self._sizes[name] = size
        self.axes = {
            name: axis
            for name, axis in declared.items()
            if name not in self._sizes and not any(bindings.fixes(port.name) for port, _ in axis.places[:1])
        }
        """Those that the bindings leave open."""
        self._symbols = {name: axis.symbol for name, axis in self.axes.items()}
        self._parsed: dict[bytes, Info] = {}
        self._read: dict[Declaration, Info] = {}
        self._agreeing: set[tuple[Graph, Info, Info]] = set()
        """The declared and inferred types that were compared without a fault."""
        self._meanings: dict[str, Dim] = self._symbols | self._sizes
        self._inputs = {port: self._read_input(port) for port in model.graph.inputs}

    def of_input(self, port: Declaration) -> Info:
        """An input of the main graph, with a symbol or a bound size for every dynamic axis."""
        return self._inputs[port]

    def _read_input(self, port: Declaration) -> Info:
        info = self._declared(port)
        if info.kind == "tensor" and (bound := self._bindings.input_shapes.get(port.name)) is not None:
            info = info._replace(shape=bound)
        if info.kind == "tensor" and port.name in self._bindings.values:
            return folded((1,) * (info.rank or 0), info.dtype, [self._bindings.values[port.name]])
        if info.dtype in INDEX_TYPES and port.name.lower().endswith("mask"):
            info = info._replace(span=_MASK)
        if info.shape is None:
            return info
        shape = [
            self._meanings.get(f"{dims.ANONYMOUS}{port.name}.{at}", dim)
            if dim is UNKNOWN
            else dims.substitute(dim, self._sizes)
            for at, dim in enumerate(info.shape)
        ]
        return info._replace(shape=tuple(shape))

    def _declared(self, declaration: Declaration) -> Info:
        assert declaration.proto is not None  # only a function's ports lack one
        if known := self._read.get(declaration):
            return known
        key = declaration.proto.type.SerializeToString()
        if key not in self._parsed:
            self._parsed[key] = from_proto(declaration.proto.type, self._named, negatives=self._negatives)
            # The checker computes with a -1 as with any other number.
            self.says_more = self.says_more or bool(NEGATIVE_VARINT.search(key))
        return self._read.setdefault(declaration, self._parsed[key])

    def _named(self, name: str) -> Dim:
        return self._symbols.get(name) or named_dim(name)

    def shape_of(self, port: Declaration) -> Info:
        """What an input of a subgraph declares, less the names that are not the main inputs'."""
        return self._believed(self._declared(port))

    def _believed(self, declared: Info) -> Info:
        def known(dim: Dim) -> Dim:
            name = dims.symbol_name(dim)
            return dim if name is None or name in self.axes else self._sizes.get(name, UNKNOWN)

        shape = declared.shape and tuple(map(known, declared.shape))
        return declared._replace(shape=shape, element=declared.element and self._believed(declared.element))

    def settle(self, frame: Frame, value: Value, inferred: Info, failed: bool = False) -> Info:
        """Compare, and return the facts to go on with."""
        if inferred.dtype == TensorProto.FLOAT and (cast := half_casts(value.graph.model).get(value)):
            frame.faults.append(_half_cast_fault(value, cast))
            return inferred._replace(dtype=cast.dtype, data=None)
        own, heeded = self._entries(value)
        if heeded is None:
            return inferred
        declared, faults = self._declared(heeded), len(frame.faults)
        is_plain = len(own) == 1 and heeded.role == "value_info" and not failed
        pair = (value.graph, declared, inferred.without_data()) if is_plain else None
        if pair in self._agreeing:
            return inferred
        # A function may be called with other types than it was traced with.
        for entry in () if isinstance(value.graph, Function) else own:
            self._compare(frame, entry, inferred, is_heeded=entry is heeded)
        if failed or not inferred.type_string:
            return refine(inferred, self._stand_in(declared))
        self.says_more = self.says_more or _merged(inferred, declared) is not inferred
        if pair and len(frame.faults) == faults:
            self._agreeing.add(pair)
        return inferred

    def _stand_in(self, declared: Info) -> Info:
        """What a declaration is taken to say where inference has nothing."""
        return self._believed(declared)

    def _entries(self, value: Value) -> tuple[list[Declaration], Declaration | None]:
        """Its declarations, and the one that onnx heeds: the output's, else the input's, else the last."""
        own = [entry for entry in reversed(value.declarations) if entry.graph is value.graph and entry.proto]
        if len(own) == 1:
            return own, own[0] if self._declared(own[0]).kind != "unknown" else None
        own.sort(key=lambda entry: ("output", "input", "value_info").index(entry.role))
        return own, next((entry for entry in own if self._declared(entry).kind != "unknown"), None)

    def _compare(self, frame: Frame, entry: Declaration, inferred: Info, *, is_heeded: bool) -> None:
        declared = self._declared(entry)
        if declared.kind == "sparse_tensor" and inferred.kind == "tensor":
            declared = declared._replace(kind="tensor")
        if declared[:3] == inferred[:3] and not declared.element:
            return
        if entry.role == "input" and entry.graph.is_main and not (entry.value and entry.value.initializer):
            return
        if types_clash(declared, inferred):
            fault = _fault(
                FaultKind.DECLARED_TYPE_MISMATCH, entry, declared.type_text, inferred.type_text, inferred
            )
            frame.faults.append(fault._replace(certain=is_heeded))
        elif entry.role == "input" and (owner := entry.graph.owner) and owner.op_type == "Loop":
            return  # a carried value may change its shape, so the initial one binds nothing
        elif shapes_clash(declared, inferred):
            fault = _fault(
                FaultKind.DECLARED_SHAPE_MISMATCH, entry, _text(declared), _text(inferred), inferred
            )
            frame.faults.append(fault._replace(certain=is_heeded, needs_checker=True))
        elif entry.role != "input" and declared.shape and inferred.shape:
            self._compare_axes(frame, entry, declared, inferred)

    def _compare_axes(self, frame: Frame, entry: Declaration, declared: Info, inferred: Info) -> None:
        for said, real in zip(declared.shape or (), inferred.shape or (), strict=True):
            if said == real or UNKNOWN in (said, real):
                continue
            if isinstance(said, int):
                condition = condition_for(real, said)
                kind = (
                    FaultKind.DECLARED_SHAPE_MISMATCH
                    if condition and condition.is_impossible
                    else FaultKind.FROZEN_DECLARATION
                )
            elif entry.graph.is_main and (name := dims.symbol_name(said)):
                differs = _differ(self._meanings.setdefault(name, real), real)
                condition, kind = (
                    Condition(frozenset([name]), sizes=(self._meanings[name], real)) if differs else None,
                    FaultKind.DIMENSION_NAME_CONFLICT,
                )
            else:
                continue
            if condition:
                fault = _fault(kind, entry, _text(declared), _text(inferred), inferred)
                frame.faults.append(fault._replace(certain=False, condition=condition))
                return


class BelievedDeclarations(Declarations):
    """As `onnx.checker` takes them: a declared size wins, and names of axes mean nothing."""

    _negatives = True

    def _read_input(self, port: Declaration) -> Info:
        return self._declared(port)

    def settle(self, frame: Frame, value: Value, inferred: Info, failed: bool = False) -> Info:
        _, heeded = self._entries(value)
        if heeded is None or isinstance(value.graph, Function):
            return inferred
        self._compare(frame, heeded, inferred, is_heeded=True)
        return _merged(inferred, self._declared(heeded))

    def _compare_axes(self, frame: Frame, entry: Declaration, declared: Info, inferred: Info) -> None:
        """The checker compares numbers only."""


def _differ(a: Dim, b: Dim) -> bool:
    """Whether two sizes differ whatever the inputs are, but for chance."""
    is_comparable = isinstance(a, int) or isinstance(b, int) or a.symbols == b.symbols
    if a == b or not is_comparable or dims.is_clamped(a) or dims.is_clamped(b):
        return False
    return dims.when_large(a) != dims.when_large(b)


def _merged(inferred: Info, declared: Info) -> Info:
    """As onnx merges them: a declared size beats a symbol. `inferred` itself if that adds nothing."""
    if inferred.kind == "unknown":
        return declared
    if inferred.element and declared.element:
        element = _merged(inferred.element, declared.element)
        return inferred if element is inferred.element else inferred._replace(element=element)
    if declared.shape is None or inferred.kind != declared.kind or shapes_clash(inferred, declared):
        return inferred
    pairs = zip(inferred.shape or declared.shape, declared.shape, strict=True)
    shape = tuple(said if isinstance(said, int) else real for real, said in pairs)
    return inferred if shape == inferred.shape else inferred._replace(shape=shape)


def _text(info: Info) -> str:
    return f"{info.kind}({_text(info.element)})" if info.element else str(info)


def _half_cast_fault(result: Value, cast: HalfCast) -> Fault:
    use = "is read" if cast.is_for_output else "is declared and used"
    half = tensor(None, cast.dtype).type_text
    message = f"{cast.node.label} casts to float32, but its result {quote(result.name)} {use} as {half}."
    advice = "Let the nodes that read this output take the value from before the Cast."
    return Fault(
        FaultKind.HALF_CONVERTED_CAST, cast.node, message, suggestion=advice if cast.is_for_output else None
    )


def _fault(kind: FaultKind, entry: Declaration, declared: str, real: str, inferred: Info) -> Fault:
    value = entry.value
    assert value is not None
    if value.producer:
        source = f"{value.producer.label} produces"
    elif value.initializer:
        source = "its initializer is"
    else:
        source = f"{entry.graph.owner.label} passes" if entry.graph.owner else "the input is"
    subject = "The value_info of" if entry.role == "value_info" else entry.role.capitalize()
    message = f"{subject} {quote(entry.name)} is declared as {declared}, but {source} {real}."
    return Fault(
        kind, value if entry.role == "value_info" else entry, message, declaration=entry, inferred=inferred
    )
