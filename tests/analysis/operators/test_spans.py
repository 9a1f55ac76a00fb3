"""On random integer arithmetic, the inferred range of each tensor holds in real runs."""

from random import Random

import numpy as np
import pytest

from onnx_doctor.analysis.algebra.dims import UNKNOWN, substitute
from onnx_doctor.analysis.inference.result import analyse
from onnx_doctor.storage.reader import open_model
from tests.models import parse, session

START = """size = Size(mask)  shape = Shape(mask)  up = Range(zero, size, one)  down = Range(size, minus, back)
    row = Slice(down, first, shape)  column = Unsqueeze(up, last)"""
NUMBERS = {"zero": 0, "one": 1, "three": 3, "minus": -4, "back": -1}
LISTS = {"first": 0, "last": -1, "end": 2**31 - 1}
STEPS = [
    *(f"{name}({{a}}, {{b}})" for name in ("Add", "Sub", "Sub", "Mul", "Min", "Max")),
    *(
        f"{name}({{a}}, {by})"
        for name in ("Div", "Mod", "Mod<fmod = 1>")
        for by in ("three", "minus", "size")
    ),
    *(
        f"{name}({{a}})"
        for name in ("Neg", "Abs", "ReduceMax", "ReduceSum", "Flatten<axis = 0>", "Transpose")
    ),
    "Clip({a}, back, three)",
    "Clip({a}, size)",
    "Where(flag, {a}, {b})",
    "CumSum({v}, back)",
    "CumSum<reverse = 1>({v}, back)",
    "Slice({v}, last, end, last)",
    "Pad({v}, pads, back, last)",
    "ScatterElements(up, row0, {v})",
]


def random_model(random):
    """Each step reads values whose shapes broadcast with one another."""
    pool, lines = ["up", "row", "column", "mask", "size", *NUMBERS], [START, "row0 = Mul(up, zero)"]
    for at in range(12):
        step = random.choice(STEPS)
        operands = {
            "a": random.choice(pool[:4] + pool[10:]),
            "b": random.choice(pool),
            "v": random.choice(["up", "row", "mask"]),
        }
        lines.append(f"v{at} = {step.format(**operands)}")
        pool += [] if step.startswith(("Pad", "Flatten")) else [f"v{at}"]
    stored = [f"int64 {name} = {{{value}}}" for name, value in NUMBERS.items()]
    stored += [f"int64[1] {name} = {{{value}}}" for name, value in LISTS.items()] + ["int64[2] pads = {1, 0}"]
    outputs = ", ".join(f"v{at}" for at in range(12))
    return parse(
        f"g (int64[n] mask, bool[n] flag) => ({outputs}) <{', '.join(stored)}> {{ {'  '.join(lines)} }}"
    )


@pytest.mark.parametrize("seed", range(6))
def test_random_arithmetic(seed):
    random, checked = Random(seed), 0
    for model in (random_model(random) for _ in range(20)):
        runtime, infos = session(model), analyse(open_model(model)).main.outputs
        for n in (1, 2, 7):
            bits = np.array([random.randint(0, 1) for _ in range(n)])
            for info, real in zip(infos, runtime.run(None, {"mask": bits, "flag": bits == 0}), strict=True):
                if info.span and UNKNOWN not in (
                    ends := [substitute(end, {"n": n}) for end in info.span[:2]]
                ):
                    checked += 1
                    assert ends[0] <= real.min() and real.max() <= ends[1], (info, real)
                    assert info.span.reach != "always" or ends == [real.min(), real.max()], (info, real)
    assert checked > 300


def test_an_empty_sum_has_no_range():
    model = parse("g (int64[0,3] mask) => (int64[0,1] y) <int64[1] last = {1}> { y = ReduceSum(mask, last) }")
    assert analyse(open_model(model)).main.outputs[0].span is None
