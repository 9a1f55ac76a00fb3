from collections import Counter

import numpy as np
import pytest
from onnx import helper, numpy_helper
from skl2onnx import to_onnx
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from onnx_doctor.stats import TreeStatistics, enumerate_stats_nodes, model_statistics, stats_tree_ensemble


@pytest.mark.parametrize(
    ("estimator", "kind", "outputs"),
    [(RandomForestClassifier, "Classifier", 3), (RandomForestRegressor, "Regressor", 1)],
)
def test_figures_equal_scikit_learns(estimator, kind, outputs):
    random = np.random.default_rng(0)
    x = random.normal(size=(200, 6)).astype(np.float32)
    x[:, 0] = 0  # so that no split is on the feature that leaves name
    forest = estimator(7, max_depth=4, random_state=0).fit(x, random.integers(3, size=200))
    model = to_onnx(forest, x[:1])
    ((_, _, figures),) = enumerate_stats_nodes(model)
    trees = [each.tree_ for each in forest.estimators_]
    features = np.concatenate([tree.feature for tree in trees])
    thresholds = np.concatenate([tree.threshold for tree in trees])

    assert (figures["kind"], figures["n_trees"], figures["n_outputs"]) == (kind, 7, outputs)
    assert (figures["n_features"], figures["max_featureid"]) == (5, 5)
    assert figures["hist_rules"] == Counter(LEAF=(features < 0).sum(), BRANCH_LEQ=(features >= 0).sum())
    assert [(each["n_nodes"], each["n_leaves"], each["n_features"]) for each in figures["trees"]] == [
        (tree.node_count, tree.n_leaves, len(set(tree.feature[tree.feature >= 0]))) for tree in trees
    ]
    assert [each.featureid for each in figures["features"]] == [1, 2, 3, 4, 5]
    for each in figures["features"]:
        real = thresholds[features == each.featureid]
        assert each["size"] == each["hist"][0].sum() == len(real)
        expected = [real.min(), real.max(), real.mean(), np.median(real)]
        assert [each[key] for key in ("min", "max", "mean", "median")] == pytest.approx(expected, abs=1e-6)
    assert model_statistics(model)["tree_ensembles"][0]["n_nodes"] == len(features)


def legacy(**changes):
    """Two splits in one tree, and a tree that is a leaf."""
    attributes = {
        "n_targets": 1,
        "nodes_treeids": [0, 0, 0, 0, 0, 1],
        "nodes_modes": ["BRANCH_LEQ", "LEAF", "BRANCH_GT", "LEAF", "LEAF", "LEAF"],
        "nodes_featureids": [2, 0, 5, 0, 0, 0],
        "nodes_values": [0.5, 0, 1.5, 0, 0, 0.0],
    }
    return helper.make_node(
        "TreeEnsembleRegressor", ["x"], ["y"], domain="ai.onnx.ml", **attributes | changes
    )


def indexed(**changes):
    attributes = {
        "n_targets": 1,
        "tree_roots": [0, 2],
        "nodes_modes": numpy_helper.from_array(np.uint8([0, 3, 0])),
        "nodes_featureids": [2, 5, 0],
        "nodes_splits": numpy_helper.from_array(np.float32([0.5, 1.5, 0])),
        "nodes_trueleafs": [1, 1, 1],
        "nodes_truenodeids": [0, 1, 3],
        "nodes_falseleafs": [0, 1, 1],
        "nodes_falsenodeids": [1, 2, 3],
    }
    return helper.make_node("TreeEnsemble", ["x"], ["y"], domain="ai.onnx.ml", **attributes | changes)


def rows(node):
    figures = stats_tree_ensemble(None, node)
    return [each.dict_values | {"kind": ""} for each in (figures, *figures["trees"], *figures["features"])]


def test_equal_forests_have_equal_figures():
    as_tensor = numpy_helper.from_array(np.float64([0.5, 0, 1.5, 0, 0, 0]))
    assert (
        rows(legacy()) == rows(indexed()) == rows(legacy(nodes_values=None, nodes_values_as_tensor=as_tensor))
    )
    whole, _, stump, feature, _ = rows(legacy())
    assert (whole["rules"], whole["hist_rules__LEAF"]) == ("BRANCH_GT,BRANCH_LEQ,LEAF", 4)
    assert (stump["n_nodes"], stump["n_features"], stump["max_featureid"]) == (1, 0, None)
    assert (feature["hist_x_0"], feature["hist_y_10"]) == (0, 1)


def test_a_tree_can_be_measured_alone():
    assert TreeStatistics(indexed(), 0)["n_leaves"] == 3


def test_a_membership_split_has_its_members_as_thresholds():
    node = indexed(
        nodes_modes=numpy_helper.from_array(np.uint8([6, 6, 0])),
        membership_values=numpy_helper.from_array(np.float32([1, 2, np.nan, 7, np.nan])),
    )
    features = stats_tree_ensemble(None, node)["features"]
    assert [(each.featureid, each["size"], each["max"]) for each in features] == [(2, 2, 2), (5, 1, 7)]


def test_a_cycle_ends():
    assert stats_tree_ensemble(None, indexed(nodes_falsenodeids=[0, 2, 3]))["n_trees"] == 2


@pytest.mark.parametrize(
    ("node", "error"),
    [
        (legacy(nodes_treeids=None), KeyError),
        (legacy(nodes_values=None), KeyError),
        (indexed(tree_roots=None), KeyError),
        (helper.make_node("Relu", [], []), KeyError),
        (legacy(nodes_featureids=[1]), ValueError),
        (legacy(nodes_modes=3), ValueError),
        (indexed(tree_roots=[9]), ValueError),
    ],
)
def test_a_broken_forest_raises_here_and_is_a_remark_in_the_summary(node, error):
    with pytest.raises(error):
        stats_tree_ensemble(None, node)
    summary = model_statistics(helper.make_model(helper.make_graph([node], "g", [], [])))
    assert ["problem" in row for row in summary["tree_ensembles"]] == [True] * (node.op_type != "Relu")
