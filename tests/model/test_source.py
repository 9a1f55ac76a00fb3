import pytest

from onnx_doctor.model.build import index_model
from onnx_doctor.model.source import Source, source_of
from tests.command_line import HEALTHY
from tests.compose.running import BRANCHING
from tests.models import parse

TORCH = "/opt/venv/lib/python3.11/site-packages/torch"
EXPORTED = f"""\
File "/project/train.py", line 10, in forward
    return self.net(x)
  File "/project/net.py", line 42, in forward
    x = self.conv(x)
        ^^^^^^^^^^^^
  File "{TORCH}/nn/modules/conv.py", line 548, in forward
    return self._conv_forward(input, self.weight, self.bias)"""
TRACER = f"{TORCH}/jit/_trace.py(131): wrapper\n/project/export.py(14): <module>\n"
SCRIPTED = """\
  File "/project/net.py", line 7
    def forward(self, x):
        y = self.fc(x)
        return y.view(2, -1)
               ~~~~~~ <--- HERE
"""


@pytest.mark.parametrize(
    ("trace", "expected"),
    [
        (EXPORTED, Source("/project/net.py", 42, "forward", "x = self.conv(x)")),
        (SCRIPTED, Source("/project/net.py", 7, "forward", "return y.view(2, -1)")),
        (
            f"{TORCH}/nn/modules/linear.py(134): forward\n/project/net.py(6): embed\n/project/net.py(9): forward\n{TRACER}",
            Source("/project/net.py", 6, "embed"),
        ),
        (
            "C:\\env\\Lib\\site-packages\\timm\\vit.py(3): forward\r\nC:\\my (old)\\net.py(5): forward\r\n",
            Source("C:\\my (old)\\net.py", 5, "forward"),
        ),
        ("<ipython-input-3-ab12>(8): forward\n", Source("<ipython-input-3-ab12>", 8, "forward")),
        ("/project/net.py:12:0", Source("/project/net.py", 12)),
        (f"{TORCH}/nn/modules/linear.py(134): forward\n{TRACER}", None),
        ('File "torch/fx/passes/runtime_assert.py", line 24, in insert_deferred_runtime_asserts', None),
        ('File "<eval_with_key>.3", line 5, in forward\n    add = x + 1', None),
        ('File "/usr/lib/python3.11/contextlib.py", line 81, in inner', None),
        ("Made by convert.py: do not edit.", None),
    ],
)
@pytest.mark.parametrize("in_metadata", [False, True])
def test_the_innermost_own_frame(trace, expected, in_metadata):
    model = parse(HEALTHY)
    if in_metadata:
        model.graph.node[0].metadata_props.add(key="pkg.torch.onnx.stack_trace", value=trace)
    else:
        model.graph.node[0].doc_string = trace
    assert source_of(index_model(model).nodes[0]) == expected


def test_a_branch_has_the_line_of_its_if():
    model = parse(BRANCHING)
    model.graph.node[1].doc_string = SCRIPTED
    inner = index_model(model).graph.nodes[1].subgraphs[0].nodes[0]
    assert source_of(inner).line == 7
