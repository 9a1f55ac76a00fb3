import numpy as np
import pytest

from tests.models import found, parse, session
from tests.single_nodes import assert_broken, assert_doubtful, assert_sound, case, findings, inferred, run

NODES = {
    "nodes_treeids": [0, 0, 0, 0, 0],
    "nodes_nodeids": [0, 1, 2, 3, 4],
    "nodes_featureids": [1, 3, 0, 0, 0],
    "nodes_modes": ["BRANCH_LEQ", "BRANCH_LT", "LEAF", "LEAF", "LEAF"],
    "nodes_values": [0.5] * 5,
    "nodes_truenodeids": [1, 3, 0, 0, 0],
    "nodes_falsenodeids": [2, 4, 0, 0, 0],
}


def weights(noun):
    columns = {"treeids": [0, 0, 0], "nodeids": [2, 3, 4], "ids": [0, 0, 0], "weights": [0.1, 0.2, 0.3]}
    return {f"{noun}_{name}": column for name, column in columns.items()}


REGRESSOR = case("ml.TreeEnsembleRegressor", "f[5,4]", n_targets=1, **NODES, **weights("target"))
CLASSIFIER = case(
    "ml.TreeEnsembleClassifier", "f[5,4]", 2, classlabels_int64s=[7, 9], **NODES, **weights("class")
)
ENSEMBLE = case(
    "ml.TreeEnsemble@5",
    "f[5,4]",
    n_targets=2,
    tree_roots=[0],
    nodes_featureids=[0, 1],
    nodes_modes=np.zeros(2, "uint8"),
    nodes_splits=np.zeros(2, "float32"),
    nodes_truenodeids=[1, 0],
    nodes_trueleafs=[0, 1],
    nodes_falsenodeids=[2, 1],
    nodes_falseleafs=[1, 1],
    leaf_targetids=[0, 1, 0],
    leaf_weights=np.ones(3, "float32"),
)
LINEAR = case(
    "ml.LinearClassifier",
    "f[5,4]",
    2,
    classlabels_ints=[0, 1, 2],
    coefficients=[1.0] * 12,
    intercepts=[0.0] * 3,
)
LINE = case("ml.LinearRegressor", "f[5,4]", targets=2, coefficients=[1.0] * 8, intercepts=[0.0] * 2)
KERNEL = {"kernel_type": "RBF", "kernel_params": [1.0, 0.0, 3.0], "support_vectors": [1.0] * 12}
SVC = case(
    "ml.SVMClassifier",
    "f[5,3]",
    2,
    classlabels_ints=[0, 1, 2, 3],
    vectors_per_class=[1] * 4,
    coefficients=[1.0] * 12,
    rho=[0.0] * 6,
    **KERNEL,
)
SVR = case("ml.SVMRegressor", "f[5,3]", n_supports=4, coefficients=[1.0] * 4, rho=[0.0], **KERNEL)
SCALER = case("ml.Scaler", "f[5,4]", scale=[1.0] * 4, offset=[1.0] * 4)
IMPUTER = case("ml.Imputer", "f[5,4]", imputed_value_floats=[1.0] * 4)
EXTRACTOR = case("ml.ArrayFeatureExtractor", "f[5,4] l[2]=0,3")
VECTORIZER = case("ml.FeatureVectorizer", "f[5,4] f[5,2]", inputdimensions=[4, 2])
ONE_HOT = case("ml.OneHotEncoder", "l[5,1]", cats_int64s=[0, 1])
ENCODER = case("ml.LabelEncoder", "l[5]", keys_int64s=[0, 1], values_floats=[1.0, 2.0])
ZIP_MAP = case("ml.ZipMap", "f[5,2]", classlabels_strings=["a", "b"])

