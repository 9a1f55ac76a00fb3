"""Faults as people report them, each with its healthy twin, against onnx.checker and ONNX Runtime.

`«faulty|healthy»` marks where the two differ. The node named `culprit` is where the fault starts.
"""

import re

import numpy as np
import onnx
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, RuntimeException

from onnx_doctor import diagnose
from tests.models import checker_accepts, found, parse, session

SIZES = (1, 2, 5, 8)

NEVER_RUNS = {
    "cumsum-axis-matrix": (
        "rank-mismatch",
        "(float[N,3] x) => (float[N,3] y) <int64[«1,1|1»] axis = {1}> {[culprit] y = CumSum(x, axis)}",
    ),
    "pad-value-empty": (
        "rank-mismatch",
        """(float[3] x) => (float[4] y) <int64[2] pads = {1, 0}, float[«0|1»] fill = {«|1»}>
        {[culprit] y = Pad(x, pads, fill)}""",
    ),
    "shape-padded-with-the-wrong-size": (
        "element-count-mismatch",
        """(float[2,3] x) => (float[?,?,?] y) <int64[2] pads = {0, 1}, int64 fill = {«2|1»}> {
        shape = Shape(x) target = Pad(shape, pads, fill) [culprit] y = Reshape(x, target)}""",
    ),
    "norm-after-the-last-axis": (
        "axis-out-of-range",
        "(float[2,3] x) => (float[2,3] y) {[culprit] y = LpNormalization <axis = «2|1»> (x)}",
        13,
    ),
    "conv-transpose-output-too-large": (
        "dimension-mismatch",
        """(float[N,1,4] x, float[1,1,3] w) => (float[N,1,?] y)
        {[culprit] y = ConvTranspose <strides = [2], output_shape = [«11|10»]> (x, w)}""",
    ),
    "negative-sequence-length": (
        "index-out-of-range",
        """(float[5,1,3] x, float[1,6,3] w, float[1,6,2] r) => (float[5,1,1,2] y) <int32[1] n = {«-1|2»}>
        {[culprit] y = GRU <hidden_size = 2> (x, w, r, "", n)}""",
    ),
    "best-of-nothing": (
        "dimension-mismatch",
        "(float[2,«0|3»] x) => (int64[2,1] y) {[culprit] y = ArgMax <axis = 1> (x)}",
    ),
    "nothing-appended": (
        "invalid-operand-value",
        """(float[2] x) => (float[?] y) {
        empty = SequenceEmpty()
        «|filled = SequenceInsert(empty, x)»
        [culprit] rows = ConcatFromSequence <axis = 0> («empty|filled»)
        y = Add(rows, x)}""",
    ),
    "longer-grams-than-the-pool": (
        "conflicting-arguments",
        """(int64[4] x) => (float[2] y) {[culprit] y = TfIdfVectorizer <mode = "TF", min_gram_length = 1,
        max_gram_length = «3|2», max_skip_count = 0, ngram_counts = [0, 1], ngram_indexes = [0, 1],
        pool_int64s = [1, 1, 2]> (x)}""",
    ),
}

SOMETIMES_RUNS = {
    "class-token-not-expanded": (
        "pinned-dynamic-axis",
        """(float[N,4,8] x, float[«1|N»,1,8] token) => (float[N,5,8] y)
        {[culprit] y = Concat <axis = 1> (token, x)}""",
    ),
    "chunk-of-a-dynamic-axis": (
        "pinned-dynamic-axis",
        "(float[«N|4»] x) => (float[?] y, float[?] z) {[culprit] y, z = Split(x)}",
        13,
    ),
    "pixel-unshuffle": (
        "pinned-dynamic-axis",
        "(float[1,3,«H|8»,8] x) => (float[1,12,?,4] y) {[culprit] y = SpaceToDepth <blocksize = 2> (x)}",
    ),
    "resize-bakes-the-batch": (
        "pinned-dynamic-axis",
        """(float[«N|1»,3,4,4] x) => (float[?,3,8,8] y) <int64[4] sizes = {1, 3, 8, 8}>
        {[culprit] y = Resize <mode = "linear"> (x, "", "", sizes)}""",
    ),
    "top-k-of-few-boxes": (
        "bounded-dynamic-axis",
        """(float[«N|9»] x) => (float[5] y, int64[5] z) <int64[1] k = {5}>
        {[culprit] y, z = TopK(x, k)}""",
    ),
    "unrolled-loop": (
        "bounded-dynamic-axis",
        """(float[«N|3»,4] x) => (float[4] y) <int64 one = {1}, int64 two = {2}> {
        a = Gather(x, one)
        [culprit] b = Gather(x, two)
        y = Add(a, b)}""",
    ),
    "squeeze-takes-the-batch-too": (
        "squeeze-without-axes",
        """(float[N,1,4] x) => (float[N,4] y) <int64[1] axes = {1}> {
        [culprit] logits = Squeeze(x«|, axes»)
        y = Softmax <axis = 1> (logits)}""",
    ),
}

