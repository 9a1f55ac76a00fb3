"""Small valid models, and the rules that each target fires on them. The benchmark asks the real runtimes."""

from typing import NamedTuple

from tests.models import parse

CUDA, WEB, WEBGPU = "onnxruntime-cuda", "onnxruntime-web", "onnxruntime-webgpu"
COREML, DIRECTML, QNN = "onnxruntime-coreml", "onnxruntime-directml", "onnxruntime-qnn"
"""Their cases are in `test_providers.py`."""
OLD_OPENCV = "opencv@4.14"
FALLS_BACK = "warning cpu-fallback"
NO_OPERATOR = "error operator-unsupported"
LIMIT = "error kernel-limit"
NO_PLUGIN = "warning operator-unsupported"
DIFFERS = "warning result-differs"
DOUBTED_LIMIT = "warning kernel-limit"


class Case(NamedTuple):
    graph: str
    expected: dict[str, str]
    """By target, the severity and the rule of each kind of finding. Other targets have none."""
    opset: int = 20
    is_run: bool = True
    """False where inputs cannot be generated, or ONNX Runtime's CPU does not know the right result."""

    def model(self):
        return parse(self.graph, self.opset, ir_version=9)


def _recurrent(op_type, gates, attribute):
    ports = f"(float[5,1,2] x, float[1,{gates},2] w, float[1,{gates},1] r) => (float[a,b,c,1] y)"
    return f"g {ports} {{ y = {op_type}<hidden_size = 1, {attribute}>(x, w, r) }}"


def _resize(attributes, scale):
    scales = f"<float[4] s = {{1, 1, {scale}, {scale}}}>"
    return f'g (float[1,1,8,8] x) => (float[1,1,h,w] y) {scales} {{ y = Resize<{attributes}>(x, "", s) }}'


def _ceil_pool(kernel, size, result):
    attributes = f"kernel_shape = [{kernel}, {kernel}], strides = [2, 2], pads = [1, 1, 1, 1], ceil_mode = 1"
    return f"g (float[1,1,{size},{size}] x) => (float[1,1,{result},{result}] y) {{ y = MaxPool<{attributes}>(x) }}"


