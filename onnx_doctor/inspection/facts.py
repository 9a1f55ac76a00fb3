"""The forms of the descriptions. All of them are strict JSON: valid Unicode, and no NaN or infinity.

Scopes, nodes and values refer to one another by id, so a description grows linearly with the model.
Each of the three kinds is numbered from 0, across the whole model; the main graph is scope 0.
"""

from typing import Any, Literal, TypedDict

Metadata = list[tuple[str, str]]
"""Keys and values in the order of the file, where a key may repeat."""


class TypeFacts(TypedDict):
    text: str
    """`float32[batch,3,?]`; `float32[]` for a scalar, `float32` for an unknown rank."""
    kind: str
    """`tensor`, `sparse_tensor`, `sequence`, `optional`, `map` or `opaque`."""
    dtype: str | None
    """A tensor's element type or a map's key type."""
    shape: list[int | str | None] | None
    element: "TypeFacts | None"


class StorageFacts(TypedDict):
    text: str
    kind: Literal["embedded", "external"]
    file: str | None
    offset: int | None
    problem: str | None
    """Why an external file cannot be used, or `not checked` for a model without a folder."""


class TensorFacts(TypedDict):
    """An initializer, or a tensor in an attribute. It never holds the elements."""

    name: str
    type: TypeFacts
    sparse: bool
    stored_elements: int | None
    bytes: int | None
    storage: StorageFacts


class AttributeFacts(TypedDict):
    name: str
    type: str
    """`int`, `floats`, `graph` and so on."""
    text: str
    """The value on one line."""
    value: Any
    """A number, a string or a list of them; of a long list or a tensor, the first few. Else None."""
    length: int | None
    """The full length of a list, or the size of a tensor."""
    default: bool
    """Whether the node leaves it out, so that it comes from the schema or the called function."""
    reference: str | None
    """The attribute of the enclosing function that it stands for."""


class Operand(TypedDict):
    name: str
    """Empty if it is omitted."""
    value: int | None
    """None if it is omitted, or if nothing defines the name."""


class Subgraph(TypedDict):
    slot: str
    """`body`, or `branches/1` for one of a list."""
    graph: int


class NodeFacts(TypedDict):
    id: int
    location: str
    name: str
    op_type: str
    domain: str
    overload: str
    opset: int | None
    schema: str | None
    """The `key` of its operator's schema."""
    inputs: list[Operand]
    outputs: list[Operand]
    captures: list[int]
    """The values that its subgraphs read from outside."""
    attributes: list[AttributeFacts]
    subgraphs: list[Subgraph]
    function: int | None
    """The scope of the local function that it calls."""
    doc_string: str
    metadata: Metadata


class ValueFacts(TypedDict):
    id: int
    location: str
    name: str
    graph: int
    """The scope that defines it."""
    origin: Literal["input", "initializer", "node"]
    """An input with an initializer is an `input`."""
    is_output: bool
    """Whether it is an output of the scope that defines it."""
    producer: int | None
    consumers: list[int]
    """Each node that has it as an operand, at any depth, once."""
    declared: TypeFacts | None
    initializer: TensorFacts | None
    doc_string: str
    metadata: Metadata


class Port(Operand):
    location: str
    declared: TypeFacts | None


class Opset(TypedDict):
    domain: str
    version: int


class GraphFacts(TypedDict):
    id: int
    location: str
    name: str
    kind: Literal["graph", "subgraph", "function"]
    domain: str | None
    """A function's."""
    parent: int | None
    owner: int | None
    """The node that holds a subgraph."""
    slot: str
    opsets: list[Opset]
    inputs: list[Port]
    outputs: list[Port]
    captures: list[int]
    initializers: list[TensorFacts]
    attributes: list[AttributeFacts]
    """A function's formal attributes."""
    n_nodes: int
    doc_string: str
    metadata: Metadata


class FunctionSummary(TypedDict):
    graph: int
    location: str
    domain: str
    name: str
    overload: str
    inputs: list[str]
    outputs: list[str]
    n_nodes: int
    n_calls: int


class ModelFacts(TypedDict):
    file: str | None
    """The file's name, without its folder."""
    ir_version: int
    producer_name: str
    producer_version: str
    domain: str
    model_version: int
    opsets: list[Opset]
    functions: list[FunctionSummary]
    n_graphs: int
    n_nodes: int
    n_initializers: int
    doc_string: str
    metadata: Metadata


class StepFacts(TypedDict):
    """`analysis.lifetimes.Step`, by id."""

    node: int
    released: list[int]
    inputs: list[int]
    weights: list[int]
    unused: list[int]


class ParameterFacts(TypedDict):
    name: str
    type: str
    option: Literal["single", "optional", "variadic"]
    doc: str


class FormalAttributeFacts(TypedDict):
    name: str
    type: str
    required: bool
    default: str | None
    doc: str


class ConstraintFacts(TypedDict):
    name: str
    types: list[str]
    doc: str


class SchemaFacts(TypedDict):
    key: str
    """`Relu-14`, or `ai.onnx.ml.Scaler-1`."""
    name: str
    domain: str
    since_version: int
    deprecated: bool
    doc: str
    inputs: list[ParameterFacts]
    outputs: list[ParameterFacts]
    attributes: list[FormalAttributeFacts]
    type_constraints: list[ConstraintFacts]
