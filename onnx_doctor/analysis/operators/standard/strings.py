"""Operators on text."""

import re

from onnx import TensorProto

from onnx_doctor.analysis.algebra.dims import UNKNOWN
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.attribute_values import POSITIVE, Words, at_least
from onnx_doctor.analysis.operators.formulas import no_arithmetic, per_input
from onnx_doctor.analysis.operators.requirements import list_length, one_attribute_of
from onnx_doctor.analysis.operators.table import Outputs, Trait, allow, cost, operator
from onnx_doctor.analysis.value_facts import shape_text
from onnx_doctor.text.wording import counted, quote

_PATTERN_PARTS = re.compile(
    r"(?P<unsupported>\(\?(?:<?[=!]|P=|>|[imsU]*[uaLx])|\\[1-9](?![0-7]))"
    r"|\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\\.|\[:\w+:\]|[^]\\])*+\]?",
    re.DOTALL,
)
"""What Python's regular expressions have and RE2 lacks, then the escapes and classes that may hide it."""


def check_pattern(op: Op, attribute: str) -> None:
    for part in _PATTERN_PARTS.finditer(op.attribute(attribute, "")):
        if part["unsupported"]:
            op.report(
                FaultKind.INVALID_ATTRIBUTE_VALUE,
                f"has {quote(part[0])} in its {attribute}, which RE2 does not support.",
                suggestion="Rewrite the pattern without lookaround, backreferences and Python's own flags.",
            )
            return


@operator("RegexFullMatch", traits=[Trait.ELEMENTWISE])
def regex_full_match(op: Op) -> Outputs:
    check_pattern(op, "pattern")
    return op.shape(0)


@operator("StringSplit", traits=[])
def string_split(op: Op) -> Outputs:
    shape = op.shape(0)
    return None if shape is None else [(*shape, UNKNOWN), shape]


allow("StringNormalizer", case_change_action=Words({1: "LOWER UPPER NONE"}))


@operator("StringNormalizer", traits=[])
def string_normalizer(op: Op) -> Outputs:
    if op.shape(0) is None:
        return None
    *rows, words = op.ranked(0, 1, 2)
    if rows:
        op.expect(0, (1, words))
    return *[1] * len(rows), UNKNOWN if list_length(op, "stopwords") or words == 0 else words


cost("RegexFullMatch", "StringNormalizer", "StringSplit")(no_arithmetic)


allow(
    "TfIdfVectorizer", mode=Words({1: "TF IDF TFIDF"}), max_skip_count=at_least(0), min_gram_length=POSITIVE
)


@operator("TfIdfVectorizer", traits=[])
def tf_idf_vectorizer(op: Op) -> Outputs:
    pool = one_attribute_of(op, "pool_strings", "pool_int64s", first_wins=True)
    if (dtype := op.input(0).dtype) and (dtype == TensorProto.STRING) != (pool == "pool_strings"):
        message = (
            f"looks up {op.name(0)}, which is {op.input(0).type_text}, in {quote(pool)}, so nothing matches."
        )
        op.report(FaultKind.CONFLICTING_ARGUMENTS, message, certain=False)
    indexes = op.attribute("ngram_indexes", [])
    if min(indexes, default=-1) < 0:
        op.fail(FaultKind.INVALID_ATTRIBUTE_VALUE, "needs ngram_indexes, all of 0 or more.")
    if (weights := list_length(op, "weights")) not in (0, len(indexes)):
        op.fail(
            FaultKind.INVALID_ATTRIBUTE_VALUE,
            f"has {counted(weights, 'weight')} for {len(indexes):,} ngram_indexes.",
        )
    _check_pool(op, pool, len(indexes))
    return None if op.shape(0) is None else (*op.ranked(0, 1, 2)[:-1], max(indexes) + 1)


def _check_pool(op: Op, pool: str, indexes: int) -> None:
    starts, size = op.attribute("ngram_counts", []), list_length(op, pool)
    shortest, longest = op.attribute("min_gram_length", 0), op.attribute("max_gram_length", 0)
    if shortest > longest:
        op.fail(
            FaultKind.CONFLICTING_ARGUMENTS,
            f"has min_gram_length {shortest} above max_gram_length {longest}.",
        )
    if longest > len(starts):
        message = (
            f"has max_gram_length {longest}, but ngram_counts {shape_text(starts)} stops at {len(starts)}."
        )
        op.fail(FaultKind.CONFLICTING_ARGUMENTS, message)
    grams = 0
    for length, (start, end) in enumerate(zip(starts, [*starts[1:], size], strict=False), 1):
        if not 0 <= start <= end <= size or (end - start) % length:
            message = (
                f"cannot read whole {length}-grams from positions "
                f"{start} to {end} of the {size:,} in {quote(pool)}."
            )
            op.fail(FaultKind.INVALID_ATTRIBUTE_VALUE, message)
        grams += (end - start) // length
    if grams > indexes:
        message = f"has {counted(grams, 'n-gram')} in {quote(pool)}, but only {indexes:,} ngram_indexes."
        op.report(FaultKind.INVALID_ATTRIBUTE_VALUE, message, certain=False)


cost("TfIdfVectorizer")(per_input(1))
