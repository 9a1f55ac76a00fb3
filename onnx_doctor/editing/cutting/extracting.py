"""Reducing a model to the part between the ports of a cut."""

from onnx import ValueInfoProto

from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.inference.invariants import InvariantFacts
from onnx_doctor.analysis.inference.result import analyse
from onnx_doctor.analysis.structure.usage import upstream, usage
from onnx_doctor.analysis.value_facts import from_proto, refine, shapes_clash, to_proto
from onnx_doctor.editing.cutting.cuts import Cut
from onnx_doctor.editing.editor import Editor
from onnx_doctor.editing.errors import EditError
from onnx_doctor.editing.names import require_storable
from onnx_doctor.editing.prune import prune_ports
from onnx_doctor.editing.shapes.axis_names import spell
from onnx_doctor.editing.shapes.declarations import retire_output
from onnx_doctor.model.index import Declaration, Model, Role, Value, canonical_domain
from onnx_doctor.model.types import read_type
from onnx_doctor.text.wording import counted, quote


def extract_part(model: Model, cut: Cut, facts: InvariantFacts) -> tuple[Model, list[str]]:
    harmless = [entry.proto for entry in _wrong_shapes(model, are_errors=False)]
    model = _move_ports(model, cut, facts)
    graph = model.graph
    model, _ = prune_ports(model, {*graph.inputs, *graph.outputs}, (), sweep=True)
    model = _drop_unused(model)
    return _drop_exposed(model, {id(proto) for proto in harmless}) if harmless else (model, [])


def _wrong_shapes(model: Model, *, are_errors: bool) -> list[Declaration]:
    if not any(graph.value_info for graph in model.graphs):
        return []
    faults = analyse(model).faults.get(FaultKind.DECLARED_SHAPE_MISMATCH, ())
    entries = dict.fromkeys(fault.declaration for fault in faults if fault.certain == are_errors)
    return [entry for entry in entries if entry and entry.role == "value_info"]


def _drop_exposed(part: Model, harmless: set[int]) -> tuple[Model, list[str]]:
    """`onnx.checker` sees nothing after an unknown operator, until a cut takes that operator away."""
    exposed = [entry for entry in _wrong_shapes(part, are_errors=True) if id(entry.proto) in harmless]
    if not exposed:
        return part, []
    editor = Editor(part)
    for entry in exposed:
        editor.remove_declaration(entry)
    wrong = counted(len(exposed), "wrong declaration")
    return editor.commit(), [f"Left out {wrong} of inner shapes, which the part would be rejected for."]


def _move_ports(model: Model, cut: Cut, facts: InvariantFacts) -> Model:
    graph, editor, given = model.graph, Editor(model), set(cut.inputs)
    needed, nodes = upstream(cut.outputs, stop=given)
    for node, operand in (each for scope in model.main_scopes for each in scope.dangling):
        if node in nodes:
            name = quote(node.input_names[operand])
            raise EditError(f"The part reads {name}, at {node.location}, which the model does not define.")
    for later, earlier in graph.redefinitions:
        if earlier in needed and later not in needed:
            raise EditError(f"The model defines {quote(later.name)} twice, so a runtime may read either one.")
    own = (port.value for port in graph.inputs if port.value)
    defaults = [value for value in own if value.initializer and value in needed and value not in given]
    for entry in (*graph.inputs, *graph.outputs):
        editor.remove_declaration(entry)
    for port in {port.value: port for port in graph.outputs}.values():
        if port.value not in given and port.value not in cut.outputs:
            retire_output(editor, port, facts.info(port.value), port.name)
    for value in (*cut.inputs, *defaults):
        editor.add(graph.proto.input, _port(value, "input", facts))
    for value in cut.outputs:
        editor.add(graph.proto.output, _port(value, "output", facts))
    for value in (*cut.inputs, *cut.outputs):
        for entry in value.declarations:
            if entry.role == "value_info":
                editor.remove_declaration(entry)
    for value in cut.inputs:
        if value.producer:  # it stays if another of its results is needed
            editor.set_output(value.producer, value.index, editor.fresh_name(f"{value.name}_unused"))
        elif value.initializer and not value.is_overridable:
            editor.remove_initializer(value.initializer)
    for info in model.proto.training_info:
        editor.remove(model.proto.training_info, info)
    return editor.commit()


def _port(value: Value, role: Role, facts: InvariantFacts) -> ValueInfoProto:
    """The model's own port as it is. A new one has the inferred type, and keeps what was said of it."""
    entries = [entry for entry in value.declarations if entry.graph is value.graph]
    if own := next((entry.proto for entry in entries if entry.role == role), None):
        return own
    require_storable(value.name)
    port, info = ValueInfoProto(name=value.name), facts.info(value)
    if role == "input" and not info.type_string:
        raise EditError(
            f"The type of {quote(value.name)} is not known, so it cannot be an input. Cut at another value."
        )
    described = next((entry.proto for entry in reversed(entries)), None)
    declared = from_proto(described.type) if described else info
    if described:
        port.CopyFrom(described)
    if info.kind != "unknown":
        # A declared size that inference cannot confirm may be stale, but a name can only help.
        port.type.CopyFrom(to_proto(info, spell))
        named = to_proto(info if shapes_clash(info, declared) else refine(declared, info), spell)
        axes = (read_type(each).innermost.dimensions for each in (port.type, named))
        for dim, said in zip(*axes, strict=False):
            if not dim.WhichOneof("value") and said.dim_param:
                dim.dim_param = said.dim_param
    return port


def _drop_unused(model: Model) -> Model:
    editor, called = Editor(model), usage(model).called
    for function in model.functions:
        if function not in called:
            editor.remove(model.proto.functions, function.proto)
    domains = {"", *(node.domain for node in model.nodes)}
    for entry in model.proto.opset_import:
        if model.nodes and canonical_domain(entry.domain) not in domains:
            editor.remove(model.proto.opset_import, entry)
    return editor.commit()
