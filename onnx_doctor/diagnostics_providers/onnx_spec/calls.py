"""Calls of local functions, against their definitions."""

from collections.abc import Iterator

from onnx_doctor.analysis.schemas import LATEST_OPSETS, signature_of
from onnx_doctor.analysis.structure.usage import usage
from onnx_doctor.diagnostics_providers.onnx_spec.attribute_types import retyping, type_name
from onnx_doctor.diagnostics_providers.onnx_spec.functions import declared_attributes, references
from onnx_doctor.lint.checks import check, functions, whole_model
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.attributes import Attribute
from onnx_doctor.model.index import Function, Model, Node
from onnx_doctor.model.ordering import components
from onnx_doctor.text.wording import counted, domain_label, listing, quote

DEEPEST_CALL = 100
MOST_FUNCTIONS = 10_000
RUNTIME_DOMAINS = ("ai.onnx", "com.microsoft", "com.ms.", "org.pytorch.", "org.openvinotoolkit", "trt")
"""Where a runtime has operators of its own, beside any that a model defines."""


def _callees(function: Function) -> list[Function]:
    return [call.function for call in function.calls if call.function]


def _call_order(context: Context) -> list[list[Function]]:
    """Groups of functions that call one another, each after those that it calls."""
    return components(context.model.functions, _callees)


@check("recursive-function", on=lambda context: context.shared(_call_order), needs=["function"])
def recursive_function(group: list[Function]) -> Iterator[Finding]:
    if len(group) > 1:
        yield Finding(
            group[0], f"The functions {listing(quote(each.name) for each in group)} call one another."
        )
    elif group[0] in _callees(group[0]):
        yield Finding(group[0], f"Function {quote(group[0].name)} calls itself.")


@check("function-limit-exceeded", on=whole_model, needs=["function"])
def function_limit_exceeded(model: Model, context: Context) -> Iterator[Finding]:
    if len(model.functions) > MOST_FUNCTIONS:
        yield Finding(
            model, f"The model has {len(model.functions):,} functions, and onnx allows {MOST_FUNCTIONS:,}."
        )
    depths: dict[Function, int] = {}
    for group in context.shared(_call_order):
        below = (depths.get(callee, 0) for function in group for callee in _callees(function))
        depths.update(dict.fromkeys(group, 1 + max(below, default=0)))
    if depths and depths[top := max(depths, key=depths.__getitem__)] > DEEPEST_CALL:
        message = (
            f"Calls nest {depths[top]:,} deep from function {quote(top.name)}, "
            f"and onnx allows {DEEPEST_CALL}."
        )
        yield Finding(top, message)


@check("call-count-mismatch", on=functions)
def call_count_mismatch(function: Function, context: Context) -> Iterator[Finding]:
    inputs, outputs = len(function.inputs), len(function.outputs)
    for call in function.callers:
        clashes = []
        if len(call.inputs) > inputs:
            clashes.append(f"passes {counted(len(call.inputs), 'input')}, but the function takes {inputs}")
        if len(call.outputs) != outputs:
            clashes.append(f"has {counted(len(call.outputs), 'output')}, but the function gives {outputs}")
        for clash in clashes:
            severity = usage(context.model).severity_at_run_time(call.graph)
            yield Finding(call, f"The call of {call.label} {clash}.", severity=severity)


@check("unknown-call-attribute", on=functions)
def unknown_call_attribute(function: Function, context: Context) -> Iterator[Finding]:
    declared, used = context.shared(declared_attributes)[function], context.shared(_wanted_types)[function]
    for call in function.callers:
        for name in call.attributes:
            # One that the body refers to without declaring it is the definition's fault.
            if name and name not in declared and name not in used and not name.startswith("__"):
                known = listing(map(quote, declared)) or "none"
                message = (
                    f"The call of {call.label} passes the attribute {quote(name)}, "
                    f"but the function takes {known}."
                )
                yield Finding(call, message)


def _wanted_types(context: Context) -> dict[Function, dict[str, dict[int, Node]]]:
    """For each attribute that a function refers to, the types that operators take it as, and one that does.

    An attribute is followed through further calls.
    """
    referring: dict[Function, list[tuple[Node, Attribute]]] = {}
    for function, node, attribute in context.shared(references):
        referring.setdefault(function, []).append((node, attribute))
    wanted: dict[Function, dict[str, dict[int, Node]]] = {
        function: {} for function in context.model.functions
    }
    for function in (function for group in context.shared(_call_order) for function in group):
        for node, attribute in referring.get(function, ()):
            types = wanted[function].setdefault(attribute.reference, {})
            if node.function:
                types.update(wanted[node.function].get(attribute.name, {}))
            elif (formal := signature_of(node)) and formal.attribute_types.get(
                attribute.name
            ) == attribute.type:
                types.setdefault(attribute.type, node)
    return wanted


@check("attribute-type-mismatch", on=functions)
def mistyped_call_attribute(function: Function, context: Context) -> Iterator[Finding]:
    taken_as = context.shared(_wanted_types)[function]
    for call in function.callers:
        for name, given in call.attributes.items():
            types = taken_as.get(name, {}) if given.is_sound else {}
            for wanted in types.keys() - {given.type}:
                message = (
                    f"The call of {call.label} passes {quote(name)} as {type_name(given.type)}, "
                    f"but {types[wanted].label} in the function needs {type_name(wanted)}."
                )
                if given.reference:  # the value that replaces it brings its own type
                    yield Finding(call, message, severity="warning")
                else:
                    fix = retyping(given, wanted) if len(types) == 1 else None
                    severity = usage(context.model).severity_at_run_time(call.graph)
                    yield Finding(call, message, fix=fix, severity=severity)


@check("missing-function-definition", on=whole_model, needs=["function"])
def missing_function_definition(model: Model, context: Context) -> Iterator[Finding]:
    defined: dict[str, dict[str, None]] = {}
    for function in model.functions:
        if function.domain not in LATEST_OPSETS and not function.domain.startswith(RUNTIME_DOMAINS):
            defined.setdefault(function.domain, {})[function.name] = None
    known = {domain: listing(map(quote, names)) for domain, names in defined.items()}
    for node in model.nodes if defined else ():
        if node.domain in defined and not node.function and node.op_type and "" not in defined[node.domain]:
            if node.op_type in defined[node.domain]:
                gap = f"has the overload {quote(node.proto.overload)}, which no function of that name has"
            else:
                domain = domain_label(node.domain)
                gap = f"has no definition in {domain}, where the model defines {known[node.domain]}"
            yield Finding(
                node, f"{node.label} {gap}.", severity=usage(context.model).severity_at_run_time(node.graph)
            )
