"""The operators of `ai.onnx.ml` that prepare features and label results."""

from collections import Counter

from onnx import TensorProto

from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim, Shape, product
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.attribute_values import Words
from onnx_doctor.analysis.operators.formulas import no_arithmetic, per_input
from onnx_doctor.analysis.operators.requirements import indices_below, list_length, one_attribute_of, positive
from onnx_doctor.analysis.operators.table import Outputs, Trait, allow, cost, operator
from onnx_doctor.model.dtypes import FLOATS
from onnx_doctor.text.wording import counted, quote

ML = "ai.onnx.ml"
LABELS = FaultKind.LABEL_COUNT_MISMATCH
COEFFICIENTS = FaultKind.COEFFICIENT_COUNT_MISMATCH
POST_TRANSFORM = Words({1: "NONE SOFTMAX LOGISTIC SOFTMAX_ZERO PROBIT"})


def feature_rows(op: Op) -> Shape:
    """The first operand as (samples, features). A vector is one sample."""
    return (1, *op.ranked(0, 2, 1))[-2:]


def row_count(op: Op) -> Dim:
    return 1 if op.input(0).rank == 1 else op.dim(0, 0)


def label_count(op: Op, *names: str, first_wins: bool = False) -> int:
    """The length of the one list of labels, which should all differ."""
    name = one_attribute_of(op, *names, first_wins=first_wins)
    _check_distinct(op, name)
    return list_length(op, name)


def _check_distinct(op: Op, attribute: str) -> None:
    labels = op.attribute(attribute)
    if isinstance(labels, list) and len(set(labels)) < len(labels):
        label, count = Counter(labels).most_common(1)[0]
        shown = quote(label) if isinstance(label, str) else label
        op.report(FaultKind.DUPLICATE_LABEL, f"has {shown} {count} times in {attribute}.", certain=False)


def _check_parallel(op: Op, first: str, second: str, kind: FaultKind) -> None:
    a, b = list_length(op, first), list_length(op, second)
    if a != b:
        op.fail(kind, f"has {counted(a, 'entry', 'entries')} in {first}, but {b:,} in {second}.")


@operator("ArrayFeatureExtractor", domain=ML, traits=[])
def array_feature_extractor(op: Op) -> Outputs:
    if (shape := op.at_least(0, 1)) is None:
        return None
    if (count := op.input(1).size) == 0:
        op.fail(FaultKind.INVALID_OPERAND_VALUE, f"has no indices in {op.label(1)}.")
    indices_below(op, 1, shape[-1], f"features in {op.label(0)}")
    return *(shape[:-1] or (1,)), count


@operator("Binarizer", domain=ML, traits=[Trait.ELEMENTWISE])
def binarizer(op: Op) -> Outputs:
    return op.shape(0)


allow("Normalizer", domain=ML, norm=Words({1: "MAX L1 L2"}))


@operator("Normalizer", domain=ML, traits=[])
def normalizer(op: Op) -> Outputs:
    feature_rows(op)
    return op.shape(0)


def _columns(op: Op) -> Dim:
    shape = op.at_least(0, 1)
    return UNKNOWN if shape is None else shape[min(1, len(shape) - 1)]


@operator("Scaler", domain=ML, traits=[])
def scaler(op: Op) -> Outputs:
    _check_parallel(op, "scale", "offset", COEFFICIENTS)
    count, columns = list_length(op, "scale"), _columns(op)
    if not count:
        op.fail(COEFFICIENTS, "has no scale and no offset.")
    if count > 1:
        op.equal(
            columns,
            count,
            f"has {count} scales and offsets for the {columns} features of {op.label(0)}.",
            COEFFICIENTS,
        )
    return op.shape(0)


cost("Normalizer", "Scaler", domain=ML)(per_input(2))


@operator("Imputer", domain=ML, traits=[])
def imputer(op: Op) -> Outputs:
    name = one_attribute_of(op, "imputed_value_floats", "imputed_value_int64s")
    if (dtype := op.input(0).dtype) and (dtype in FLOATS) != name.endswith("floats"):
        op.fail(
            FaultKind.CONFLICTING_ARGUMENTS, f"has {name} for {op.name(0)}, which is {op.input(0).type_text}."
        )
    count, columns = list_length(op, name), _columns(op)
    if isinstance(columns, int) and count not in (1, columns):
        message = (
            f"has {count} imputed values for the {columns} features of {op.label(0)}, "
            "so only the first is used."
        )
        op.report(COEFFICIENTS, message, certain=False)
    return op.shape(0)