ALWAYS_RUNS = {
    "flip-with-forward-bounds": (
        "empty-output",
        """(float[4] x) => (float[?] y)
        <int64[1] start = {«0|-1»}, int64[1] end = {«4|-5»}, int64[1] step = {-1}> {
        [culprit] flipped = Slice(x, start, end, "", step)
        y = Relu(flipped)}""",
    ),
    "zero-for-dynamic": ("empty-output", "(float[«0|N»,4] culprit) => (float[?,4] y) {y = Relu(culprit)}"),
    "softmax-of-one-logit": (
        "single-class-output",
        "(float[N,1] x) => (float[N,1] y) {[culprit] y = «Softmax|Sigmoid»(x)}",
    ),
    "suppression-without-a-limit": (
        "invalid-operand-value",
        """(float[1,5,4] boxes, float[1,2,5] scores) => (int64[?,3] y) <int64[1] most = {3}>
        {[culprit] y = NonMaxSuppression(boxes, scores«|, most»)}""",
    ),
    "index-add-without-reduction": (
        "invalid-operand-value",
        """(float[4] x, float[2] v) => (float[4] y) <int64[2,1] at = {1, 1}>
        {[culprit] y = ScatterND «|<reduction = "add">» (x, at, v)}""",
    ),
    "one-value-for-all-keys": (
        "dimension-mismatch",
        """(float[1,1,2,4] q, float[1,1,3,4] k, float[1,1,«1|3»,4] v) => (float[1,1,2,4] y)
        {[culprit] y = Attention(q, k, v)}""",
        25,
    ),
    "masked-fill-before-half": (
        "cast-overflows-constant",
        """(float[2] x, bool[2] keep) => (float16[2] y) <float fill = {«-1e9|-1e4»}> {
        masked = Where(keep, x, fill)
        [culprit] y = Cast <to = 10> (masked)}""",
    ),
    "clamp-before-half": (
        "cast-erases-constant",
        """(float[2] x) => (float16[2] y) <float least = {«1e-12|1e-4»}> {
        clamped = Max(x, least)
        [culprit] half = Cast <to = 10> (clamped)
        y = Log(half)}""",
    ),
    "factor-cast-to-integer": (
        "cast-erases-constant",
        """(int64[2] x) => (int64[2] y) <float factor = {«0.5|2.0»}> {
        [culprit] whole = CastLike(factor, x)
        y = Mul(x, whole)}""",
    ),
    "reciprocal-of-a-constant-feature": (
        "division-by-zero",
        """(float[2] x) => (float[2] y) <float[2] deviation = {1, «0|2»}> {
        [culprit] inverse = Reciprocal(deviation)
        y = Mul(x, inverse)}""",
    ),
    "scale-of-a-dead-channel": (
        "invalid-scale",
        "(float[4] x) => (uint8[4] y) <float s = {«1e-39|0.1»}> {[culprit] y = QuantizeLinear(x, s)}",
    ),
    "scaler-of-an-empty-column": (
        "non-finite-parameter",
        """(float[N,2] x) => (float[N,2] y)
        {[culprit] y = ai.onnx.ml.Scaler <offset = [0.0, «nan|1.0»], scale = [1.0, 1.0]> (x)}""",
    ),
}


def twins(text, opset=21):
    return [parse("main " + re.sub("«(.*?)[|](.*?)»", side, text), opset) for side in (r"\1", r"\2")]


def runs(model, size):
    """Whether ONNX Runtime gets through the model, with every dynamic axis at that size."""
    feed = {
        port.name: np.ones(
            [size if dim.dim_param else dim.dim_value for dim in port.type.tensor_type.shape.dim],
            onnx.helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type),
        )
        for port in model.graph.input
    }
    try:
        session(model).run(None, feed)
    except (Fail, InvalidArgument, RuntimeException):
        return False
    return True


@pytest.mark.parametrize(
    ("case", "outcomes"),
    [
        pytest.param(case, outcomes, id=name)
        for table, outcomes in ((NEVER_RUNS, {False}), (SOMETIMES_RUNS, {False, True}), (ALWAYS_RUNS, {True}))
        for name, case in table.items()
    ],
)
def test_a_fault_gets_one_finding_at_the_severity_of_its_effect(case, outcomes):
    rule, *source = case
    faulty, healthy = twins(*source)

    assert checker_accepts(faulty)
    assert {runs(faulty, size) for size in SIZES} == outcomes
    (finding,) = [each for each in diagnose(faulty) if each.severity != "info"]
    assert (finding.rule.name, finding.severity) == (rule, "warning" if True in outcomes else "error")
    assert "culprit" in finding.location

    assert all(runs(healthy, size) for size in SIZES)
    assert found(healthy) == []
