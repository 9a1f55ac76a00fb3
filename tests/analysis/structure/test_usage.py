from onnx_doctor.analysis.structure.usage import Pruning
from onnx_doctor.storage.reader import open_model
from tests.models import parse


def test_dropping_a_node_that_reads_a_value_twice_drops_its_producer_once():
    model = open_model(parse("g (float[2] x) => (float[2] y) { a = Neg(x)  b = Add(a, a)  y = Relu(x) }"))
    first, second, _ = model.graph.nodes
    assert Pruning(()).drop(second) == [second, first]
