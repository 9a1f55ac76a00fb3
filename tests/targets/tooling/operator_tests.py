"""onnx's operator tests as files, each with its trial."""

import random
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import ModelProto, TensorProto, numpy_helper
from onnx.backend.test.case.node import collect_testcases

from tests.targets.tooling.trials import save_trial

_SEED = 31


def _with_stored_operands(model: ModelProto, inputs: dict[str, Any]) -> ModelProto | None:
    """The tests feed every operand. An export feeds the first, and stores weights, axes and sizes."""
    others = list(inputs.items())[1:]
    if not others or not all(isinstance(value, np.ndarray | np.generic | TensorProto) for _, value in others):
        return None
    stored = ModelProto.FromString(model.SerializeToString())
    stored.ir_version = max(stored.ir_version, 4)  # before that, an initializer had to be an input
    del stored.graph.input[1:]
    for name, value in others:
        array = numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)
        stored.graph.initializer.append(numpy_helper.from_array(array, name))
    return stored


def _write(fed: Path, stored: Path) -> None:
    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases(None)
    for case in cases:
        graph, name = case.model.graph, f"{case.name}.onnx"
        inputs, outputs = (
            {port.name: value for port, value in zip(ports, values, strict=False)}
            for ports, values in zip((graph.input, graph.output), case.data_sets[0], strict=True)
        )
        onnx.save(case.model, fed / name)
        save_trial(fed / name, inputs, outputs)
        if not case.name.count("_expanded") and (variant := _with_stored_operands(case.model, inputs)):
            onnx.save(variant, stored / name)
            save_trial(stored / name, dict(list(inputs.items())[:1]), outputs)


def operator_tests(folder: Path) -> tuple[list[Path], list[Path]]:
    """As onnx has them, and with all operands but the first as initializers."""
    fed, stored = folder / "fed", folder / "stored"
    if not folder.exists():
        fed.mkdir(parents=True)
        stored.mkdir()
        _write(fed, stored)
    return sorted(fed.glob("*.onnx")), sorted(stored.glob("*.onnx"))


def held_back(tests: list[Path]) -> set[str]:
    """The names of a random fifth. Write limits without them, to learn how well those carry over."""
    return set(random.Random(_SEED).sample([path.name for path in tests], len(tests) // 5))
