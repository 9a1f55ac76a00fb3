"""The operators of `ai.onnx.ml`."""

from onnx_doctor.analysis.cost.formulas.elementwise import no_arithmetic, per_input
from onnx_doctor.analysis.cost.table import Work, cost, halvings, integers
from onnx_doctor.analysis.dims import UNKNOWN, Dim
from onnx_doctor.analysis.op import Op

ML = "ai.onnx.ml"

cost(
    """ArrayFeatureExtractor CastMap CategoryMapper DictVectorizer FeatureVectorizer LabelEncoder
    OneHotEncoder ZipMap""",
    domain=ML,
)(no_arithmetic)
cost("Binarizer Imputer", domain=ML)(per_input(1))
cost("Normalizer Scaler", domain=ML)(per_input(2))


def _rows(op: Op) -> Dim:
    return 1 if op.input(0).rank == 1 else op.dim(0, 0)


def _length(op: Op, name: str) -> int:
    value = op.attribute(name)
    return len(value) if isinstance(value, list) else 0


@cost("LinearClassifier LinearRegressor SVMClassifier SVMRegressor", domain=ML)
def linear_model(op: Op) -> Work:
    weights = _length(op, "coefficients") + _length(op, "support_vectors")
    return Work(_rows(op) * weights, _rows(op) * (_length(op, "intercepts") + _length(op, "rho")))


def _walks(op: Op, trees: int, leaves: int) -> Work:
    """A comparison per level and a sum per tree, as if the trees were balanced."""
    return Work(other=_rows(op) * trees * (halvings(-(-leaves // trees)) + 1) if trees else UNKNOWN)


@cost("TreeEnsembleClassifier TreeEnsembleRegressor", domain=ML)
def legacy_forest(op: Op) -> Work:
    tree_ids = integers(op, "nodes_treeids") or []
    trees = len(set(tree_ids))
    return _walks(op, trees, (len(tree_ids) + trees) // 2)


@cost("TreeEnsemble", domain=ML)
def forest(op: Op) -> Work:
    trees = _length(op, "tree_roots")
    return _walks(op, trees, _length(op, "nodes_featureids") + trees)
