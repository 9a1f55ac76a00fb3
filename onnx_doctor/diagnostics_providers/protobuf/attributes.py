"""An attribute's value fields."""

from collections.abc import Iterator

from onnx_doctor.lint.checks import check, forms
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.attributes import Attribute
from onnx_doctor.model.index import Function, Node
from onnx_doctor.text.wording import listing, quote

Owned = tuple[Node | Function, Attribute]


def _suspects(context: Context) -> list[Owned]:
    return context.shared(_find_suspects)


def _is_suspect(attribute: Attribute) -> bool:
    return len(attribute.filled) > 1 or bool(attribute.reference)


def _find_suspects(context: Context) -> list[Owned]:
    model = context.model
    owned: list[Owned] = [
        (node, attribute)
        for node in forms(lambda node: any(map(_is_suspect, node.attributes.values())))(context)
        for attribute in node.attributes.values()
        if _is_suspect(attribute)
    ]
    return owned + [(function, each) for function in model.functions for each in function.defaults.values()]


def _subject(owner: Node | Function, attribute: Attribute) -> str:
    label = owner.label if isinstance(owner, Node) else f"the function {quote(owner.name)}"
    return f"The attribute {quote(attribute.name)} of {label}"


@check("attribute-multiple-value-fields", on=_suspects)
def multiple_value_fields(owned: Owned) -> Iterator[Finding]:
    owner, attribute = owned
    if len(attribute.filled) > 1:
        yield Finding(
            owner, f"{_subject(*owned)} has a value in each of {listing(map(quote, attribute.filled))}."
        )


@check("attribute-ref-has-value", on=_suspects)
def reference_with_value(owned: Owned) -> Iterator[Finding]:
    owner, attribute = owned
    if attribute.reference and attribute.filled:
        message = (
            f"refers to {quote(attribute.reference)}, but also has a value in {quote(attribute.filled[0])}"
        )
        yield Finding(owner, f"{_subject(*owned)} {message}.")
