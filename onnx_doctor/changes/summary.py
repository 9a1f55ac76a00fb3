"""The figures of one model that open a comparison."""

from typing import Any, NamedTuple

from onnx_doctor.analysis.algebra.dims import ANONYMOUS
from onnx_doctor.analysis.cost.assumed_sizes import costed_at, input_symbols
from onnx_doctor.analysis.cost.flops import Costs
from onnx_doctor.analysis.cost.parameters import parameters
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.model.files import Snapshot
from onnx_doctor.model.index import Model
from onnx_doctor.text.escaping import well_formed


class Summary(NamedTuple):
    """As `stats` counts them."""

    n_nodes: int
    n_parameters: int
    size_bytes: int | None
    """Of the file and its data files. None for a model in memory."""
    flops: int | None
    assumed_sizes: dict[str, int]

    def as_json(self) -> dict[str, Any]:
        sizes = {well_formed(name): size for name, size in self.assumed_sizes.items()}
        return self._replace(assumed_sizes=sizes)._asdict()


def summarize(analysis: Analysis, sizes: dict[str, int] | None = None) -> Summary:
    model, sizes = analysis.model, sizes or input_symbols(analysis)
    costs = costed_at(analysis, sizes)[0] if sizes else Costs(analysis)
    return Summary(
        n_nodes=sum(len(graph.nodes) for graph in model.main_scopes),
        n_parameters=sum(each.elements for each in parameters(model)),
        size_bytes=_size_on_disk(model),
        flops=costs.total.flops.number,
        assumed_sizes={name.removeprefix(ANONYMOUS): size for name, size in sizes.items()},
    )


def data_locations(model: Model) -> set[str]:
    return {tensor.external.location for tensor in model.tensors if tensor.external}


def _size_on_disk(model: Model) -> int | None:
    files = {model.snapshot, *map(model.data_file, data_locations(model))}
    return sum(file.size for file in files if isinstance(file, Snapshot)) if model.snapshot else None
