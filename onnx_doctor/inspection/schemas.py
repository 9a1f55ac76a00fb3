"""An operator's schema, from the installed onnx."""

from functools import cache
from textwrap import dedent
from typing import Any

from onnx.defs import OpSchema

from onnx_doctor.analysis.schemas import Signature
from onnx_doctor.inspection.attributes import TYPE_NAMES, schema_defaults
from onnx_doctor.inspection.facts import ConstraintFacts, FormalAttributeFacts, ParameterFacts, SchemaFacts


@cache
def schema_key(signature: Signature) -> str:
    schema = signature.schema
    return f"{schema.domain}.{schema.name}-{signature.version}".removeprefix(".")


def describe_schema(signature: Signature) -> SchemaFacts:
    schema = signature.schema
    defaults = {default["name"]: default["text"] for default in schema_defaults(signature)}
    return SchemaFacts(
        key=schema_key(signature),
        name=schema.name,
        domain=schema.domain,
        since_version=signature.version,
        deprecated=signature.deprecated,
        doc=dedent(schema.doc or "").strip(),
        inputs=[_parameter(formal) for formal in schema.inputs],
        outputs=[_parameter(formal) for formal in schema.outputs],
        attributes=[
            FormalAttributeFacts(
                name=name,
                type=TYPE_NAMES[signature.attribute_types[name]],
                required=formal.required,
                default=defaults.get(name),
                doc=formal.description.strip(),
            )
            for name, formal in sorted(schema.attributes.items())
        ],
        type_constraints=[
            ConstraintFacts(name=each.type_param_str, types=[*each.allowed_type_strs], doc=each.description)
            for each in schema.type_constraints
        ],
    )


def _parameter(formal: OpSchema.FormalParameter) -> ParameterFacts:
    option: Any = formal.option
    return ParameterFacts(
        name=formal.name, type=formal.type_str, option=option.name.lower(), doc=formal.description.strip()
    )
