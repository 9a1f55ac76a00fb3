"""A tree ensemble in one form, whichever of ONNX's encodings it came in."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from onnx import NodeProto

from onnx_doctor.model.arrays import Array
from onnx_doctor.stats.protos import extract_attributes
from onnx_doctor.text.wording import decode, quote

KINDS = {
    "TreeEnsembleClassifier": "Classifier",
    "TreeEnsembleRegressor": "Regressor",
    "TreeEnsemble": "TreeEnsemble",
}
LEAF = "LEAF"
_MODES = ("BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "BRANCH_MEMBER")
_MEMBER = _MODES.index("BRANCH_MEMBER")
_OUTPUT_IDS = ("class_ids", "target_ids", "leaf_targetids")

Attributes = Mapping[str, Any]


class Forest(NamedTuple):
    """The first three arrays have an entry per tree node, leaves included. A leaf's feature means nothing."""

    trees: Array
    modes: Array
    features: Array
    thresholds: Array
    """What the splits compare with, each for the feature in `threshold_features`."""
    threshold_features: Array
    n_outputs: int


def read_forest(node: NodeProto) -> Forest:
    """Raises `KeyError` for a missing attribute, and `ValueError` for attributes that make no forest."""
    attributes = extract_attributes(node)
    return _indexed(attributes) if decode(node.op_type) == "TreeEnsemble" else _legacy(attributes)


def _column(attributes: Attributes, name: str, kinds: str = "iu", length: int | None = None) -> Array:
    column = attributes.get(f"{name}_as_tensor")
    column = attributes.get(name) if column is None else column
    if column is None:
        raise KeyError(name)
    if not isinstance(column, np.ndarray) or column.dtype.kind not in kinds:
        raise ValueError(f"{quote(name)} has the wrong type.")
    if length not in (None, column.size):
        raise ValueError(f"{quote(name)} has {column.size} entries for {length} nodes.")
    return column.ravel()


def _legacy(attributes: Attributes) -> Forest:
    trees = _column(attributes, "nodes_treeids")
    modes = _column(attributes, "nodes_modes", "O", len(trees))
    features = _column(attributes, "nodes_featureids", length=len(trees))
    values = _column(attributes, "nodes_values", "fiu", len(trees))
    if len(modes) and not isinstance(modes[0], str):
        raise ValueError("'nodes_modes' has the wrong type.")
    splits = modes != LEAF
    return Forest(trees, modes, features, values[splits], features[splits], _outputs(attributes))


def _outputs(attributes: Attributes) -> int:
    if isinstance(targets := attributes.get("n_targets"), int):
        return targets
    for name in ("classlabels_int64s", "classlabels_strings"):
        if isinstance(labels := attributes.get(name), np.ndarray) and labels.size:
            return labels.size
    ids = [_column(attributes, name) for name in _OUTPUT_IDS if name in attributes]
    return int(ids[0].max(initial=-1)) + 1 if ids else 0


def _indexed(attributes: Attributes) -> Forest:
    """Opset 5 lists only the splits, and leaves it to the branches to say which tree each is in."""
    features = _column(attributes, "nodes_featureids")
    codes = _column(attributes, "nodes_modes", length=len(features))
    values = _column(attributes, "nodes_splits", "fiu", len(features))
    splits, split_trees, leaf_trees = _walk(attributes, len(features))
    codes_used, positions = np.unique(codes[splits], return_inverse=True)
    names = [_MODES[code] if code in range(len(_MODES)) else f"mode {code}" for code in codes_used.tolist()]
    compared = splits[codes[splits] != _MEMBER]
    members, member_features = _members(attributes, features[codes == _MEMBER], values.dtype)
    return Forest(
        np.concatenate([split_trees, leaf_trees]),
        np.concatenate([np.array(names, object)[positions], np.full(len(leaf_trees), LEAF, object)]),
        np.concatenate([features[splits], np.zeros_like(leaf_trees)]),
        np.concatenate([values[compared], members]),
        np.concatenate([features[compared], member_features]),
        _outputs(attributes),
    )


def _walk(attributes: Attributes, count: int) -> tuple[Array, Array, Array]:
    """The splits that a root leads to, the tree of each, and the tree of each leaf."""
    true, false = (
        list(
            zip(
                _column(attributes, f"nodes_{side}leafs", length=count).tolist(),
                _column(attributes, f"nodes_{side}nodeids", length=count).tolist(),
                strict=True,
            )
        )
        for side in ("true", "false")
    )
    tree_of: dict[int, int] = {}
    leaves: list[int] = []
    for tree, root in enumerate(_column(attributes, "tree_roots").tolist()):
        # A tree that is one leaf is spelled as a split with that leaf on both sides.
        is_leaf = 0 <= root < count and true[root][0] and true[root] == false[root]
        waiting = [(is_leaf, root)]
        while waiting:
            is_leaf, index = waiting.pop()
            if is_leaf:
                leaves.append(tree)
            elif not 0 <= index < count:
                raise ValueError(f"Tree {tree} leads to node {index}, but there are {count}.")
            elif index not in tree_of:
                tree_of[index] = tree
                waiting += (false[index], true[index])
    return np.fromiter(tree_of, np.int64), np.fromiter(tree_of.values(), np.int64), np.array(leaves, np.int64)


def _members(attributes: Attributes, features: Array, dtype: np.dtype[Any]) -> tuple[Array, Array]:
    """The values in the sets that membership splits test, with the feature of each. NaN ends a set."""
    if not len(features):
        return np.zeros(0, dtype), features
    values = _column(attributes, "membership_values", "f")
    ends = np.isnan(values)
    sets = ends.cumsum()
    kept = ~ends & (sets < len(features))
    return values[kept], features[sets[kept]]
