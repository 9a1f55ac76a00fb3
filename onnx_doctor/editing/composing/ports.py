"""Which ports are joined, whether they fit, and which remain."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from onnx_doctor.analysis.inference.evaluator import reading
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.value_facts import NOTHING, Info, from_proto, types_clash
from onnx_doctor.editing.composing.errors import CompositionError
from onnx_doctor.model.equality import are_identical
from onnx_doctor.model.index import Declaration, Model
from onnx_doctor.model.memo import once_per_model
from onnx_doctor.text.suggestions import did_you_mean
from onnx_doctor.text.wording import listing, printable, quote

Pairs = Sequence[tuple[str, str]]


class Join(NamedTuple):
    source: Declaration
    """An output of the first graph, or an input that both share."""
    target: Declaration
    inferred: Info
    """What the analysis knows of the source."""


def declared(port: Declaration) -> Info:
    return from_proto(port.proto.type) if port.proto else NOTHING


@once_per_model
def analysis_of(model: Model) -> Analysis:
    """Its shapes only. Judging its faults would take further passes."""
    return Analysis(reading(model), [])


def inferred_ports(model: Model) -> dict[Declaration, Info]:
    """Nothing can be inferred of a bare graph, whose opset is not known."""
    ports = (*model.graph.inputs, *model.graph.outputs)
    if model.is_bare:
        return dict.fromkeys(ports, NOTHING)
    analysis = analysis_of(model)
    return {port: analysis.info(port.value) for port in ports}


def joins_for(first: Model, second: Model, io_map: Pairs, shared: Sequence[str]) -> list[Join]:
    """One per joined input of the second graph."""
    sources = {"output": _by_name(first.graph.outputs), "input": _by_name(first.graph.inputs)}
    targets = _by_name(second.graph.inputs)
    inferred = inferred_ports(first) if io_map or _has_defaults(first, shared) else {}
    joins: dict[str, Join] = {}
    wanted = [("output", *pair) for pair in io_map] + [("input", name, name) for name in shared]
    for role, source_name, target_name in wanted:
        source = _port(sources[role], source_name, f"The first graph has no {role}")
        target = _port(targets, target_name, "The second graph has no input")
        join = Join(source, target, inferred.get(source, NOTHING))
        earlier = joins.setdefault(target_name, join).source
        if earlier is not source:
            raise CompositionError(
                f"Input {quote(target_name)} cannot be fed by both {quote(earlier.name)} "
                f"and {quote(source_name)}."
            )
        _require_fit(join)
    return list(joins.values())


def _has_defaults(model: Model, inputs: Sequence[str]) -> bool:
    """Of an input without one, nothing is known beyond its declaration."""
    return any(value.initializer for name in inputs if (value := model.graph.values.get(name)))


def shared_defaults(joins: Iterable[Join]) -> Iterator[str]:
    """A shared input has the first graph's default. Refuses two that differ, and says where one is lost."""
    for source, target, _ in joins:
        ours, theirs = (port.value and port.value.initializer for port in (source, target))
        if source.role != "input" or not theirs:
            continue
        if not ours:
            yield f"Input {quote(source.name)} must be fed, as only the second model had a default for it."
        elif not are_identical(ours, theirs):
            raise CompositionError(
                f"The models have different defaults for input {quote(source.name)}, and a shared input "
                "can have only one. Keep the two apart with --prefix1 or --prefix2."
            )


def _by_name(ports: Iterable[Declaration]) -> dict[str, Declaration]:
    return {port.name: port for port in ports}


def _port(ports: dict[str, Declaration], name: str, complaint: str) -> Declaration:
    if name not in ports:
        raise CompositionError(f"{complaint} {quote(name)}. It has {_listed(ports)}.")
    return ports[name]


def _listed(names: Iterable[str]) -> str:
    return listing(map(quote, names), most=30) or "none"


def _require_fit(join: Join) -> None:
    wanted = declared(join.target)
    for given in (declared(join.source), join.inferred):
        cause = (
            "types (dtype)"
            if types_clash(given, wanted)
            else "shapes"
            if _shapes_clash(given, wanted)
            else ""
        )
        if cause:
            raise CompositionError(
                f"{join.source.role.capitalize()} {quote(join.source.name)} is {given}, but input "
                f"{quote(join.target.name)} of the second graph takes {wanted}: their {cause} differ."
            )


def _shapes_clash(a: Info, b: Info) -> bool:
    if a.element and b.element:
        return _shapes_clash(a.element, b.element)
    if a.shape is None or b.shape is None:
        return False
    fixed = [
        (x, y) for x, y in zip(a.shape, b.shape, strict=False) if isinstance(x, int) and isinstance(y, int)
    ]
    return a.rank != b.rank or any(x != y for x, y in fixed)


def choose(
    sides: tuple[list[Declaration], list[Declaration]],
    joined: set[Declaration],
    wanted: Sequence[str] | None,
    prefixes: tuple[str, str],
    role: str,
) -> set[Declaration]:
    """The inputs, or the outputs, that remain: those `wanted`, or else those that are not joined.

    A port may be named with or without its graph's prefix. A joined output may be chosen.
    """
    if not wanted:
        return {port for side in sides for port in side} - joined
    prefixed: dict[str, list[Declaration]] = {}
    plain: dict[str, list[Declaration]] = {}
    for side, prefix in zip(sides, prefixes, strict=True):
        for port in side:
            prefixed.setdefault(prefix + port.name, []).append(port)
            plain.setdefault(port.name, []).append(port)
    chosen: set[Declaration] = set()
    for name in wanted:
        ports = prefixed.get(name) or plain.get(name)
        if not ports:
            raise CompositionError(
                f"Neither graph has an {role} {quote(name)}. They have {_listed(prefixed)}."
                f"{did_you_mean(name, prefixed)}"
            )
        free = [port for port in ports if port not in joined]
        if not free and role == "input":
            raise CompositionError(
                f"Input {quote(name)} is joined to the first graph, so it cannot stay an input."
            )
        if name not in prefixed and len({port.graph for port in free}) > 1:
            spellings = listing((quote(prefix + name) for prefix in prefixes), "or")
            raise CompositionError(f"Both graphs have an {role} {quote(name)}. Write {spellings}.")
        chosen.update(free or ports)
    return chosen


def guess_io_map(first: Model, second: Model, shared: Sequence[str]) -> list[tuple[str, str]]:
    """Equal names, or else the only output to the only input. Sharing an input is a link by itself."""
    outputs = _by_name(first.graph.outputs)
    inputs = _by_name(port for port in second.graph.inputs if port.name not in shared)
    required = [name for name, port in inputs.items() if not (port.value and port.value.initializer)]
    if equal := [(name, name) for name in required if name in outputs]:
        return equal
    if len(outputs) == len(required) == 1:
        return [(next(iter(outputs)), required[0])]
    if shared:
        return []
    lines = ["It is not clear what to join. Say so with --io-map OUT_NAME=IN_NAME."]
    for title, ports in (
        ("Outputs of the first model:", list(outputs.values())),
        ("Inputs of the second model:", [inputs[name] for name in required]),
    ):
        lines += [title, *([f"  {printable(port.name)}  {declared(port)}" for port in ports] or ["  none"])]
    raise CompositionError("\n".join(lines))
