"""The lists in a model's statistics, as plain data."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

from onnx_doctor.analysis.cost.flops import Costs
from onnx_doctor.analysis.cost.parameters import parameters
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.value_facts import plain_shape
from onnx_doctor.model.dtypes import dtype_name
from onnx_doctor.model.index import Declaration, Model, Node, Value
from onnx_doctor.model.tensors import SparseTensor
from onnx_doctor.stats.forest import KINDS
from onnx_doctor.stats.protos import with_data
from onnx_doctor.stats.tensors import measure, named_tensors
from onnx_doctor.stats.trees import stats_tree_ensemble
from onnx_doctor.text.wording import quote

Row = dict[str, Any]
Progress = Callable[[int, int], object]
"""Takes the elements done and their total."""
_BINS = 20


def identity(node: Node) -> Row:
    return {"op_type": node.op_type, "name": node.name, "location": node.location}


def node_rows(nodes: Iterable[Node], analysis: Analysis, costs: Costs) -> list[Row]:
    info = cache(analysis.info)

    def pairs(names: list[str], values: list[Value | None]) -> list[list[Any]]:
        return [[name, plain_shape(info(value))] for name, value in zip(names, values, strict=True)]

    return [
        identity(node)
        | {
            "inputs": pairs(node.input_names, node.inputs),
            "outputs": pairs(node.output_names, node.outputs),
            "estimated_flops": costs.flops(node),
        }
        for node in nodes
    ]


def gap_rows(costs: Costs) -> list[Row]:
    return [identity(node) | {"reason": reason} for node, reason in costs.gaps.items()]


def port_rows(ports: Iterable[Declaration], analysis: Analysis) -> list[Row]:
    infos = ((port.name, analysis.info(port.value)) for port in ports)
    return [{"name": name, "type": info.type_text, "shape": plain_shape(info)} for name, info in infos]


def parameter_rows(model: Model) -> dict[str, Row]:
    """By dtype, the heaviest first."""
    rows: dict[str, Counter[str]] = {}
    for each, count in Counter(parameters(model)).items():
        row = rows.setdefault(dtype_name(each.dtype), Counter())
        row.update(n_tensors=count, n_parameters=count * each.elements, bytes=count * each.nbytes)
    return {dtype: dict(row) for dtype, row in sorted(rows.items(), key=lambda item: -item[1]["bytes"])}


def ensemble_rows(model: Model) -> Iterator[Row]:
    nodes = (node for op_type in KINDS for node in model.nodes_by_op.get(op_type, ()))
    for node in sorted(nodes, key=lambda node: node.position):
        if node.domain == "ai.onnx.ml":
            yield identity(node) | _ensemble(node, model)


def _ensemble(node: Node, model: Model) -> Row:
    proto = with_data(node.proto, model)
    try:
        figures = dict(stats_tree_ensemble(None, proto))
    except KeyError as error:
        return {"problem": f"{quote(error.args[0])} is missing or cannot be read."}
    except ValueError as error:
        return {"problem": str(error)}
    del figures["features"], figures["trees"]
    return figures | {"rules": sorted(figures["rules"]), "hist_rules": dict(figures["hist_rules"])}


def tensor_rows(model: Model, progress: Progress | None = None) -> Iterator[Row]:
    tensors = list(named_tensors(model))
    sizes = [(each.values if isinstance(each, SparseTensor) else each).size or 0 for *_, each in tensors]
    total, done = sum(sizes), 0

    def advance(elements: int) -> None:
        nonlocal done
        done = min(done + elements, end)  # a large tensor is read twice
        if progress:
            progress(done, total)

    end = 0
    for (name, location, tensor), size in zip(tensors, sizes, strict=True):
        done, end = end, end + size
        figures = measure(tensor, _BINS, advance)
        counts, edges = figures.pop("hist")
        row = {"name": name, "location": location, "dtype": dtype_name(tensor.dtype), "shape": [*tensor.dims]}
        yield row | figures | {"hist_x": edges.tolist(), "hist_y": counts.tolist()}
