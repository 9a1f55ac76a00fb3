"""The tree ensembles of `ai.onnx.ml`.

An ensemble may have millions of nodes, so a sound one is passed over by built-ins alone, and only
a tree that looks unusual is walked.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import compress, groupby
from operator import gt, not_

from onnx import TensorProto

from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim
from onnx_doctor.analysis.faults import FaultKind, Halt
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.attribute_values import Words, one_of
from onnx_doctor.analysis.operators.formulas import Work, entry_count, halvings, integers
from onnx_doctor.analysis.operators.ml.features import (
    COEFFICIENTS,
    ML,
    POST_TRANSFORM,
    feature_rows,
    label_count,
    row_count,
)
from onnx_doctor.analysis.operators.requirements import list_length, one_attribute_of, positive
from onnx_doctor.analysis.operators.table import Outputs, allow, cost, operator
from onnx_doctor.model.dtypes import dtype_name
from onnx_doctor.text.wording import counted, listing, quote

_LENGTHS = FaultKind.TREE_ARRAY_LENGTH_MISMATCH
_BROKEN = FaultKind.BROKEN_TREE
_MODES = ("LEQ", "LT", "GTE", "GT", "EQ", "NEQ", "MEMBER")
_MODE_NAMES = frozenset({b"LEAF", *(f"BRANCH_{mode}".encode() for mode in _MODES)})
_MEMBER = _MODES.index("MEMBER")

Children = Mapping[int, Sequence[int]]
"""The nodes that each branch leads to."""


allow("TreeEnsembleClassifier", domain=ML, post_transform=POST_TRANSFORM)


@operator("TreeEnsembleClassifier", domain=ML, traits=[])
def tree_ensemble_classifier(op: Op) -> Outputs:
    classes = label_count(op, "classlabels_strings", "classlabels_int64s", first_wins=True)
    samples = _check_ensemble(op, "class", classes)
    return [(samples,), (samples, classes)]


allow(
    "TreeEnsembleRegressor",
    domain=ML,
    post_transform=POST_TRANSFORM,
    aggregate_function=Words({1: "AVERAGE SUM MIN MAX"}),
)


@operator("TreeEnsembleRegressor", domain=ML, traits=[])
def tree_ensemble_regressor(op: Op) -> Outputs:
    targets = positive(op, "n_targets")
    return _check_ensemble(op, "target", targets), targets


def _walking_work(op: Op, trees: int, leaves: int) -> Work:
    """A comparison per level and a sum per tree, as if the trees were balanced."""
    return Work(other=row_count(op) * trees * (halvings(-(-leaves // trees)) + 1) if trees else UNKNOWN)


@cost("TreeEnsembleClassifier", "TreeEnsembleRegressor", domain=ML)
def legacy_forest_cost(op: Op) -> Work:
    tree_ids = integers(op, "nodes_treeids") or []
    trees = len(set(tree_ids))
    return _walking_work(op, trees, (len(tree_ids) + trees) // 2)


allow("TreeEnsemble", domain=ML, aggregate_function=one_of(0, 1, 2, 3), post_transform=one_of(0, 1, 2, 3, 4))


@operator("TreeEnsemble", domain=ML, traits=[])
def tree_ensemble(op: Op) -> Outputs:
    samples, targets = op.ranked(0, 2)[0], positive(op, "n_targets")
    with suppress(Halt):  # the output's shape does not depend on the trees
        required = ["featureids", "modes", "splits", "truenodeids", "trueleafs", "falsenodeids", "falseleafs"]
        optional = [
            name for name in ("hitrates", "missing_value_tracks_true") if f"nodes_{name}" in op.attributes
        ]
        _check_lengths(op, [f"nodes_{name}" for name in required + optional])
        _check_lengths(op, ["leaf_targetids", "leaf_weights"])
        _check_numeric_modes(op)
        _check_indexed_trees(op)
        _check_features(op, op.attribute("nodes_featureids", []))
        _check_targets(op, "leaf_targetids", targets, "target")
    return samples, targets


@cost("TreeEnsemble", domain=ML)
def forest_cost(op: Op) -> Work:
    trees = entry_count(op, "tree_roots")
    return _walking_work(op, trees, entry_count(op, "nodes_featureids") + trees)


def _check_ensemble(op: Op, noun: str, outputs: int) -> Dim:
    """The older encoding, in which nodes have ids within their tree. Returns the number of samples."""
    samples = feature_rows(op)[0] if op.version < 3 else op.ranked(0, 2)[0]
    with suppress(Halt):
        ids = ["treeids", "nodeids", "featureids", "modes", "truenodeids", "falsenodeids"]
        _check_lengths(op, [*(f"nodes_{name}" for name in ids), _stored_as(op, "nodes_values")])
        ids = ["treeids", "nodeids", "ids"]
        _check_lengths(op, [*(f"{noun}_{name}" for name in ids), _stored_as(op, f"{noun}_weights")])
        branches = _branches(op)
        _check_labelled_trees(op, branches, noun)
        _check_features(op, list(compress(op.attribute("nodes_featureids", []), branches)))
        _check_targets(op, f"{noun}_ids", outputs, noun)
        for name in (_stored_as(op, "nodes_hitrates"), "nodes_missing_value_tracks_true"):
            if (count := list_length(op, name)) not in (0, len(branches)):
                op.report(
                    _LENGTHS, f"has {count:,} entries in {name} for {len(branches):,} nodes.", certain=False
                )
        base = list_length(op, name := _stored_as(op, "base_values"))
        if base not in (0, outputs) and not (noun == "class" and outputs <= 2 and base <= 2):
            op.fail(COEFFICIENTS, f"has {counted(base, 'value')} in {name} for {_outputs(outputs, noun)}.")
    return samples


def _outputs(count: int, noun: str) -> str:
    return counted(count, noun, "classes" if noun == "class" else "")


def _stored_as(op: Op, name: str) -> str:
    """The list attribute, or the tensor that takes its place."""
    other = f"{name}_as_tensor"
    if other not in op.attributes or not (tensors := op.attributes[other].tensors):
        return name
    one_attribute_of(op, name, other)
    wanted = TensorProto.DOUBLE if op.input(0).dtype == TensorProto.DOUBLE else TensorProto.FLOAT
    if op.input(0).dtype and tensors[0].size and tensors[0].dtype != wanted:
        found = f"{dtype_name(tensors[0].dtype)} in {other}"
        op.fail(
            FaultKind.OPERAND_TYPES_DIFFER, f"has {found}, but needs {dtype_name(wanted)} for {op.name(0)}."
        )
    return other


def _check_lengths(op: Op, names: list[str]) -> None:
    lengths = {name: list_length(op, name) for name in names}
    usual = Counter(lengths.values()).most_common(1)[0][0]
    if odd := [f"{length:,} in {name}" for name, length in lengths.items() if length != usual]:
        reference = next(name for name, length in lengths.items() if length == usual)
        op.fail(_LENGTHS, f"has {counted(usual, 'entry', 'entries')} in {reference}, but {listing(odd)}.")


def _branches(op: Op) -> list[bool]:
    """Whether each node has children."""
    modes = op.attributes["nodes_modes"].proto.strings if "nodes_modes" in op.attributes else []
    if unknown := set(modes) - _MODE_NAMES:
        allowed = listing(sorted(map(bytes.decode, _MODE_NAMES)), "or")
        op.fail(
            FaultKind.INVALID_ATTRIBUTE_VALUE,
            f"has {quote(min(unknown))} in nodes_modes, which is not {allowed}.",
        )
    return list(map(b"LEAF".__ne__, modes))


def _check_features(op: Op, features: list[int]) -> None:
    width = 1 if op.input(0).rank == 1 else op.dim(0, 1)  # as ONNX Runtime reads a vector
    if min(features, default=0) < 0:
        op.fail(FaultKind.TREE_FEATURE_OUT_OF_RANGE, f"splits on the negative feature {min(features)}.")
    if features:
        has = counted(width, "feature") if isinstance(width, int) else f"{width} features"
        message = f"splits on feature {max(features)}, but {op.label(0)} has {has}."
        op.at_most(max(features) + 1, width, message, FaultKind.TREE_FEATURE_OUT_OF_RANGE)


def _check_targets(op: Op, attribute: str, outputs: int, noun: str) -> None:
    ids = op.attribute(attribute, [])
    for extreme in (min(ids, default=0), max(ids, default=0)):
        if not 0 <= extreme < outputs:
            message = (
                f"has {noun} {extreme} in {attribute}, but only {_outputs(outputs, noun)}, counted from 0."
            )
            op.fail(FaultKind.TREE_TARGET_OUT_OF_RANGE, message)


def _by_tree(trees: list[int], *columns: list[int]) -> dict[int, list[list[int]]]:
    """Each tree's part of these parallel lists."""
    parts: dict[int, list[list[int]]] = {}
    start = 0
    for tree, run in groupby(trees):
        end = start + len(list(run))
        for part, column in zip(parts.setdefault(tree, [[] for _ in columns]), columns, strict=True):
            part += column[start:end]
        start = end
    return parts