CASES = {
    "plain": Case("g (float[n,4] x, float[4,4] w) => (float[n,4] y) { a = MatMul(x, w) y = Relu(a) }", {}),
    "shape-arithmetic": Case(
        """g (float[n,4] x) => (float[m] y) <int64[1] three = {3}, int64[1] rest = {-1}> {
            s = Shape<end = 1>(x) m = Mod(s, three) z = Mul(m, rest) t = Min(z, rest) y = Reshape(x, t)
        }""",
        {},
        is_run=False,
    ),
    "folded-constant": Case(
        "g (float[1] x) => (float[1] y) <float[1,1,1] m = {2}> { d = Det(m) y = Add(x, d) }",
        {"openvino": NO_OPERATOR, "tensorrt": NO_PLUGIN},
    ),
    "dynamic-quantization": Case(
        "g (float[n,8] x) => (uint8[n,8] q, float s, uint8 z) { q, s, z = DynamicQuantizeLinear(x) }",
        {CUDA: FALLS_BACK, WEBGPU: FALLS_BACK, "tensorrt": NO_PLUGIN},
    ),
    "int64-mask": Case(
        "g (int64[n,m] x) => (int64[m,n] y) { y = Transpose(x) }",
        {WEBGPU: FALLS_BACK},
    ),
    "machine-learning": Case(
        "g (float[n,2] x) => (float[n,2] y) { y = ai.onnx.ml.Binarizer<threshold = 1.0>(x) }",
        {
            "opencv": NO_OPERATOR,
            CUDA: FALLS_BACK,
            WEBGPU: NO_OPERATOR,
            "openvino": NO_OPERATOR,
            "tensorrt": NO_PLUGIN,
        },
    ),
    "map-output": Case(
        """g (float[n,2] x) => (seq(map(int64, float)) y) {
            y = ai.onnx.ml.ZipMap<classlabels_int64s = [0, 1]>(x)
        }""",
        {
            "opencv": f"error interface-type-unsupported, {NO_OPERATOR}",
            CUDA: FALLS_BACK,
            WEB: "warning interface-type-unsupported",
            WEBGPU: f"{NO_OPERATOR}, warning interface-type-unsupported",
            "openvino": f"error interface-type-unsupported, {NO_OPERATOR}",
            "tensorrt": f"warning interface-type-unsupported, {NO_PLUGIN}",
        },
    ),
    "bfloat16-input": Case(
        "g (bfloat16[2] x) => (float[2] y) { y = Cast<to = 1>(x) }",
        {
            WEB: "error interface-type-unsupported",
            WEBGPU: "error interface-type-unsupported, error type-unsupported",
        },
        is_run=False,
    ),
    "clipped-lstm": Case(_recurrent("LSTM", 4, "clip = 1.0"), {"opencv": DIFFERS, CUDA: FALLS_BACK}),
    "gru-without-linear-reset": Case(_recurrent("GRU", 3, "linear_before_reset = 0"), {CUDA: FALLS_BACK}),
    "last-index": Case(
        "g (float[n,4] x) => (int64[n,1] y) { y = ArgMax<axis = 1, select_last_index = 1>(x) }",
        {CUDA: FALLS_BACK},
    ),
    "uneven-transposed-convolution": Case(
        "g (float[1,1,4,4] x, float[1,1,3,3] w) => (float[1,1,5,5] y) { y = ConvTranspose<pads = [0,0,1,1]>(x, w) }",
        {CUDA: FALLS_BACK},
    ),
    "wrapping-pad": Case(
        'g (float[4] x) => (float[6] y) <int64[2] p = {1, 1}> { y = Pad<mode = "wrap">(x, p) }',
        {"openvino": LIMIT},
    ),
    "volume-grid-sample": Case(
        "g (float[1,1,2,2,2] x, float[1,2,2,2,3] at) => (float[1,1,2,2,2] y) { y = GridSample(x, at) }",
        {WEBGPU: FALLS_BACK, "openvino": LIMIT, "tensorrt": DOUBTED_LIMIT},
    ),
    "branches-differ-in-rank": Case(
        """g (bool c, float[1,4] x) => (float[1,4] y) <int64[1] first = {0}> {
            z = If<then_branch = a () => (float[4] u) { u = Squeeze(x, first) },
                   else_branch = b () => (float[1,4] v) { v = Neg(x) }>(c)
            y = Add(x, z)
        }""",
        {"openvino": "error unknown-rank", "tensorrt": DOUBTED_LIMIT},
    ),
    "empty-constant-from-a-branch": Case(
        """g (bool c, float[n,4] x) => (float[m,4] y) {
            y = If<then_branch = a () => (float[0,4] u) { u = Constant<value = float[0,4] {}>() },
                   else_branch = b () => (float[n,4] v) { v = Neg(x) }>(c)
        }""",
        {"openvino": "error unknown-rank"},
    ),
    "squeeze-without-axes": Case(
        "g (float[n,1,4] x) => (float[n,4] y) { y = Squeeze(x) }",
        {"openvino": "error unknown-rank", "tensorrt": DOUBTED_LIMIT},
    ),
    "local-function": Case(
        """g (float[2] x) => (float[2] y) { y = local.Act(x) }
        <domain: "local", opset_import: ["" : 20]> Act (a) => (b) { b = Relu(a) }""",
        {"opencv": NO_OPERATOR, "openvino": NO_OPERATOR},
    ),
    "axes-from-an-input": Case(
        "g (float[2,2] x, int64[1] axes) => (float[a,b] y) { y = ReduceSum(x, axes) }",
        {"tensorrt": "warning operand-not-constant"},
        is_run=False,
    ),
    "zero-point": Case(
        "g (int8[4] q) => (float[4] y) <float s = {0.1}, int8 z = {3}> { y = DequantizeLinear(q, s, z) }",
        {"tensorrt": DOUBTED_LIMIT},
    ),
    "large-k": Case(
        "g (float[5000] x) => (float[4000] y, int64[4000] i) <int64[1] k = {4000}> { y, i = TopK(x, k) }",
        {"tensorrt": DOUBTED_LIMIT},
    ),
    "antialiased-resize": Case(
        _resize('mode = "linear", antialias = 1', 0.5),
        {"tensorrt": DOUBTED_LIMIT, WEBGPU: LIMIT, "openvino": DIFFERS},
    ),
    "antialiased-enlargement": Case(
        _resize('mode = "linear", antialias = 1', 2.0), {"tensorrt": DOUBTED_LIMIT, WEBGPU: LIMIT}
    ),
    "resize-without-mode": Case(_resize('nearest_mode = "floor"', 2.0), {"opencv": LIMIT}),
    "window-in-the-padding": Case(
        _ceil_pool(2, 5, 3), {CUDA: FALLS_BACK, WEBGPU: FALLS_BACK, "openvino": DIFFERS}, opset=22
    ),
    "window-across-the-padding": Case(_ceil_pool(3, 6, 4), {CUDA: FALLS_BACK, WEBGPU: FALLS_BACK}, opset=22),
    "dilated-same-pooling": Case(
        """g (float[1,1,6] x) => (float[1,1,6] y) {
            y = AveragePool<kernel_shape = [2], dilations = [2], auto_pad = "SAME_UPPER">(x)
        }""",
        {"onnxruntime": DIFFERS, WEB: DIFFERS, WEBGPU: DIFFERS, "tensorrt": DOUBTED_LIMIT},
        is_run=False,
    ),
    "wide-split": Case(
        """g (float[12] x) => (float[1] y) {
            a, b, c, d, e, f, h, i, j, k, l, m = Split<num_outputs = 12>(x) y = Add(a, m)
        }""",
        {WEBGPU: DOUBTED_LIMIT},
    ),
    "float16": Case(
        "g (float16[4] x) => (float16[4] y) { a = Relu(x) y = Add(a, x) }",
        {WEBGPU: "warning type-unsupported"},
    ),
    "grouped-volume-convolution": Case(
        "g (float[1,2,3,3,3] x, float[2,1,2,2,2] w) => (float[1,2,2,2,2] y) { y = Conv<group = 2>(x, w) }",
        {WEBGPU: LIMIT},
    ),
    "masked-fused-attention": Case(
        """g (float[1,4,8] x, float[8,24] w, float[24] b) => (float[1,4,8] y) <int32[1,4] mask = {1, 1, 1, 0}> {
            y = com.microsoft.Attention<num_heads = 2>(x, w, b, mask)
        }""",
        {WEBGPU: FALLS_BACK, "opencv": LIMIT, "tensorrt": NO_PLUGIN},
    ),
    "contrib-fusion": Case(
        "g (float[2,4] x, float[4] b) => (float[2,4] y) { y = com.microsoft.BiasGelu(x, b) }",
        {"opencv": NO_OPERATOR, "tensorrt": NO_PLUGIN},
    ),
}

