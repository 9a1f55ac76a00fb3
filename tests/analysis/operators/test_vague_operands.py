"""Knowing less about an operand of a node that runs brings no finding, and no false size."""

from itertools import product

import numpy as np
import pytest
from onnx import helper

from onnx_doctor.analysis.algebra.clauses import substituted
from onnx_doctor.analysis.algebra.dims import UNKNOWN, substitute
from onnx_doctor.analysis.inference.result import analyse
from onnx_doctor.storage.reader import open_model
from tests.analysis.operators import test_core, test_microsoft, test_ml, test_quantization, test_standard
from tests.analysis.test_against_runtime import onnx_infers
from tests.language_nodes import HEALTHY
from tests.models import parse
from tests.single_nodes import run

FAMILIES = (test_core, test_microsoft, test_ml, test_quantization, test_standard)
NODES = [*HEALTHY, *(node for family in FAMILIES for node in family.SOUND)]
NODES += [node for node, _ in test_standard.DATA_DEPENDENT]


def blurred(model, names, *, keeps_rank):
    """With these operands as inputs that have named axes or no shape, and the sizes of those axes."""
    model = type(model).FromString(model.SerializeToString())
    graph, sizes = model.graph, {}
    for stored in [each for each in graph.initializer if each.name in names]:
        graph.input.append(helper.make_tensor_value_info(stored.name, stored.data_type, stored.dims))
        graph.initializer.remove(stored)
    for port in (port for port in graph.input if port.name in names):
        if not keeps_rank:
            port.type.tensor_type.ClearField("shape")
        for axis, dim in enumerate(port.type.tensor_type.shape.dim):
            if dim.dim_value:  # a named axis is taken not to be empty
                sizes[f"{port.name}_{axis}"] = dim.dim_value
                dim.dim_param = f"{port.name}_{axis}"
    return model, sizes


@pytest.mark.parametrize("node", NODES, ids=str)
def test_what_is_inferred_holds_in_a_real_run(node):
    model, results = node.build()[0], run(node)
    operands = [name for name in model.graph.node[0].input if name]
    for names, keeps_rank in product([operands, *([name] for name in operands)], (True, False)):
        vague, sizes = blurred(model, names, keeps_rank=keeps_rank)
        analysis = analyse(open_model(vague))
        faults = [fault.text for faults in analysis.faults.values() for fault in faults]
        assert not faults or not onnx_infers(vague), faults
        for each in analysis.main.requirements:
            assert not each.is_necessary or substituted(each.clause, sizes) is None, (names, each.text)
        for info, real in zip(analysis.main.outputs, results, strict=True):
            if info.shape is not None and isinstance(real, np.ndarray):
                pairs = zip(info.shape, real.shape, strict=True)
                assert all(substitute(ours, sizes) in (UNKNOWN, size) for ours, size in pairs), (names, info)


@pytest.mark.parametrize(
    "node",
    [
        'y = ai.onnx.ml.DictVectorizer<string_vocabulary = ["a"]>(u)',
        "y, at = MaxPool<kernel_shape: ints = []>(u)",
        'y = RNN<direction = "sideways", hidden_size = 2>(u, u, u)',
        "y = Scan<num_scan_inputs = 1, body = b (float[2] e) => (float[2] o) { o = Neg(e) }>(u)",
    ],
)
def test_no_whole_shape_is_made_up_from_the_result_of_an_unknown_operator(node):
    model = parse(f"g (float[2] x) => (float[] y) {{ u = custom.Own(x)  {node} }}")
    shape = analyse(open_model(model)).main.outputs[0].shape
    assert shape is None or UNKNOWN in shape


def test_an_index_that_is_a_named_size_is_not_out_of_range():
    nodes = "at = Shape(x)  y = ai.onnx.ml.ArrayFeatureExtractor(table, at)"
    model = parse(f"g (float[n] x, float[2,3] table) => (float[2,1] y) {{ {nodes} }}")
    assert not any(analyse(open_model(model)).faults.values())


@pytest.mark.parametrize("node", ["Pack<bits = 4, output_type = 2>(x)", "Unpack<bits = 4>(x, count)"])
def test_packing_an_operand_without_a_shape_gives_no_shape(node):
    model = parse(f"g (uint8[] x, int64 count) => (uint8[] y) {{ y = {node} }}", opset=29)
    assert analyse(open_model(model)).main.outputs[0].shape is None