SOUND = [
    *(REGRESSOR, CLASSIFIER, ENSEMBLE, LINEAR, LINE, SVC, SVR, SCALER, IMPUTER, EXTRACTOR, VECTORIZER),
    *(ONE_HOT, ENCODER, ZIP_MAP),
    REGRESSOR.at(1),
    REGRESSOR.but(nodes_featureids=[1, 3, 9, -1, 9]),
    REGRESSOR.but(
        nodes_nodeids=[4, 3, 2, 1, 0],
        nodes_truenodeids=[3, 1, 0, 0, 0],
        nodes_falsenodeids=[2, 0, 0, 0, 0],
        target_nodeids=[0, 1, 2],
    ),
    REGRESSOR.but(_0="d[5,4]", nodes_values=None, nodes_values_as_tensor=np.zeros(5)),
    CLASSIFIER.but(base_values=[0.5]).at(1),
    ENSEMBLE.but(
        nodes_modes=np.array([0, 6], "uint8"), membership_values=np.array([1, 2, np.nan], "float32")
    ),
    LINEAR.but(classlabels_ints=[0, 1], coefficients=[1.0] * 4, intercepts=[0.0]),
    LINE.but(_0="f[4]"),
    LINEAR.but(classlabels_ints=None, coefficients=[1.0] * 4, intercepts=[0.0]),
    case("ml.SVMRegressor", "f[5,3]", coefficients=[1.0] * 3, rho=[0.0], kernel_params=[0.0] * 3),
    SCALER.but(scale=[1.0], offset=[1.0]),
    case("ml.LabelEncoder@1", "l[5]", classes_strings=["a", "b"]),
    SVC.but(prob_a=[1.0] * 6, prob_b=[1.0] * 6),
    SVC.but(classlabels_ints=[0, 1], vectors_per_class=[2, 2], coefficients=[1.0] * 4, rho=[0.0]),
    SVC.but(vectors_per_class=None, support_vectors=None, rho=[0.0]),
    EXTRACTOR.but(_0="f[4]", _1="l[2,3]"),
    case("ml.Normalizer", "l[5,4]", norm="L2"),
    case("ml.Binarizer", "f[5,4]"),
    case("ml.CategoryMapper", "l[5]", cats_int64s=[0, 1], cats_strings=["a", "b"]),
]
BROKEN = [
    (REGRESSOR.but(nodes_values=[0.5]), "tree-array-length-mismatch"),
    (
        REGRESSOR.but(target_weights=None, target_weights_as_tensor=np.ones(2, "float32")),
        "tree-array-length-mismatch",
    ),
    (REGRESSOR.but(nodes_values_as_tensor=np.zeros(5, "float32")), "conflicting-arguments"),
    (REGRESSOR.but(nodes_values=None, nodes_values_as_tensor=np.zeros(5)), "operand-types-differ"),
    (REGRESSOR.but(nodes_truenodeids=[1, 7, 0, 0, 0]), "broken-tree"),
    (REGRESSOR.but(nodes_truenodeids=[1, 1, 0, 0, 0]), "broken-tree"),
    (REGRESSOR.but(nodes_falsenodeids=[2, 0, 0, 0, 0]), "broken-tree"),
    (REGRESSOR.but(nodes_nodeids=[0, 1, 2, 3, 3]), "broken-tree"),
    (REGRESSOR.but(target_nodeids=[2, 3, 5]), "broken-tree"),
    (REGRESSOR.but(target_treeids=[0, 0, 1]), "broken-tree"),
    (
        REGRESSOR.but(
            nodes_nodeids=[0, 1, 2, 3, 8], nodes_falsenodeids=[2, 8, 0, 0, 0], target_nodeids=[2, 3, 8]
        ),
        "broken-tree",
    ),
    (REGRESSOR.but(nodes_featureids=[1, 4, 0, 0, 0]), "tree-feature-out-of-range"),
    (REGRESSOR.but(nodes_featureids=[-1, 0, 0, 0, 0]), "tree-feature-out-of-range"),
    (REGRESSOR.but(nodes_modes=["LEQ", "BRANCH_LT", "LEAF", "LEAF", "LEAF"]), "invalid-attribute-value"),
    (REGRESSOR.but(target_ids=[0, 0, 1]), "tree-target-out-of-range"),
    (REGRESSOR.but(base_values=[1.0, 2.0]), "coefficient-count-mismatch"),
    (REGRESSOR.but(n_targets=None), "invalid-attribute-value"),
    (REGRESSOR.but(post_transform="SIGMOID"), "invalid-attribute-value"),
    (CLASSIFIER.but(class_ids=[7, 9, 7]), "tree-target-out-of-range"),
    (CLASSIFIER.but(classlabels_int64s=None), "conflicting-arguments"),
    (ENSEMBLE.but(nodes_trueleafs=[0]), "tree-array-length-mismatch"),
    (ENSEMBLE.but(nodes_modes=np.array([0, 6], "uint8")), "tree-array-length-mismatch"),
    (ENSEMBLE.but(nodes_modes=np.array([0, 9], "uint8")), "invalid-attribute-value"),
    (ENSEMBLE.but(tree_roots=[2]), "broken-tree"),
    (ENSEMBLE.but(nodes_truenodeids=[1, 3]), "broken-tree"),
    (ENSEMBLE.but(nodes_trueleafs=[0, 0]), "broken-tree"),
    (ENSEMBLE.but(nodes_featureids=[0, 4]), "tree-feature-out-of-range"),
    (ENSEMBLE.but(leaf_targetids=[0, 1, 2]), "tree-target-out-of-range"),
    (LINEAR.but(_0="f[5,5]"), "coefficient-count-mismatch"),
    (LINEAR.but(classlabels_ints=[0, 1]), "label-count-mismatch"),
    (LINE.but(_0="f[2,5,4]"), "rank-mismatch"),
    (SVC.but(_0="f[5,2]"), "coefficient-count-mismatch"),
    (SVC.but(rho=[0.0]), "coefficient-count-mismatch"),
    (SVC.but(prob_a=[1.0] * 6), "coefficient-count-mismatch"),
    (SVC.but(classlabels_ints=[0, 1]), "label-count-mismatch"),
    (SVR.but(coefficients=[1.0]), "coefficient-count-mismatch"),
    (SCALER.but(_0="f[5,3]"), "coefficient-count-mismatch"),
    (IMPUTER.but(_0="l[5,4]"), "conflicting-arguments"),
    (EXTRACTOR.but(_1="l[1]=4"), "index-out-of-range"),
    (VECTORIZER.but(_1="f[6,2]"), "dimension-mismatch"),
    (ENCODER.but(values_floats=[1.0]), "label-count-mismatch"),
    (EXTRACTOR.but(_1="l[0]"), "invalid-operand-value"),
    (SCALER.but(scale=None, offset=None), "coefficient-count-mismatch"),
    (VECTORIZER.but(inputdimensions=[4]), "coefficient-count-mismatch"),
    (VECTORIZER.but(inputdimensions=[-4, 2]), "invalid-attribute-value"),
    (SVC.but(vectors_per_class=[2, 2, 1, -1]), "invalid-attribute-value"),
    (ZIP_MAP.but(_0="f[5,3]"), "label-count-mismatch"),
]
DOUBTFUL = [
    (REGRESSOR.but(nodes_truenodeids=[3, 3, 0, 0, 0]), "broken-tree"),
    (REGRESSOR.but(target_nodeids=[1, 2, 3]), "broken-tree"),
    (REGRESSOR.but(nodes_missing_value_tracks_true=[1]), "tree-array-length-mismatch"),
    (CLASSIFIER.but(classlabels_int64s=[1, 1]), "duplicate-label"),
    (CLASSIFIER.but(classlabels_strings=["a", "b"]), "conflicting-arguments"),
    (LINEAR.but(_0="f[5,3]"), "coefficient-count-mismatch"),
    (LINEAR.but(classlabels_ints=[0, 1, 2, 3]), "label-count-mismatch"),
    (LINE.but(intercepts=[0.0]), "coefficient-count-mismatch"),
    (IMPUTER.but(_0="f[5,3]"), "coefficient-count-mismatch"),
    (VECTORIZER.but(_0="f[5,3]"), "coefficient-count-mismatch"),
    (ONE_HOT.but(_0="s[5,1]"), "conflicting-arguments"),
]


