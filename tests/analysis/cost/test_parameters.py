import numpy as np
from onnx import TensorProto, helper, numpy_helper

from onnx_doctor.analysis.cost.parameters import parameter_bytes, parameters
from onnx_doctor.model.build import index_model
from onnx_doctor.stats import model_statistics
from tests.models import parse
from tests.single_nodes import case, run

TEXT = """g (float[2] x) => (float[2] y) <float[2] w = {1, 2}> {
    c = Constant<value = float16[3] {1, 2, 3}>()
    i = Constant<value_ints = [1, 2]>()
    s = Constant<value_string = "abc">()
    a = Add(w, w)
    b = Reshape(c, i)
    y = Mul(x, w)
}"""


def test_constants_count_and_shared_tensors_count_once():
    assert [each[1:] for each in parameters(index_model(parse(TEXT)))] == [(2, 8), (3, 6), (2, 16), (1, 3)]


def test_a_node_has_the_bytes_that_it_holds_or_reads():
    assert [parameter_bytes(node) for node in index_model(parse(TEXT)).nodes] == [6, 16, 3, 8, 22, 8]


def test_packed_sparse_and_shared_external_tensors_count_as_stored():
    model = parse("g (float x) => (float x) {}")
    for name in "ab":
        tied = model.graph.initializer.add(name=name, dims=[5], data_type=TensorProto.INT4)
        tied.data_location = TensorProto.EXTERNAL
        tied.external_data.add(key="location", value="weights.bin")
    values = helper.make_tensor("s", TensorProto.FLOAT, [1], [1])
    indices = helper.make_tensor("", TensorProto.INT64, [1], [7])
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [100]))
    assert [each[1:] for each in parameters(index_model(model))] == [(5, 3), (1, 12)]


def test_packed_weights_count_as_what_they_stand_for():
    model = parse("""g (float[1,20] x) => (float[1,3] y) {
        y = com.microsoft.MatMulNBits<K = 20, N = 3, bits = 4, block_size = 16>(x, w, scales) }""")
    for name, array in (("w", np.zeros((3, 2, 8), np.uint8)), ("scales", np.ones(6, np.float32))):
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    statistics = model_statistics(model)
    assert (statistics["n_parameters"], statistics["n_logical_parameters"]) == (54, 60)


def test_a_packed_table_counts_each_code_in_a_byte():
    table = case("ms.GatherBlockQuantized", "u[5,16]=1 l[2,3] f[5,2]=1", block_size=16)
    statistics = model_statistics(table.build()[0])
    assert statistics["n_logical_parameters"] == 5 * run(table)[0].shape[-1]
