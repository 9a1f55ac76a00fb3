"""On random graphs, a contract never refuses sizes that run, and a complete one accepts no others."""

from itertools import pairwise
from random import Random

import numpy as np
import pytest

from onnx_doctor import contract
from tests.analysis.random_graphs import INPUTS, Builder
from tests.analysis.test_against_runtime import onnx_infers
from tests.contracts import accepts, runs_on
from tests.models import session

LINES = [
    *([{"n": n, "m": m} for m in range(1, 25)] for n in (1, 2, 3)),
    *([{"n": n, "m": m} for n in range(1, 9)] for m in (5, 8)),
]


def shapes_at(sizes):
    return {name: [sizes.get(dim, dim) for dim in dims] for name, dims in INPUTS.items()}


def telling_shapes(found):
    """The ends of each line, and both sides of each boundary on it."""
    for line in LINES:
        shapes = list(map(shapes_at, line))
        yield from (shapes[0], shapes[-1])
        for pair in pairwise(shapes):
            yield from pair if accepts(found, pair[0]) != accepts(found, pair[1]) else ()


def ones(shapes):
    return {name: np.ones(shape, np.float32) for name, shape in shapes.items()}


def disagreements(model):
    found, runtime = contract(model), session(model)
    if found["complete"] and found["conditions"][0]["python"] != "False":
        yield from () if runs_on(runtime, ones(found["example"])) else ["its example fails"]
    for shapes in telling_shapes(found):
        runs = runs_on(runtime, ones(shapes))
        if runs != accepts(found, shapes) and (runs or found["complete"]):
            yield f"it {'runs' if runs else 'fails'} at {shapes['b']}, against {found['conditions']}"


def grown(seed):
    """Each graph on the way that loads, and that runs at some size."""
    builder = Builder(Random(seed))
    for _ in range(10):
        model, runs = builder.grow()
        if any(runs) and onnx_infers(model):
            yield model


@pytest.mark.parametrize("seed", range(40))
def test_random_graph(seed):
    models = list(grown(seed))
    assert models
    assert [problem for model in models for problem in disagreements(model)] == []