@pytest.mark.parametrize("node", SOUND, ids=str)
def test_outputs_match_a_real_run(node):
    assert_sound(node)


@pytest.mark.parametrize(("node", "rule"), BROKEN, ids=str)
def test_what_the_runtime_refuses_is_an_error(node, rule):
    assert_broken(node, rule)


@pytest.mark.parametrize(("node", "rule"), DOUBTFUL, ids=str)
def test_what_runs_amiss_is_a_warning(node, rule):
    assert_doubtful(node, rule)


def test_a_cycle_is_found_at_the_end_of_a_very_deep_tree():
    depth = 20_000
    columns = {name: [column[0]] * (depth + 1) for name, column in NODES.items()}
    columns["nodes_nodeids"] = list(range(depth + 1))
    columns["nodes_modes"][-1] = "LEAF"
    columns["nodes_truenodeids"] = [*range(1, depth), 7, 0]
    columns["nodes_falsenodeids"] = [depth] * (depth + 1)
    (message,) = findings(REGRESSOR.but(**columns))
    assert "from node 19999 of tree 0 back to node 7" in message.message


@pytest.mark.parametrize(
    "call", ["DictVectorizer<int64_vocabulary = [1, 5, 7]>", 'CastMap<map_form = "SPARSE", max_map = 3>']
)
def test_a_map_becomes_one_row(call):
    model = parse(f"g (map(int64, float) x) => (float[?,?] y) {{ y = ai.onnx.ml.{call}(x) }}")
    assert found(model) == []
    assert inferred(model)[0].shape == session(model).run(None, {"x": {1: 2.0}})[0].shape


def test_a_vocabulary_must_have_the_type_of_the_keys():
    call = 'DictVectorizer<string_vocabulary = ["a"]>'
    model = parse(f"g (map(int64, float) x) => (float[?,?] y) {{ y = ai.onnx.ml.{call}(x) }}")
    with pytest.raises(Exception, match="vocabulary"):
        session(model)
    assert found(model) == ["conflicting-arguments"]


def test_a_linear_classifier_needs_intercepts():
    """The runtime divides by their number, so this is not run."""
    assert [each.rule.name for each in findings(LINEAR.but(intercepts=None))] == [
        "coefficient-count-mismatch"
    ]


def test_coefficients_that_fit_no_number_of_features_are_an_error():
    node = SVR.but(support_vectors=[1.0] * 13)
    model = node.build()[0]
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_param = "features"
    assert isinstance(run(node), str)
    assert "coefficient-count-mismatch" in found(model, "error")
