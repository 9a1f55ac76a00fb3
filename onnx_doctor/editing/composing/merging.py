"""Joining the second of two graphs to the first, in place."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from onnx import NodeProto

from onnx_doctor.analysis.structure.namesakes import capturing_inputs
from onnx_doctor.editing.composing import appending, overlap
from onnx_doctor.editing.composing.errors import CompositionError
from onnx_doctor.editing.composing.functions import reconcile_functions
from onnx_doctor.editing.composing.ports import (
    Join,
    Pairs,
    analysis_of,
    choose,
    declared,
    joins_for,
    shared_defaults,
)
from onnx_doctor.editing.composing.prefixing import Categories, prefix_model
from onnx_doctor.editing.composing.symbols import clear_negative_sizes, separate_symbols
from onnx_doctor.editing.composing.versions import require_equal_versions
from onnx_doctor.editing.editor import Editor, append_copies
from onnx_doctor.editing.names import follow_renames, rename_values, require_storable
from onnx_doctor.editing.opsets.imports import import_standard_opset, standard_opset, takes
from onnx_doctor.editing.prune import prune_ports
from onnx_doctor.editing.shapes.declarations import (
    drop_false_names,
    drop_false_sizes,
    hand_over,
    inner_named_axes,
)
from onnx_doctor.model.build import reindex
from onnx_doctor.model.index import Model, Value
from onnx_doctor.text.wording import counted, listing, quote


class Request(NamedTuple):
    io_map: Pairs
    inputs: Sequence[str] | None = None
    outputs: Sequence[str] | None = None
    prefix1: str | None = None
    prefix2: str | None = None
    name: str | None = None
    doc_string: str | None = None
    shared_inputs: Sequence[str] = ()
    rename_clashes: bool = False
    """Whether values, functions and metadata keys that clash are renamed, rather than refused."""


def merge(first: Model, second: Model, request: Request) -> list[str]:
    """Make `first.proto` the merged graph or model, and say what was renamed. Both are used up."""
    notes: list[str] = []
    if not first.is_bare:
        _require_mergeable(first, second)
    if confused := [quote(value.name) for each in (first, second) for value in capturing_inputs(each)]:
        notes.append(
            f"Renamed the subgraph input {listing(confused)}, which ONNX Runtime can read in place of an "
            "outer value. If it did, a wrong result now changes."
        )
    first, second = _with_scopes_apart(first), _with_scopes_apart(second)
    joins = joins_for(first, second, request.io_map, request.shared_inputs)
    notes += shared_defaults(joins)
    if not first.is_bare:
        notes += _guard_shapes(first, second, joins)
    if clear_negative_sizes(first, second, joins):
        notes.append("Sizes of -1 are now left unknown, as the joined ports spell them differently.")
    if symbols := separate_symbols(first, second, joins):
        pairs = listing(f"{quote(old)} to {quote(new)}" for old, new in symbols.items())
        notes.append(
            f"Renamed the second model's dimension {pairs}: the first uses the name for another axis."
        )
    first, second = _keep_ports(first, second, joins, request)
    sources = {join.target.name: join.source.name for join in joins}
    first, renames1 = _prefixed(first, request.prefix1, request.shared_inputs)
    second, renames2 = _prefixed(second, request.prefix2, ())
    sources = {
        renames2.get(target, target): renames1.get(source, source) for target, source in sources.items()
    }
    renamed = {"node": overlap.rename_clashing_nodes(first.graph, second.graph)}
    if not first.is_bare:
        functions, renamed["function"] = reconcile_functions(first, second, rename=request.rename_clashes)
        append_copies(first.proto.functions, (function.proto for function in functions))
        notes += appending.append_header(first, second, rename=request.rename_clashes)
    renamed["value"] = _connect(first, second, sources, request)
    notes += appending.append_graph(first.proto.graph, second.proto.graph, request.name, request.doc_string)
    if not first.is_bare:
        appending.carry_unknown_fields(first.proto, second.proto)
    if counts := [counted(count, kind) for kind, count in renamed.items() if count]:
        notes.insert(0, f"Renamed {listing(counts)}, as both models used the name.")
    return notes


def _require_mergeable(first: Model, second: Model) -> None:
    require_equal_versions(first, second)
    for side, model in (("first", first), ("second", second)):
        if model.proto.training_info:
            raise CompositionError(
                f"The {side} model has training_info, which describes how to train that model alone. "
                "Clear that field to merge the models for inference."
            )


def _with_scopes_apart(model: Model) -> Model:
    return reindex(model) if Editor(model).separate_scopes() else model


def _guard_shapes(first: Model, second: Model, joins: list[Join]) -> Iterator[str]:
    """A runtime builds on declared shapes, and a stale one that did no harm may do so among other nodes."""
    handed = [join for join in joins if join.source.role == "output"]
    for side, model, joined in (("first", first, bool(handed)), ("second", second, False)):
        if (joined or _builds_on_declarations(model)) and (count := drop_false_sizes(analysis_of(model))):
            yield f"Cleared {counted(count, 'stale shape')} of the {side} model."
    if count := sum(
        drop_false_names(analysis_of(each)) for each in (first, second) if inner_named_axes(each)
    ):
        yield f"Cleared the name of an input's axis from {counted(count, 'shape')} where the size may differ."
    for source, target, inferred in handed:
        if source.value and not source.value.is_input:
            hand_over(source.value, inferred.shape, declared(target).shape)


def _builds_on_declarations(model: Model) -> bool:
    """Whether a computed value that has a declaration is read, or is in a subgraph."""
    graph = model.graph
    is_read = any(port.value and port.value.consumers for port in graph.outputs)
    return is_read or bool(graph.value_info) or len(model.main_scopes) > 1


def _keep_ports(first: Model, second: Model, joins: list[Join], request: Request) -> tuple[Model, Model]:
    """Afterwards the two have the result's ports, and the second its joined inputs too."""
    a, b, prefixes = first.graph, second.graph, (request.prefix1 or "", request.prefix2 or "")
    targets = {join.target for join in joins}
    consumed = {join.source.name for join in joins if join.source.role == "output"}
    sources = {port for port in a.outputs if port.name in consumed}
    ports = choose((a.inputs, b.inputs), targets, request.inputs, prefixes, "input")
    ports |= choose((a.outputs, b.outputs), sources, request.outputs, prefixes, "output")
    ports |= targets
    feeding = [join.source for join in joins]
    if not ports.issuperset((*b.inputs, *b.outputs)):
        second, needed = prune_ports(second, ports, (), sweep=True)
        feeding = [join.source for join in joins if join.target.value in needed]
    sweep = len(feeding) < len(joins) or not (ports | sources).issuperset((*a.inputs, *a.outputs))
    if sweep or sources - ports:
        first, _ = prune_ports(first, ports, feeding, sweep=sweep)
    return first, second