def _check_labelled_trees(op: Op, branches: list[bool], noun: str) -> None:
    nodes = (
        op.attribute(f"nodes_{name}", []) for name in ("treeids", "nodeids", "truenodeids", "falsenodeids")
    )
    trees = _by_tree(*nodes, list(branches))
    weighted = _by_tree(op.attribute(f"{noun}_treeids", []), op.attribute(f"{noun}_nodeids", []))
    if absent := weighted.keys() - trees.keys():
        op.fail(_BROKEN, f"has a weight for tree {min(absent)}, which has no nodes.")
    doubts: list[str] = []
    for tree, (ids, if_true, if_false, is_branch) in trees.items():
        known, with_weight = set(ids), set(weighted.get(tree, [[]])[0])
        if len(known) < len(ids):
            op.fail(_BROKEN, f"has node {Counter(ids).most_common(1)[0][0]} twice in tree {tree}.")
        parents, left, right = (list(compress(column, is_branch)) for column in (ids, if_true, if_false))
        reached = {*left, *right}
        if missing := reached - known:
            child = min(missing)
            parent = parents[(left if child in left else right).index(child)]
            op.fail(
                _BROKEN, f"leads from node {parent} of tree {tree} to node {child}, which does not exist."
            )
        if max(reached, default=0) >= len(branches):
            message = (
                f"has node {max(reached)} in tree {tree}, "
                f"but ids count from 0 and there are {len(branches):,} nodes."
            )
            op.fail(_BROKEN, message)
        if missing := with_weight - known:
            op.fail(_BROKEN, f"has a weight for node {min(missing)} of tree {tree}, which does not exist.")
        if all(map(gt, left, parents)) and all(map(gt, right, parents)) and ids[0] not in reached:
            unreached = known - reached - {ids[0]}
        else:
            children = dict(zip(parents, zip(left, right, strict=True), strict=True))
            unreached = known - _walk(op, ids[:1], children, f" of tree {tree}")
        if unreached:
            doubts.append(f"never reaches node {min(unreached)} of tree {tree} from its root, node {ids[0]}.")
        elif (ignored := with_weight.intersection(parents)) and known.difference(parents, with_weight):
            doubts.append(f"has a weight for node {min(ignored)} of tree {tree}, which is not a leaf.")
    if doubts:
        op.report(_BROKEN, doubts[0], certain=False)


