"""The figures of a tree ensemble, of its trees, and of its thresholds per feature."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import NodeProto

from onnx_doctor.model.arrays import Array
from onnx_doctor.stats.distribution import distribution
from onnx_doctor.stats.figures import Figures
from onnx_doctor.stats.forest import KINDS, LEAF, read_forest
from onnx_doctor.stats.protos import Parent
from onnx_doctor.text.wording import decode, quote


class NodeStatistics(Figures):
    """A tree ensemble as a whole. For any other node it is empty, until you `add` to it."""

    def __init__(self, parent: Parent | None, node: NodeProto) -> None:
        self.parent = parent
        self.node = node

    def _measure(self) -> dict[str, Any]:
        node = self.node
        if node.op_type not in KINDS:
            return {}
        forest = read_forest(node)
        trees = []
        for tree_id, members in _groups(forest.trees):
            trees.append(TreeStatistics(node, tree_id))
            trees[-1]._figures = _tree(forest.modes[members], forest.features[members])
        features = [
            HistTreeStatistics(node, feature, forest.thresholds[members])
            for feature, members in _groups(forest.threshold_features)
        ]
        figures = {"kind": KINDS[node.op_type], "n_trees": len(trees), "n_outputs": forest.n_outputs}
        return figures | _tree(forest.modes, forest.features) | {"features": features, "trees": trees}


class TreeStatistics(Figures):
    """One tree. In opset 5, its id is its place in `tree_roots`."""

    def __init__(self, node: NodeProto, tree_id: int) -> None:
        self.node = node
        self.tree_id = tree_id

    def _measure(self) -> dict[str, Any]:
        if self.node.op_type not in KINDS:
            return {}
        forest = read_forest(self.node)
        members = forest.trees == self.tree_id
        return _tree(forest.modes[members], forest.features[members])


class HistTreeStatistics(Figures):
    """The thresholds that an ensemble compares one feature with."""

    def __init__(self, node: NodeProto, featureid: int, values: ArrayLike, bins: int = 20) -> None:
        self.node = node
        self.featureid = featureid
        self.bins = bins
        self._values = np.asarray(values, np.float64).ravel()

    def _measure(self) -> dict[str, Any]:
        return distribution(lambda: [self._values], len(self._values), self.bins)


def stats_tree_ensemble(parent: Parent | None, node: NodeProto) -> NodeStatistics:
    """Raises `KeyError` for a missing structure attribute, and `ValueError` for ones that do not fit."""
    statistics = NodeStatistics(parent, node)
    if not statistics:
        raise KeyError(f"{quote(decode(node.op_type))} has no tree attributes.")
    return statistics


def _tree(modes: Array, features: Array) -> dict[str, Any]:
    rules = Counter(modes.tolist())
    used = set(features[modes != LEAF].tolist())
    return {
        "n_nodes": len(modes),
        "n_leaves": rules[LEAF],
        "max_featureid": max(used, default=None),
        "n_features": len(used),
        "n_rules": len(rules),
        "rules": set(rules),
        "hist_rules": rules,
    }


def _groups(keys: Array) -> Iterator[tuple[int, Array]]:
    """Each distinct key, in order, with the positions that hold it."""
    order = keys.argsort(kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return zip(distinct.tolist(), np.split(order, starts[1:]), strict=False)
