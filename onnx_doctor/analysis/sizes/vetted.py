"""The operators whose requirements are known to be all, and at which sizes.

A test runs each one that is listed here in ONNX Runtime at such sizes, and fails if a run that the
requirements allow does not succeed. Any other operator leaves dynamic sizes undecided.
"""

from onnx_doctor.model.index import Node


def _operators(standard: str, microsoft: str = "", ml: str = "") -> frozenset[tuple[str, str]]:
    names = {"": standard, "com.microsoft": microsoft, "ai.onnx.ml": ml}
    return frozenset((domain, name) for domain, text in names.items() for name in text.split())


AT_ALL_SIZES = _operators(
    """
    Abs Acos Acosh Add AffineGrid And ArgMax ArgMin Asin Asinh Atan Atanh AveragePool BatchNormalization
    Bernoulli BitCast BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor BlackmanWindow Cast CastLike Ceil
    Celu CenterCropPad Clip Concat ConstantOfShape ConvInteger Cos Cosh CumSum DepthToSpace DequantizeLinear
    Det Div Dropout DynamicQuantizeLinear Einsum Elu Equal Erf Exp Expand EyeLike Flatten Floor Gather
    GatherElements GatherND Gelu Gemm GlobalAveragePool GlobalLpPool GlobalMaxPool Greater GreaterOrEqual
    HammingWindow HannWindow HardSigmoid HardSwish Hardmax Identity If InstanceNormalization IsInf IsNaN LRN
    LSTM LayerNormalization LeakyRelu Less LessOrEqual Log LogSoftmax Loop LpNormalization LpPool MatMul
    MatMulInteger Max MaxPool Mean MeanVarianceNormalization MelWeightMatrix Min Mish Mod Mul Neg Not OneHot
    Or PRelu Pow QLinearConv QuantizeLinear RMSNormalization RNN RandomNormalLike RandomUniformLike Range
    Reciprocal ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd
    ReduceSum ReduceSumSquare RegexFullMatch Relu Reshape Resize ReverseSequence RoiAlign Round STFT
    ScatterElements ScatterND Selu SequenceAt SequenceConstruct SequenceEmpty SequenceErase SequenceInsert
    SequenceLength Shape Shrink Sigmoid Sign Sin Sinh Size Slice Softmax Softplus Softsign SpaceToDepth
    Split SplitToSequence Sqrt Squeeze StringConcat Sub Sum Swish Tan Tanh TensorScatter ThresholdedRelu
    Tile TopK Transpose Trilu Unsqueeze Upsample Where Xor
    """,
    """
    BiasGelu CausalConvWithState CropAndResize DecoderMaskedMultiHeadAttention DequantizeLinear
    EmbedLayerNormalization FastGelu FusedGemm FusedMatMul GatherBlockQuantized GroupQueryAttention
    MRotaryEmbedding MatMulBnb4 MatMulInteger16 MatMulNBits MoE MurmurHash3 NhwcMaxPool QGemm QLinearAdd
    QLinearConv QLinearLeakyRelu QLinearMul QLinearSigmoid QLinearSoftmax QLinearWhere QuantizeLinear
    QuickGelu ScaledSiLU Trilu UnfoldTensor
    """,
    """
    Binarizer CategoryMapper Imputer LabelEncoder LinearClassifier LinearRegressor Normalizer OneHotEncoder
    SVMClassifier SVMRegressor Scaler TreeEnsemble TreeEnsembleClassifier TreeEnsembleRegressor ZipMap
    """,
)
"""Whatever the sizes of their operands are."""
UNLESS_EMPTY = _operators(
    """
    Attention Col2Im ConcatFromSequence Conv ConvTranspose DFT DeformConv GRU GridSample GroupNormalization
    Multinomial Pad QLinearMatMul RotaryEmbedding Scan SimplifiedLayerNormalization SoftmaxCrossEntropyLoss
    StringNormalizer TfIdfVectorizer
    """,
    """
    Attention BranchwiseRMSNorm CDist DynamicQuantizeLSTM DynamicQuantizeMatMul FusedConv GatedAdd
    GatedDeltaNet GatedRMSNorm GridSample HyperConnectionPostMix HyperConnectionPreMix LinearAttention
    LinearAttentionGate MatMulIntegerToFloat MoEGroupRouter MultiHeadAttention NGramRepeatBlock QAttention
    QLinearConcat QLinearGlobalAveragePool RotaryEmbedding SkipLayerNormalization
    SkipSimplifiedLayerNormalization VarlenCausalConvWithState
    """,
    "ArrayFeatureExtractor FeatureVectorizer",
)
"""As long as no operand is empty."""
WITH_COMPUTED_OPERANDS = _operators(
    """
    Abs Add BitwiseAnd BitwiseNot BitwiseOr BitwiseXor BlackmanWindow Cast CastLike CenterCropPad Clip
    Col2Im Concat ConcatFromSequence ConstantOfShape DFT Div Equal Expand Flatten GRU Gather GatherElements
    GatherND Greater GreaterOrEqual HammingWindow HannWindow Identity If LSTM Less LessOrEqual Loop Max Min
    Mod Mul Neg OneHot Pad Pow QLinearConv Range ReduceMax ReduceMin ReduceProd ReduceSum Reshape Resize
    ReverseSequence RoiAlign STFT Scan ScatterElements ScatterND SequenceAt SequenceConstruct SequenceEmpty
    SequenceErase SequenceInsert SequenceLength Shape Sign Size Slice Split Squeeze Sub Tile TopK Transpose
    Trilu Unsqueeze Where
    """,
    """
    CropAndResize DecoderMaskedMultiHeadAttention EmbedLayerNormalization GatherBlockQuantized
    GroupQueryAttention MultiHeadAttention RotaryEmbedding
    """,
    "ArrayFeatureExtractor",
)
"""Also where the elements of an integer operand, such as pads or indices, are computed from sizes."""
_CACHES = {
    ("", "Attention"): (4, 5),
    ("com.microsoft", "Attention"): (4,),
    ("com.microsoft", "GroupQueryAttention"): (3, 4),
    ("com.microsoft", "MultiHeadAttention"): (6, 7),
}
"""The operands that may be empty, of operators that are vetted only where the others are not."""


def follows_shapes(node: Node) -> bool:
    return (node.domain, node.op_type) in AT_ALL_SIZES or (node.domain, node.op_type) in UNLESS_EMPTY


def follows_empty(node: Node, operand: int) -> bool:
    return (node.domain, node.op_type) in AT_ALL_SIZES or operand in _CACHES.get(
        (node.domain, node.op_type), ()
    )


def follows_elements(node: Node) -> bool:
    return (node.domain, node.op_type) in WITH_COMPUTED_OPERANDS
