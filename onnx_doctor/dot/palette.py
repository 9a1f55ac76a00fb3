"""The colours of a drawing."""

from onnx_doctor.model.index import Node

INPUT = "#aaeeaa"
OUTPUT = "#aaaaee"
INITIALIZER = "#cccc00"
OTHER = "#cccccc"
CALL = "#bfe3dc"
OUTLINES = {"error": "#d00000", "warning": "#e07000", "info": "#1f6fd0"}

_FAMILIES = {
    "#ee9999": """MatMul Gemm Einsum MatMulInteger QLinearMatMul GroupedMatMul FusedMatMul FusedGemm QGemm
        MatMulNBits DynamicQuantizeMatMul MatMulIntegerToFloat""",
    "#d2a81f": "Shape",
    "#ee99ee": "Transpose",
    "#eeeeee": "Reshape Squeeze Unsqueeze Flatten",
    "#99c2ee": "Conv ConvTranspose ConvInteger QLinearConv DeformConv FusedConv NhwcConv",
    "#c5e4f5": "AveragePool MaxPool LpPool GlobalAveragePool GlobalMaxPool GlobalLpPool",
    "#f5b87a": "Attention MultiHeadAttention GroupQueryAttention LinearAttention QAttention LSTM GRU RNN",
    "#ffdcb8": """Relu LeakyRelu PRelu Elu Selu Gelu FastGelu BiasGelu QuickGelu Sigmoid HardSigmoid HardSwish
        Swish Mish Softplus Tanh Softmax LogSoftmax""",
    "#d5e8b0": """BatchNormalization InstanceNormalization GroupNormalization LayerNormalization
        RMSNormalization SimplifiedLayerNormalization SkipLayerNormalization
        SkipSimplifiedLayerNormalization""",
    "#e6d5b8": "QuantizeLinear DequantizeLinear DynamicQuantizeLinear",
    "#8fd3c7": "If Loop Scan SequenceMap",
    INITIALIZER: "Constant",
}
_FILLS = {op_type: colour for colour, family in _FAMILIES.items() for op_type in family.split()}


def fill(node: Node) -> str:
    return CALL if node.function else _FILLS.get(node.op_type, OTHER)
