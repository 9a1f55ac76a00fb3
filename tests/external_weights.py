"""A healthy model whose one weight is in a data file."""

from pathlib import Path

from onnx import TensorProto

from tests.command_line import save, write
from tests.models import parse


def save_with_data(name, location):
    """Returns the data file."""
    model = parse("main (float[4] x) => (float[4] y) { y = Add(x, w) }")
    weight = model.graph.initializer.add(name="w", dims=[4], data_type=TensorProto.FLOAT)
    weight.data_location = TensorProto.EXTERNAL
    weight.external_data.add(key="location", value=location)
    save(name, model)
    return write(Path(name).parent / location, b"\0\0\x80@" * 4)