OLD_OPENCV_CASES = {
    "fed-weights": Case(
        "g (float[1,1,4,4] x, float[1,1,3,3] w) => (float[1,1,6,6] y) { y = ConvTranspose(x, w) }",
        {OLD_OPENCV: "error operand-not-constant"},
    ),
    "stored-mask": Case(
        "g (float[1,2] x) => (float[1,2] y) <bool[1,2] m = {1, 0}> { n = Neg(x) y = Where(m, x, n) }",
        {OLD_OPENCV: "error type-unsupported"},
    ),
    "cubic-resize": Case(_resize('mode = "cubic"', 2.0), {OLD_OPENCV: LIMIT}),
    "newer-operator": Case("g (float[2,2] x) => (float[2,2] y) { y = Trilu(x) }", {OLD_OPENCV: NO_OPERATOR}),
    "truncating-cast": Case(
        "g (float[2,3] x) => (float[2,3] y) { i = Cast<to = 6>(x) y = Cast<to = 1>(i) }",
        {OLD_OPENCV: DIFFERS},
    ),
    "counted-padding": Case(
        """g (float[1,1,4,4] x) => (float[1,1,4,4] y) {
            y = AveragePool<kernel_shape = [3, 3], pads = [1, 1, 1, 1], count_include_pad = 1>(x)
        }""",
        {OLD_OPENCV: DIFFERS},
    ),
    "float64-softmax": Case(
        "g (double[2,3] x) => (double[2,3] y) { y = Softmax(x) }", {"opencv": "error type-unsupported"}
    ),
}
"""Here only the two versions of OpenCV are listed."""