def _walk(op: Op, roots: Sequence[int], children: Children, place: str = "") -> set[int]:
    """The nodes that the roots lead to. None of them may lead back to itself."""
    done: set[int] = set()
    path: dict[int | None, Iterator[int]] = {None: iter(roots)}
    stack: list[int | None] = [None]
    while stack:
        child = next(path[stack[-1]], None)
        if child is None:
            del path[stack.pop()]
        elif child in path:
            op.fail(_BROKEN, f"leads from node {stack[-1]}{place} back to node {child}, which makes a cycle.")
        elif child not in done:
            done.add(child)
            if child in children:
                path[child] = iter(children[child])
                stack.append(child)
    return done


def _elements(op: Op, attribute: str) -> tuple[float, ...]:
    stored = op.attribute(attribute)
    return (stored.values(stored.size or 0) if stored else None) or ()


def _check_numeric_modes(op: Op) -> None:
    modes = _elements(op, "nodes_modes")
    if unknown := set(modes).difference(range(len(_MODES))):
        op.fail(
            FaultKind.INVALID_ATTRIBUTE_VALUE,
            f"has {min(unknown)} in nodes_modes, which must be 0 to {len(_MODES) - 1}.",
        )
    members = _elements(op, "membership_values")
    if len(members) == list_length(op, "membership_values"):
        sets = sum(not is_gap for is_gap, _ in groupby(map(math.isnan, members)))
        if sets < modes.count(_MEMBER):
            op.fail(
                _LENGTHS,
                f"has {counted(sets, 'set')} in membership_values "
                f"for {modes.count(_MEMBER)} membership tests.",
            )


def _check_indexed_trees(op: Op) -> None:
    """The encoding of opset 5, in which a child is a position among the branches or the leaves."""
    count, roots = list_length(op, "nodes_featureids"), op.attribute("tree_roots", [])
    _check_positions(op, "tree_roots", roots, count, "node")
    edges: list[tuple[list[int], list[int]]] = []
    for side in ("true", "false"):
        name, is_leaf = f"nodes_{side}nodeids", op.attribute(f"nodes_{side}leafs", [])
        ids, is_branch = op.attribute(name, []), list(map(not_, is_leaf))
        _check_positions(op, name, list(compress(ids, is_leaf)), list_length(op, "leaf_targetids"), "leaf")
        edges.append((list(compress(range(count), is_branch)), list(compress(ids, is_branch))))
        _check_positions(op, name, edges[-1][1], count, "node")
    if not all(all(map(gt, targets, sources)) for sources, targets in edges):
        children: dict[int, list[int]] = {}
        for sources, targets in edges:
            for source, target in zip(sources, targets, strict=True):
                children.setdefault(source, []).append(target)
        _walk(op, roots, children)


def _check_positions(op: Op, attribute: str, positions: list[int], count: int, noun: str) -> None:
    for extreme in (min(positions), max(positions)) if positions else ():
        if not 0 <= extreme < count:
            there = counted(count, noun, "leaves" if noun == "leaf" else "")
            op.fail(_BROKEN, f"leads to {noun} {extreme} in {attribute}, but has {there}, counted from 0.")
