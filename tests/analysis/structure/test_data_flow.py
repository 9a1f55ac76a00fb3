from onnx_doctor.analysis.structure.data_flow import destinations, source
from onnx_doctor.storage.reader import open_model
from tests.models import parse


def values(nodes):
    return open_model(parse(f"g (float[2] x, bool c) => (float[2] y) {{ {nodes} }}")).graph.values


def test_the_search_for_a_source_gives_up_on_a_long_chain():
    chain = " ".join(f"v{index + 1} = Identity(v{index})" for index in range(40))
    named = values(f"v0 = Relu(x) {chain} y = Neg(v40)")
    assert source(named["v3"]).op_type == "Relu"
    assert source(named["v40"]) is None


def test_what_a_branch_reads_goes_into_the_results_of_its_node():
    named = values(
        """y = If(c) <then_branch = a () => (float[2] p) { p = Neg(x) },
        else_branch = b () => (float[2] q) { q = Abs(x) }>"""
    )
    assert {value.name for value in destinations([named["x"]])} == {"x", "p", "q", "y"}