def _prefixed(model: Model, prefix: str | None, keep: Sequence[str]) -> tuple[Model, dict[str, str]]:
    if not prefix:
        return model, {}
    renames = prefix_model(model, prefix, Categories(), keep=keep)
    if model.functions:
        return reindex(model), renames
    follow_renames(model, renames)
    return model, renames


def _connect(first: Model, second: Model, sources: dict[str, str], request: Request) -> int:
    """Have the second graph read the first one's values. Returns how many clashing names were changed."""
    clashes = overlap.clashing_names(first, second, sources)
    if not request.rename_clashes:
        overlap.refuse_clashes(clashes)
    renames1, renames2 = overlap.names_apart(first, second, sources, clashes)
    sources = {target: renames1.get(source, source) for target, source in sources.items()}
    for name in sources.values():
        require_storable(name)
    if renames1:
        rename_values(first, renames1)
    rename_values(second, renames2 | sources, renames2)
    _drop_joined_inputs(first, second, sources)
    return len(clashes)


def _drop_joined_inputs(first: Model, second: Model, sources: dict[str, str]) -> None:
    graph, editor = second.graph, Editor(second)
    for entry in (*graph.inputs, *graph.value_info):
        if entry.name in sources:
            editor.remove_declaration(entry)
    for tensor in graph.initializers:
        if isinstance(tensor.owner, Value) and tensor.owner.name in sources:
            editor.remove_initializer(tensor)
    outputs, passed = {port.name for port in first.graph.outputs}, {}
    for port in graph.outputs:
        if port.proto is None or port.name not in sources:
            continue
        if sources[port.name] != port.name:
            require_storable(port.name)
            editor.rename_declaration(port, port.name)
            passed[port.name] = port
        elif port.name in outputs:
            editor.remove_declaration(port)
    for name, port in passed.items():
        opset = standard_opset(first)
        if not takes("Identity", opset, declared(port)):
            raise CompositionError(
                f"The second graph passes input {quote(name)} through, which takes an Identity node, "
                f"and that of opset {opset} takes no {declared(port).type_text}."
            )
        import_standard_opset(first, opset)
        editor.add_node(graph, NodeProto(op_type="Identity", input=[sources[name]], output=[name]))
    if passed:
        editor.commit()
    else:
        editor.apply()
