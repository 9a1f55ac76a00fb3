"""The public functions. They work on protos, and copy them unless `inplace` is set."""

from collections.abc import MutableMapping, Sequence
from copy import deepcopy
from typing import TypeVar

from onnx import GraphProto, ModelProto

from onnx_doctor.editing.composing.appending import stamp
from onnx_doctor.editing.composing.errors import CompositionError
from onnx_doctor.editing.composing.expanding import expand_outputs
from onnx_doctor.editing.composing.merging import Request, merge
from onnx_doctor.editing.composing.overlap import overlapping_names
from onnx_doctor.editing.composing.ports import Pairs
from onnx_doctor.editing.composing.prefixing import Categories, prefix_model
from onnx_doctor.editing.shapes.reconciling.hazards import hazards_of, reconcile
from onnx_doctor.model.build import index_graph, index_model, reindex
from onnx_doctor.model.index import Model
from onnx_doctor.text.wording import quote

Proto = TypeVar("Proto", GraphProto, ModelProto)


def check_overlapping_names(
    g1: GraphProto, g2: GraphProto, io_map: Pairs | None = None
) -> list[tuple[str, list[str]]]:
    """The names that both graphs use, subgraphs included, less the inputs of `g2` that `io_map` joins.

    Returns a `(category, names)` pair for each of `edge`, `value_info`, `initializer` and
    `sparse_initializer` that has any.
    """
    first, second = index_graph(_given(g1, GraphProto, "g1")), index_graph(_given(g2, GraphProto, "g2"))
    return overlapping_names(first, second, {target for _, target in io_map or ()})


def add_prefix_graph(
    graph: GraphProto,
    prefix: str,
    rename_nodes: bool | None = True,
    rename_edges: bool | None = True,
    rename_inputs: bool | None = True,
    rename_outputs: bool | None = True,
    rename_initializers: bool | None = True,
    rename_value_infos: bool | None = True,
    inplace: bool | None = False,
    name_map: MutableMapping[str, str] | None = None,
) -> GraphProto:
    """The graph with `prefix` in front of its names and those of its subgraphs. Empty names stay empty.

    Inputs and outputs follow their own switches alone. Any other value is renamed if its category
    is on, or if it has a `value_info` and `rename_value_infos` is on. `name_map` receives each
    renamed value's old and new name. Raises `ValueError` if two values would get one name.
    """
    graph = _given(graph, GraphProto, "graph", copy=not inplace)
    switches = rename_nodes, rename_edges, rename_inputs, rename_outputs, rename_initializers
    prefix_model(index_graph(graph), prefix, Categories(*switches, rename_value_infos), name_map)
    return graph


def add_prefix(
    model: ModelProto,
    prefix: str,
    rename_nodes: bool | None = True,
    rename_edges: bool | None = True,
    rename_inputs: bool | None = True,
    rename_outputs: bool | None = True,
    rename_initializers: bool | None = True,
    rename_value_infos: bool | None = True,
    rename_functions: bool | None = True,
    inplace: bool | None = False,
) -> ModelProto:
    """`add_prefix_graph` for a model. With `rename_functions`, local functions and their calls get it too."""
    model = _given(model, ModelProto, "model", copy=not inplace)
    switches = rename_nodes, rename_edges, rename_inputs, rename_outputs, rename_initializers
    prefix_model(index_model(model), prefix, Categories(*switches, rename_value_infos, rename_functions))
    return model


def merge_graphs(
    g1: GraphProto,
    g2: GraphProto,
    io_map: Pairs,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    prefix1: str | None = None,
    prefix2: str | None = None,
    name: str | None = None,
    doc_string: str | None = None,
) -> GraphProto:
    """One graph in which each `(output of g1, input of g2)` of `io_map` is joined.

    The other ports stay ports. `inputs` and `outputs` choose among them instead, by names with or
    without the prefix, and what no chosen output needs is dropped. `io_map` has names without it.

    Raises `ValueError` for an unknown name, for joined ports whose types or shapes differ, and for
    a value name that both graphs use. Nodes and dimension symbols that clash are renamed.
    """
    merged = _given(g1, GraphProto, "g1", copy=True)
    request = Request(io_map, inputs, outputs, prefix1, prefix2, name, doc_string)
    merge(index_graph(merged), index_graph(_given(g2, GraphProto, "g2", copy=True)), request)
    return merged


