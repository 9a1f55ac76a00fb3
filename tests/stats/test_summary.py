import json
from pathlib import Path

import onnx
import onnx_ir as ir
import pytest

from onnx_doctor.model.errors import UnreadableModelError
from onnx_doctor.stats import ModelStatistics, model_statistics
from onnx_doctor.stats.formats import FORMATS
from onnx_doctor.stats.rows import tensor_rows
from onnx_doctor.storage.reader import read_model
from tests.models import parse

DATA = Path(__file__).parents[1] / "data"


def test_every_kind_of_source_gives_the_same_plain_data():
    path = DATA / "exported/dynamo_cnn.onnx"
    statistics = model_statistics(path)
    assert statistics == json.loads(FORMATS["json"](statistics))
    assert statistics == model_statistics(onnx.load(path)) == model_statistics(ir.load(path))


def test_shapes_and_literals():
    statistics = ModelStatistics(
        parse("""g (float[n,6] x) => (float[] y) <int64[3] to = {0, 2, 3}, int64 one = {1}> {
            y = Reshape(x, to) shape = Shape(x) tail = Shape<start=1>(y)
        }""")
    )
    assert [statistics.shape_fn(name) for name in ("y", "one", "nothing")] == [("n", 2, 3), (), None]
    literals = [statistics.literal_fn(name) for name in ("to", "tail", "shape", "one", "x", "nothing")]
    assert literals == [(0, 2, 3), (2, 3), None, None, None, None]


class Builder:
    def __init__(self, text, **shapes):
        self.to_onnx = lambda: parse(text)
        self.has_shape, self.get_shape = shapes.__contains__, shapes.__getitem__


def test_a_builders_shapes_are_used_and_others_follow_from_them():
    text = "g (float[2] x) => (float[] y) { t = custom.Thing(x) u = Neg(t) y = Relu(u) }"
    statistics = ModelStatistics(Builder(text, t=(4, 5)))
    assert (statistics.shape_fn("u"), statistics.shape_fn("x")) == ((4, 5), (2,))
    assert statistics.compute()["flops_per_op_type"] == {"Thing": None, "Neg": 20, "Relu": 20}


def test_a_builders_shapes_win_over_declarations():
    builder = Builder("g (float[N,8] x) => (float[N,8] y) { y = Relu(x) }", x=(4, 8))
    assert model_statistics(builder)["total_estimated_flops"] == 32


def test_a_builders_symbols_can_be_bound():
    text = "g (float[N] x) => (float[] y) { t = Concat<axis=0>(x, x) y = Relu(t) }"
    builder = Builder(text, x=("N",), t=("2 * N",), y=("2*N",))
    assert model_statistics(builder)["flops_expression"] == "2*N"
    assert model_statistics(builder, dims={"N": 3})["total_estimated_flops"] == 6


def test_assumed_sizes_decide_what_symbols_cannot():
    model = parse("""g (float[1,w] x) => (float[] y) <float half = {0.5}> {
        size = Shape<start=1>(x)  real = Cast<to=1>(size)  scaled = Mul(real, half)  end = Cast<to=7>(scaled)
        zeros = ConstantOfShape(end)  y = Relu(zeros) }""")
    assert model_statistics(model)["profile"]["flops_per_op_type"]["Relu"] == 64


def test_only_verbose_prints(capsys):
    model = parse("g (float x) => (float y) { y = Relu(x) }")
    model_statistics(model)
    assert capsys.readouterr() == ("", "")
    model_statistics(model, verbose=1)
    assert "1 node" in capsys.readouterr().err


def test_an_unknown_dimension_is_refused():
    with pytest.raises(ValueError, match="no dimension named 'n'"):
        model_statistics(parse("g (float[m] x) => (float[m] x) {}"), dims={"n": 1})


@pytest.mark.parametrize("folder", ["faults", "costly", "keep-intact"])
def test_broken_models_have_statistics_in_every_format(folder):
    counted = 0
    for path in sorted((DATA / folder).rglob("*.onnx")):
        try:
            model = read_model(path)
        except UnreadableModelError:
            continue
        statistics = model_statistics(model) | {"tensors": list(tensor_rows(model))}
        assert all(layout(statistics).encode() for layout in FORMATS.values()), path
        assert (statistics["total_estimated_flops"] is None) == bool(statistics["unestimated_nodes"]), path
        counted += 1
    assert counted


def test_assumed_sizes_leave_no_tensor_empty():
    model = parse("""g (float[N,1,samples] x, float[2,?,8] state) => (float[] y) {
        y = MaxPool<kernel_shape=[400], strides=[320]>(x) }""")
    assert model_statistics(model)["profile"]["assumed_sizes"] == {"N": 1, "samples": 512, "state.1": 1}


def test_a_function_costs_its_body_per_call():
    model = parse("""g (float[3,3] a, float[2,2] b) => (y, z) { y = local.F(a)  z = local.F(b) }
        <domain: "local", opset_import: ["": 21]> F (x) => (y) { y = MatMul(x, x) }""")
    statistics = model_statistics(model)
    assert statistics["flops_per_op_type"] == {"F": 54 + 16}
    assert statistics["profile"]["known_flops_per_op_type"] == {"MatMul": 54 + 16}
