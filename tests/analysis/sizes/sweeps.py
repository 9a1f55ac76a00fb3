"""One node at many sizes: what its requirements say there, against what ONNX Runtime does."""

from itertools import combinations

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.capi.onnxruntime_pybind11_state import Fail

from onnx_doctor.analysis.algebra.clauses import Cause
from onnx_doctor.analysis.algebra.dims import substitute
from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.analysis.inference.evaluator import Evaluation
from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.analysis.sizes.completeness import blind_spots, unstated
from onnx_doctor.analysis.sizes.predicates import predicate
from onnx_doctor.storage.reader import open_model
from tests.models import session

OFFSET = 4
"""An element is a size less its distance from this one, so that it can get smaller."""


def with_dynamic_inputs(node):
    """Each axis has a name of its own, and one that lets it be empty. Returns the sizes that the node has too."""
    model, sizes = node.build()[0], {}
    for port in model.graph.input:
        for axis, dim in enumerate(port.type.tensor_type.shape.dim):
            sizes[f"past_{port.name}_{axis}"] = dim.dim_value
            dim.dim_param = f"past_{port.name}_{axis}"
    return model, sizes


def with_computed_elements(node):
    """For each short list of integers, a model that computes it from the shape of one more input."""
    for place, stored in enumerate(node.build()[0].graph.initializer):
        values = numpy_helper.to_array(stored)
        if stored.data_type in (TensorProto.INT64, TensorProto.INT32) and 0 < values.size <= 8:
            model = node.build()[0]
            graph, sizes = model.graph, {f"past_element_{at}": OFFSET for at in range(values.size)}
            del graph.initializer[place]
            graph.input.append(helper.make_tensor_value_info("ruler", TensorProto.BOOL, list(sizes)))
            graph.initializer.append(numpy_helper.from_array(values.ravel().astype(int) - OFFSET, "less"))
            graph.initializer.append(numpy_helper.from_array(np.array(values.shape, int), "layout"))
            nodes = [
                helper.make_node("Shape", ["ruler"], ["sizes"]),
                helper.make_node("Add", ["sizes", "less"], ["list"]),
                helper.make_node("Reshape", ["list", "layout"], ["wide"]),
                helper.make_node("Cast", ["wide"], [stored.name], to=stored.data_type),
                graph.node.pop(),
            ]
            graph.node.extend(nodes)
            if model.opset_import[0].version >= 7:
                yield model, sizes


def points(sizes):
    """One axis at another size, two of one size together, and all of that size."""
    yield sizes
    alike = [[name for name in sizes if sizes[name] == size] for size in sorted(set(sizes.values()))]
    groups = {(name,) for name in sizes} | {pair for names in alike for pair in combinations(names[:6], 2)}
    for group in sorted(groups | set(map(tuple, alike))):
        size = sizes[group[0]]
        for other in sorted({0, 1, 2, max(size - 1, 0), size + 1, 2 * size} - {size}):
            yield sizes | dict.fromkeys(group, other)


def feed_at(model, point, fill):
    arrays = {}
    for port in model.graph.input:
        tensor = port.type.tensor_type
        dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        shape = [point.get(dim.dim_param, dim.dim_value) for dim in tensor.shape.dim]
        arrays[port.name] = np.full(
            shape, "1" if dtype.kind == "O" else fill if dtype.kind == "i" else 1, dtype
        )
    return arrays


def results_at(runtime, model, point):
    """Integers may be indices or lengths, so sizes count as working with zeros or with ones."""
    for fill in (0, 1):
        try:
            return runtime.run(None, feed_at(model, point, fill))
        except Exception as error:  # noqa: BLE001 (the runtime's exceptions share no base class)
            complaint = str(error)
    return complaint


class Trial:
    """Where a doubt is left, the runtime is not asked: it may crash there."""

    def __init__(self, model, sizes):
        self.model, self.sizes = model, sizes
        exact = [node.op_type for node in model.graph.node]
        self.analysis = analysis = Analysis(Evaluation(open_model(model), Bindings(), exact=exact), [])
        self.found = [*analysis.main.requirements, *unstated(analysis.main)]
        is_sure = predicate(
            tuple(each.clause for each in self.found if each.cause in (Cause.DOUBT, Cause.COUNT))
        )
        self.points = [] if any(blind_spots(analysis)) else list(filter(is_sure, points(sizes)))
        try:
            self.runtime = self.points and session(model)
        except Fail:  # its inference wants some sizes as numbers
            self.points = []

    def disagreements(self):
        """Each with the sizes that differ from the node's."""
        necessary = [each for each in self.found if each.is_necessary]
        for point in self.points:
            results = results_at(self.runtime, self.model, point)
            changed = {name: size for name, size in point.items() if size != self.sizes[name]}
            unmet = [each.text for each in necessary if not predicate((each.clause,))(point)]
            if isinstance(results, str):
                yield from [] if unmet else [("accepted", changed, results)]
            elif unmet:
                yield "refused", changed, unmet[0]
            else:
                yield from (("misshapen", changed, text) for text in self._wrong_shapes(results, point))

    def _wrong_shapes(self, results, point):
        for info, real in zip(self.analysis.main.outputs, results, strict=True):
            ours = tuple(substitute(size, point) for size in info.shape or ())
            if isinstance(real, np.ndarray) and ours != real.shape:
                yield f"{ours} for {real.shape}"