cost("Binarizer", "Imputer", domain=ML)(per_input(1))


@operator("FeatureVectorizer", domain=ML, traits=[])
def feature_vectorizer(op: Op) -> Outputs:
    widths = op.attribute("inputdimensions", [])
    if len(widths) != len(op.inputs):
        op.fail(COEFFICIENTS, f"has {len(widths)} inputdimensions for {counted(len(op.inputs), 'input')}.")
    if min(widths, default=0) < 0:
        op.fail(
            FaultKind.INVALID_ATTRIBUTE_VALUE, f"has the negative width {min(widths)} in inputdimensions."
        )
    rows: Dim = UNKNOWN
    for position, width in enumerate(widths):
        if (shape := op.at_least(position, 1)) is None:
            continue
        own, *features = shape if len(shape) > 1 else (1, *shape)
        rows = op.equal(rows, own, f"needs {rows} rows in {op.label(position)}, as in the inputs before it.")
        if isinstance(columns := product(features), int) and columns != width:
            message = f"takes {width} features from {op.label(position)}, which has {columns}."
            op.report(COEFFICIENTS, message, certain=False)
    return rows, sum(widths)


@operator("OneHotEncoder", domain=ML, traits=[])
def one_hot_encoder(op: Op) -> Outputs:
    count = label_count(op, "cats_strings", "cats_int64s")
    dtype, by_text = op.input(0).dtype, bool(list_length(op, "cats_strings"))
    if dtype and (dtype == TensorProto.STRING) != by_text:
        categories = "cats_strings" if by_text else "cats_int64s"
        message = (
            f"looks up {op.name(0)}, which is {op.input(0).type_text}, in {categories}, so nothing matches."
        )
        op.report(FaultKind.CONFLICTING_ARGUMENTS, message, certain=not op.attribute("zeros", 1))
    shape = op.shape(0)
    return None if shape is None else (*shape, count)


@operator("LabelEncoder", domain=ML, traits=[Trait.ELEMENTWISE])
def label_encoder(op: Op) -> Outputs:
    if op.version > 1:
        forms = ("strings", "int64s", "floats", "tensor")[: 3 if op.version < 4 else 4]
        keys = one_attribute_of(op, *(f"keys_{form}" for form in forms))
        _check_parallel(op, keys, one_attribute_of(op, *(f"values_{form}" for form in forms)), LABELS)
        _check_distinct(op, keys)
    return op.shape(0)


@operator("CategoryMapper", domain=ML, traits=[Trait.ELEMENTWISE])
def category_mapper(op: Op) -> Outputs:
    _check_parallel(op, "cats_strings", "cats_int64s", LABELS)
    return op.shape(0)


@operator("DictVectorizer", domain=ML, traits=[])
def dict_vectorizer(op: Op) -> Outputs:
    if key := op.input(0).dtype:
        name = "string_vocabulary" if key == TensorProto.STRING else "int64_vocabulary"
        if name not in op.attributes:
            op.fail(
                FaultKind.CONFLICTING_ARGUMENTS,
                f"needs {name} for {op.name(0)}, which is {op.input(0).type_text}.",
            )
        return 1, list_length(op, name)
    return 1, UNKNOWN


allow(
    "CastMap",
    domain=ML,
    cast_to=Words({1: "TO_FLOAT TO_STRING TO_INT64"}),
    map_form=Words({1: "DENSE SPARSE"}, shapes_output=True),
)


@operator("CastMap", domain=ML, traits=[])
def cast_map(op: Op) -> Outputs:
    return 1, positive(op, "max_map", 1) if op.attribute("map_form", "") == "SPARSE" else UNKNOWN


@operator("ZipMap", domain=ML, traits=[])
def zip_map(op: Op) -> None:
    count, columns = label_count(op, "classlabels_strings", "classlabels_int64s"), feature_rows(op)[1]
    op.equal(
        columns, count, f"has {counted(count, 'label')} for the {columns} columns of {op.label(0)}.", LABELS
    )


cost(
    "ArrayFeatureExtractor",
    "CastMap",
    "CategoryMapper",
    "DictVectorizer",
    "FeatureVectorizer",
    "LabelEncoder",
    "OneHotEncoder",
    "ZipMap",
    domain=ML,
)(no_arithmetic)
