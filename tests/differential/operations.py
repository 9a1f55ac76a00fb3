"""Each kind of edit, on a generated model. An operation returns whether it did harm, or None for no change."""

import random
from collections import Counter
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import onnxruntime

from onnx_doctor import RuleRegistry, compose, edit, extract
from onnx_doctor.editing.composing.errors import CompositionError
from onnx_doctor.editing.errors import EditError
from onnx_doctor.editing.shapes.axis_names import named_dims
from onnx_doctor.model.build import index_model
from tests.differential.comparing import FEEDS, Original, load, run, same
from tests.differential.generator import ALL_STEPS, generate, weighted
from tests.fixing import fixed

SAFE_RULES = [rule.name for rule in RuleRegistry() if rule.fix == "safe" and rule.default_enabled]


class Trial(NamedTuple):
    original: Original
    previous: Original | None
    rng: random.Random
    folder: Path

    def written(self, command, model=None, **options):
        """The path of the result."""
        source, result = self.folder / "source.onnx", self.folder / "result.onnx"
        source.write_bytes((model or self.original.model).SerializeToString())
        command(source, result, **options)
        return result

    def differs(self, result, feeds=FEEDS):
        loaded = load(result)
        return not loaded or any(self.original.has_changed(feed, run(loaded, feed)) for feed in feeds)


def of_size(size):
    return [feed for feed in FEEDS if len(feed["x"]) == size]


def fixing(trial):
    result = fixed(trial.original.model, *SAFE_RULES)
    return None if result == trial.original.model else trial.differs(result)


def merging(trial):
    """The model before gets a prefix, and its `y` feeds this one's `x`."""
    first, second = trial.previous, trial.original
    if first is None:
        return None
    try:
        loaded = load(
            compose.merge_models(compose.add_prefix(first.model, "a/"), second.model, [("a/y", "x")])
        )
    except CompositionError:
        if first.is_stale:  # `y` may be declared unlike `x`
            raise
        return True
    return not loaded or any(differs_from_parts(first, second, loaded, feed) for feed in FEEDS)


def differs_from_parts(first, second, merged, feed):
    before = run(first.loaded, feed)
    passed = before and feed | {"x": before["y"]}
    if not passed or run(second.loaded, passed) is None:
        return False
    after = run(merged, {f"a/{name}": array for name, array in feed.items()} | feed)
    own = after and {name[2:]: array for name, array in after.items() if name.startswith("a/")}
    others = after and {name: array for name, array in after.items() if not name.startswith("a/")}
    if own and first.has_changed(feed, own):
        return True
    return second.has_changed(passed, others) and first.is_right(feed)


def expanding(trial):
    axis = trial.rng.choice([0, -1])
    if not (loaded := load(compose.expand_out_dim(trial.original.model, axis))):
        return True
    results = (run(loaded, feed) for feed in FEEDS)
    squeezed = (each and {name: np.squeeze(array, axis) for name, array in each.items()} for each in results)
    return any(map(trial.original.has_changed, FEEDS, squeezed))


def fixing_a_dim(trial):
    size = trial.rng.choice([1, 3])
    return trial.differs(trial.written(edit, dims={"N": size}), of_size(size))


def shaping_inputs(trial):
    size = trial.rng.choice([1, 3, 3, None, "M"])
    result = trial.written(edit, input_shapes={"x": [size, 2]})
    return trial.differs(result, of_size(size) or FEEDS)


def freeing_a_batch(trial):
    """The model as a trace at a size of 3 declares it. At other sizes, the model itself has the answer."""
    traced = deepcopy(trial.original.model)
    for dim in list(named_dims(index_model(traced))):
        dim.dim_value = 3
    static = trial._replace(original=Original(traced, trial.original.is_stale))
    if not static.original.loaded:
        return None
    result = static.written(edit, input_shapes={"x": ["N", 2]})
    others = [] if trial.original.is_stale else of_size(1)  # a stale shape in a trace is another one
    return static.differs(result, of_size(3)) or trial.differs(result, others)


def renaming(trial):
    """To names that other values have, in any scope."""
    model = index_model(trial.original.model)
    ports = {port.name for port in (*model.graph.inputs, *model.graph.outputs)}
    inner = {name for graph in model.main_scopes for name in graph.values} - ports
    old = trial.rng.sample(sorted(ports), 2)
    new = dict(zip(old, trial.rng.sample([*sorted(inner), "fresh", "other"], 2), strict=True))
    if not (loaded := load(trial.written(edit, rename=new, rename_dims={"N": "batch"}))):
        return True
    back = {name: was for was, name in new.items()}
    results = (run(loaded, renamed(feed, new)) for feed in FEEDS)
    return any(map(trial.original.has_changed, FEEDS, (each and renamed(each, back) for each in results)))


def renamed(arrays, names):
    return {names.get(name, name): array for name, array in arrays.items()}


def converting(trial):
    return trial.differs(trial.written(edit, opset=trial.rng.choice([11, 12, 13, 15, 17, 19, 22, 23, 24])))


def placing_data(trial):
    result = trial.written(edit, external_data=True)
    if not list(trial.folder.glob("*.data")):
        return None
    if trial.rng.random() < 0.5:
        edit(result, result, external_data=False)
    return trial.differs(result)


def extracting(trial):
    """The part gets the true values, and has to give them."""
    original, rng = trial.original, trial.rng
    first, last = (rng.choice(rng.choice(original.model.graph.node).output) for _ in range(2))
    ports = [port.name for port in original.model.graph.input[:4]]
    selection = rng.choice(
        [
            {"outputs": [first, last]},
            {"inputs": [*ports, first]},
            {"around": first, "depth": rng.randrange(3)},
        ]
    )
    loaded = load(trial.written(extract, **selection))
    if not (feeds := list(filter(original.is_right, FEEDS))):
        return None
    return not loaded or any(is_part_wrong(original, loaded, feed) for feed in feeds)


def is_part_wrong(original, part, feed):
    truth = original.truth(feed) | feed
    if (after := run(part, truth)) is None:
        return True
    # Nothing shows whether an inner value was wrong in the whole model too.
    judged = [port.name for port in original.model.graph.output] if original.may_be_misled(feed) else after
    return not all(same(after[name], truth[name]) for name in judged if name in after)


OPERATIONS = [fixing, merging, expanding, fixing_a_dim, shaping_inputs, freeing_a_batch]
OPERATIONS += [renaming, converting, placing_data, extracting]


def compare(seeds, operations=None, steps=ALL_STEPS):
    """The harm that was done, and counts of what was tried. Without `operations`, each seed draws one."""
    onnxruntime.set_default_logger_severity(4)
    harms, counts, previous = [], Counter(), None
    for seed in seeds:
        drawn = operations or [random.Random(f"draw {seed}").choice(OPERATIONS)]
        original = Original(*generate(seed, steps + [weighted] * 8 * (placing_data in drawn)))
        if original.loaded is None:
            continue
        counts["loaded"] += 1
        for operation in drawn:
            with TemporaryDirectory() as folder:
                rng = random.Random(f"{operation.__name__} {seed}")
                outcome = attempt(operation, Trial(original, previous, rng, Path(folder)))
            counts[operation.__name__, outcome] += 1
            if outcome == "harmed":
                harms.append(f"{operation.__name__} {seed}")
        previous = original
    return harms, counts


def attempt(operation, trial):
    try:
        is_harmed = operation(trial)
    except EditError:
        return "refused"
    return "idle" if is_harmed is None else "harmed" if is_harmed else "kept"
