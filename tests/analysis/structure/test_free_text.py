import pytest

from onnx_doctor import diagnose
from tests.models import parse


@pytest.mark.parametrize(
    "holder",
    [lambda graph: graph.node[0].attribute[0], lambda graph: graph.initializer[0]],
    ids=["attribute", "tensor"],
)
def test_a_local_path_is_found_in_the_doc_string_of(holder):
    model = parse("g (float[2] x) => (float[4] y) <float[2] w = {1, 2}> { y = Concat<axis = 0>(x, w) }")
    holder(model.graph).doc_string = "From /home/ada/net.py"
    assert "stack-trace-or-local-path" in [each.rule.name for each in diagnose(model)]
