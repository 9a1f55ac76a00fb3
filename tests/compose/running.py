"""Running models in ONNX Runtime, and the commands in this process."""

from pathlib import Path

import numpy as np
import onnx
from click.testing import CliRunner

from onnx_doctor.cli import main
from tests.models import checker_accepts, generator, parse, session

DATA = Path(__file__).parents[1] / "data"
EXPORTED = DATA / "exported"
X = np.array([[1, -2, 3], [-4, 5, -6]], np.float32)

BRANCHING = """
g (float[N,3] x, bool c) => (float[N,3] y) <float[3] w = {1, 2, 3}> {
    t = Relu(x)
    [pick] y = If(c) <
        then_branch = yes () => (float[N,3] sum) { [add] sum = Add(t, w) },
        else_branch = no () => (float[N,3] product) <float[1] two = {2}> { product = Mul(x, two) }
    >
}"""


def unary(op_type, source, result, type_text="float[N,3]", **versions):
    return parse(
        f"g ({type_text} {source}) => ({type_text} {result}) {{ {result} = {op_type}({source}) }}", **versions
    )


def calling(source, result, body, name="F"):
    return parse(f"""
        g (float[N,3] {source}) => (float[N,3] {result}) {{ {result} = local.{name}({source}) }}
        <domain: "local", opset_import: ["": 21, "local": 1]> {name} (p) => (q) {{ q = {body}(p) }}""")


def names(entries):
    return [entry.name for entry in entries]


def dims(port):
    return [
        getattr(dim, field) if (field := dim.WhichOneof("value")) else None
        for dim in port.type.tensor_type.shape.dim
    ]


def run(model, **feeds):
    """The outputs by name, of a model that the checker accepts too."""
    assert checker_accepts(model if isinstance(model, onnx.ModelProto) else str(model))
    loaded = session(model)
    return dict(zip(names(loaded.get_outputs()), loaded.run(None, feeds), strict=True))


def feeds_for(loaded):
    model = onnx.load_from_string(loaded.source) if isinstance(loaded.source, bytes) else loaded.source
    return generator(model).samples()[0].feed


def assert_identical(got, wanted):
    assert len(got) == len(wanted)
    for a, b in zip(got, wanted, strict=True):
        if isinstance(b, np.ndarray) and b.dtype != object:
            assert (a.dtype, a.shape, a.tobytes()) == (b.dtype, b.shape, b.tobytes())
        else:
            assert list(a) == list(b)


def save(model, path, **options):
    path.parent.mkdir(exist_ok=True)
    onnx.save(model, path, **options)
    return path


def invoke(*arguments, code=0):
    result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output