def merge_models(
    m1: ModelProto,
    m2: ModelProto,
    io_map: Pairs,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    prefix1: str | None = None,
    prefix2: str | None = None,
    name: str | None = None,
    doc_string: str | None = None,
    producer_name: str | None = "onnx.compose.merge_models",
    producer_version: str | None = "1.0",
    domain: str | None = "",
    model_version: int | None = 1,
) -> ModelProto:
    """`merge_graphs` for models, with their opsets, functions and metadata.

    Also raises `ValueError` for different IR versions, for an opset, a function or a metadata key
    that both have but not alike, and for `training_info`. External data that is not loaded stays a
    reference, so the result belongs in a folder that holds both models' data files.
    """
    first, second = (
        index_model(_given(m1, ModelProto, "m1", copy=True)),
        index_model(_given(m2, ModelProto, "m2", copy=True)),
    )
    _require_distinct_data(first, second)
    merge(first, second, Request(io_map, inputs, outputs, prefix1, prefix2, name, doc_string))
    reconcile(reindex(first), lambda: [hazards_of(index_model(each)) for each in (m1, m2)])
    stamp(first.proto, producer_name, producer_version, domain, model_version)
    return first.proto


def expand_out_dim_graph(graph: GraphProto, dim_idx: int, inplace: bool | None = False) -> GraphProto:
    """`expand_out_dim` for a graph. A graph names no opset, so the new nodes are those of opset 13 on."""
    graph = _given(graph, GraphProto, "graph", copy=not inplace)
    expand_outputs(index_graph(graph), dim_idx)
    return graph


def expand_out_dim(model: ModelProto, dim_idx: int, inplace: bool | None = False) -> ModelProto:
    """The model with an axis of 1 at `dim_idx` in every output. A negative index counts from the back.

    An output that is also an input gets the suffix `_expanded`. Raises `ValueError` for an index
    out of range and for an output that is no tensor.
    """
    source = index_model(_given(model, ModelProto, "model", copy=not inplace))
    before = hazards_of(source)
    # Only a disputed node or a subgraph can bring a hazard here. A refusal then comes after the first change.
    may_refuse = bool(before.disputed) or len(source.main_scopes) > 1
    result = index_model(deepcopy(model)) if inplace and may_refuse else source
    expand_outputs(result, dim_idx)
    if may_refuse:
        reconcile(reindex(result), lambda: [before])
    if result is not source:
        model.CopyFrom(result.proto)
    return source.proto


def _given(argument: Proto, kind: type[Proto], name: str, *, copy: bool = False) -> Proto:
    if not isinstance(argument, kind):
        raise TypeError(f"{name} must be a {kind.__name__}, not {type(argument).__name__}.")
    if not copy:
        return argument
    duplicate = kind()
    duplicate.CopyFrom(argument)
    return duplicate


def _require_distinct_data(first: Model, second: Model) -> None:
    """A proto has no folder. One file name is taken for one file, unless the two lay it out differently."""
    ours, theirs = (
        {
            (t.external.location, t.external.offset, t.dtype, t.dims): t.nbytes or 0
            for t in model.tensors
            if t.external
        }
        for model in (first, second)
    )
    ends: dict[tuple[str, bool], int] = {}
    for key in sorted(ours.keys() ^ theirs.keys(), key=lambda key: key[:2]):
        (location, offset, *_), is_ours = key, key in ours
        if offset < ends.get((location, not is_ours), 0):
            raise CompositionError(
                f"Both models keep external data in {quote(location)}, but not the same data. Load the data "
                "first, or use `onnx-doctor merge`, which carries both files along."
            )
        end = offset + (ours[key] if is_ours else theirs[key])
        ends[location, is_ours] = max(end, ends.get((location, is_ours), 0))
