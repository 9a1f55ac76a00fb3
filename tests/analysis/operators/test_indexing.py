"""Operators that read or write elements by index."""

import numpy as np
import pytest
from onnx import numpy_helper

from tests.models import found, parse


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize(("rows", "faults"), [(200, []), (199, ["index-out-of-range"])])
def test_many_stored_indices_are_held_against_the_table(dtype, rows, faults):
    model = parse(f"g (float[{rows},4] x) => (float[200,4] y) {{ y = Gather(x, i) }}")
    model.graph.initializer.append(numpy_helper.from_array(np.arange(200, dtype=dtype), "i"))
    assert found(model) == faults
