"""Running a generated model in ONNX Runtime before and after each kind of edit."""

from collections import Counter
from copy import copy, deepcopy
from functools import cached_property

import numpy as np
import onnxruntime

from onnx_doctor import RuleRegistry, compose
from onnx_doctor.analysis.inference.result import analyse
from onnx_doctor.editing.composing.merging import Request, caution, merge
from onnx_doctor.model.build import index_model
from tests.differential.generator import feeds, generate
from tests.fixing import fixed
from tests.models import session

FEEDS = list(feeds())
SAFE_RULES = [rule.name for rule in RuleRegistry() if rule.fix == "safe" and rule.default_enabled]


def load(model):
    """With the optimizations that fold `Shape` from declarations. None if the runtime refuses it."""
    try:
        return session(model, onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC)
    except Exception:  # noqa: BLE001 - the runtime's exception types share no base class
        return None


def run(loaded, feed):
    try:
        return loaded.run(None, feed)
    except Exception:  # noqa: BLE001
        return None


class Original:
    def __init__(self, seed):
        self.model, self.is_stale = generate(seed)
        self.loaded = load(self.model)

    @cached_property
    def undeclared(self):
        """The model without the declared shapes that could mislead the runtime."""
        model = index_model(deepcopy(self.model))
        for graph in model.main_scopes:
            for entry in (*graph.outputs, *graph.value_info, *(graph.inputs[2:] if graph.owner else ())):
                entry.proto.type.tensor_type.ClearField("shape")
        return session(model.proto, shares_buffers=False)  # which it plans by onnx's shapes, right or wrong

    def unoptimized(self):
        twin = copy(self)
        twin.loaded = session(self.model)
        return twin

    def has_changed(self, feed, after):
        """A result may change only where a stale declaration had made it wrong."""
        before = run(self.loaded, feed)
        if before is None or (after is not None and all(map(np.array_equal, before, after))):
            return False
        if not self.is_stale or (truth := run(self.undeclared, feed)) is None:
            return True
        right = [np.array_equal(*pair) for pair in zip(before, truth, strict=True)]
        if after is None:
            return all(right)
        return any(ok and not np.array_equal(*pair) for ok, *pair in zip(right, before, after, strict=True))


def harms_by_fixing(original, counts):
    result = fixed(original.model, *SAFE_RULES)
    if result == original.model:
        return False
    counts["fixed"] += 1
    loaded = load(result)
    return loaded is None or any(original.has_changed(feed, run(loaded, feed)) for feed in FEEDS)


def harms_by_composing(first, second, counts):
    """The first model gets a prefix, and its `y` feeds the second one's `x`."""
    merged = compose.add_prefix(first.model, "a/")
    try:
        notes = merge(index_model(merged), index_model(deepcopy(second.model)), Request([("a/y", "x")]))
    except ValueError:
        return not first.is_stale  # `y` may be declared unlike `x`
    counts["merged"] += 1
    if (loaded := load(merged)) and not differs(first, second, loaded):
        return False
    # Where its own inference is wrong, what the runtime does depends on how often its optimizer runs.
    is_warned = bool(caution(analyse(index_model(merged))))
    # Where its optimizer mixed up two values in a part, the merge has to give what it computes without that.
    if loaded and any("a wrong result now changes" in note for note in notes):
        is_warned |= not differs(first.unoptimized(), second.unoptimized(), loaded)
    counts["changed as the merge warned"] += is_warned
    return not is_warned


def differs(first, second, loaded):
    own = len(first.model.graph.output) - 1
    for feed in FEEDS:
        before = run(first.loaded, feed)
        passed = before and feed | {"x": before[0]}
        if not passed or run(second.loaded, passed) is None:
            continue
        both = {f"a/{name}": array for name, array in feed.items()} | feed
        del both["x"]
        after = run(loaded, both)
        if first.is_stale and not all(map(np.array_equal, before, run(first.undeclared, feed) or [None])):
            continue  # what the second model gets is wrong already
        if after and first.has_changed(feed, [before[0], *after[:own]]):
            return True
        if second.has_changed(passed, after and after[own:]):
            return True
    return False


def compare(seeds):
    """The harm that was done, by seed, and counts of what was tried."""
    onnxruntime.set_default_logger_severity(4)
    harms, counts, previous = [], Counter(), None
    for seed in seeds:
        original = Original(seed)
        if original.loaded is None:
            continue
        counts["loaded"] += 1
        if harms_by_fixing(original, counts):
            harms.append(f"fixing {seed}")
        if previous and harms_by_composing(previous[1], original, counts):
            harms.append(f"merging {previous[0]} and {seed}")
        previous = seed, original
    return harms, counts
