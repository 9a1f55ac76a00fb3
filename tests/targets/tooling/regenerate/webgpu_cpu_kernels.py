"""Finds out which CPU kernels the WebGPU bundle was built without, by offering it one node at a time."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from onnx_doctor.targets.onnxruntime.release import Kernel, Release, Row
from tests.targets.tooling.browser import load_each
from tests.targets.tooling.judges import WEBGPU_BUNDLE
from tests.targets.tooling.samples import TYPES, Sample, samples, save_each

_RARE = ("double", "int16", "uint16", "string", "bfloat16", "int4", "uint4")
"""The types that it leaves out of some kernels."""
_NO_KERNEL = re.compile("Could not find an implementation|Failed to find kernel")


def _trials(sample: Sample, kernel: Kernel) -> Iterator[tuple[tuple[str, str] | None, dict[str, str]]]:
    """The kernel with its commonest types, then with each rare one for each variable."""
    common = sorted(TYPES, key=_RARE.__contains__)
    taken = {key: [name for name in common if f"tensor({name})" in own] for key, own in kernel.types.items()}
    plain = {key: next(iter(taken.get(key, ())), name) for key, name in sample.combinations[0].items()}
    yield None, plain
    for key in plain:
        yield from (((key, name), plain | {key: name}) for name in taken.get(key, ())[1:] if name in _RARE)


def _row(sample: Sample, kernel: Kernel, lacking: set[tuple[str, str] | None]) -> Row:
    names = {
        key: {re.sub(r"^tensor\((.*)\)$", r"\1", each) for each in own} for key, own in kernel.types.items()
    }
    types = {
        key: " ".join(sorted(each for each in own if (key, each) not in lacking))
        for key, own in names.items()
    }
    return [
        sample.signature.domain,
        sample.signature.op_type,
        sample.signature.version,
        sample.signature.version,
        types,
    ]


def read_cpu_kernels(release: Release, version: str) -> list[Row]:
    offered = [
        (sample, kernel)
        for sample in samples(release)
        if sample.signature.domain != "ai.onnx.ml"  # it has not even their schemas
        for kernel in release.kernels((sample.signature.domain, sample.signature.op_type))
        if kernel.serves(sample.signature.version)
    ]
    trials = [
        (number, rare, sample._replace(combinations=[types]).model())
        for number, (sample, kernel) in enumerate(offered)
        if sample.combinations
        for rare, types in _trials(sample, kernel)
    ]
    lacking: list[set[tuple[str, str] | None]] = [set() for _ in offered]
    with tempfile.TemporaryDirectory() as name:
        models = save_each([model for _, _, model in trials], Path(name))
        options = {
            "executionProviders": ["wasm"],
            "graphOptimizationLevel": "disabled",
            "logSeverityLevel": 4,
        }
        for (number, rare, _), ruling in zip(
            trials, load_each(version, models, Path(name), WEBGPU_BUNDLE, options), strict=True
        ):
            if _NO_KERNEL.search(ruling.refusal or ""):
                lacking[number].add(rare)
    return [_row(*pair, lacks) for pair, lacks in zip(offered, lacking, strict=True) if None not in lacks]
