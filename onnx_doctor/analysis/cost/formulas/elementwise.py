"""Operators that do a fixed amount of work per element, or none."""

from onnx_doctor.analysis.cost.table import Formula, Work, best, cost, integer
from onnx_doctor.analysis.op import Op

SOFTMAX = 5
"""Maximum, subtraction, exponential, sum and division."""
LAYER_NORM = 7
"""Mean, subtraction, square, mean, division, scale and bias."""
RMS_NORM = 4


def per_output(operations: int) -> Formula:
    return lambda op: Work(other=operations * op.output().size)


def per_input(operations: int) -> Formula:
    return lambda op: Work(other=operations * op.input(0).size)


def per_element(operations: int) -> Formula:
    """For a result with the shape of the first operand, so that either will do."""
    return lambda op: Work(other=operations * best(op.input(0).size, op.output().size))


@cost(
    """BitCast Cast CastLike CenterCropPad Compress Concat ConcatFromSequence Constant ConstantOfShape
    DepthToSpace Expand EyeLike Flatten Gather GatherElements GatherND Identity ImageDecoder MaxUnpool
    MemcpyFromHost MemcpyToHost OneHot Optional OptionalGetElement OptionalHasElement Pack Pad Reshape
    ReverseSequence Scatter SequenceAt SequenceConstruct SequenceEmpty SequenceErase SequenceInsert
    SequenceLength Shape Size Slice SpaceToDepth Split SplitToSequence Squeeze TensorScatter Tile
    Transpose Trilu Unpack Unsqueeze""",
    microsoft="ExpandDims GatherND NGramRepeatBlock Pad RemovePadding RestorePadding Trilu UnfoldTensor",
)
@cost(
    "RegexFullMatch StringConcat StringNormalizer StringSplit",
    microsoft="MurmurHash3 Tokenizer",
)
def no_arithmetic(op: Op) -> Work:
    return Work()


cost(
    """Abs Acos Acosh Asin Asinh Atan Atanh Bernoulli BitwiseNot Ceil Celu Clip Cos Cosh CumProd CumSum Elu
    Erf Exp Expm1 Floor Gelu HardSigmoid HardSwish Hardmax IsInf IsNaN LeakyRelu Log Log1p Mish Neg Not PRelu
    RandomNormalLike RandomUniformLike Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Sinh Softplus
    Softsign Sqrt Swish Tan Tanh ThresholdedRelu""",
    microsoft="Gelu QLinearLeakyRelu QLinearSigmoid QuickGelu",
)(per_element(1))
cost(
    """Add And BitShift BitwiseAnd BitwiseOr BitwiseXor BlackmanWindow Div Equal Greater GreaterOrEqual
    HammingWindow HannWindow Less LessOrEqual MelWeightMatrix Mod Mul Or Pow RandomNormal RandomUniform
    Range Sub Where Xor""",
    microsoft="MulInteger QLinearAdd QLinearMul QLinearWhere Range",
)(per_output(1))
cost("GeGLU SwiGLU", microsoft="BiasAdd BiasGelu GatedAdd SwiGLU")(per_output(2))
cost(microsoft="BiasSplitGelu")(per_output(4))

cost("DequantizeLinear QuantizeLinear", microsoft="DequantizeLinear QuantizeLinear")(per_element(2))
cost("DequantizePacked", microsoft="GatherBlockQuantized QLinearConcat")(per_output(2))
cost("DynamicQuantizeLinear")(per_element(4))

cost("BatchNormalization")(per_element(2))
cost("LogCumSumExp LpNormalization")(per_element(3))
cost("RotaryEmbedding", microsoft="MRotaryEmbedding RotaryEmbedding")(per_element(3))
cost("RMSNormalization SimplifiedLayerNormalization")(per_element(RMS_NORM))
cost("LogSoftmax MeanVarianceNormalization Softmax", microsoft="QLinearSoftmax")(per_element(SOFTMAX))
cost(microsoft="BiasSoftmax")(per_element(SOFTMAX + 1))
cost("GroupNormalization InstanceNormalization LayerNormalization")(per_element(LAYER_NORM))
cost(microsoft="GroupNorm")(per_element(LAYER_NORM))
cost(microsoft="EmbedLayerNormalization QEmbedLayerNormalization")(per_output(LAYER_NORM + 2))

cost(
    """ArgMax ArgMin Col2Im GlobalAveragePool GlobalMaxPool MaxRoiPool Multinomial NonZero ReduceLogSum
    ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum TfIdfVectorizer TopK Unique""",
    microsoft="QLinearGlobalAveragePool QLinearReduceMean ReduceSumInteger Unique",
)(per_input(1))
cost("GlobalLpPool ReduceL1 ReduceL2 ReduceLogSumExp ReduceSumSquare")(per_input(2))


@cost("Max Min Sum")
def variadic(op: Op) -> Work:
    return Work(other=max(len(op.inputs) - 1, 0) * op.output().size)


@cost("Mean")
def mean(op: Op) -> Work:
    return per_output(len(op.inputs))(op)


@cost(microsoft="FastGelu")
def fast_gelu(op: Op) -> Work:
    return per_element(1 + op.has(1))(op)


@cost(microsoft="SkipGroupNorm SkipLayerNormalization")
def skip_layer_norm(op: Op) -> Work:
    return per_element(LAYER_NORM + 1 + op.has(4))(op)


@cost(microsoft="SkipSimplifiedLayerNormalization")
def skip_rms_norm(op: Op) -> Work:
    return per_element(RMS_NORM + 1 + op.has(3))(op)


@cost("LRN")
def local_response_norm(op: Op) -> Work:
    return Work(other=(integer(op, "size") + 4) * op.input(0).size)


@cost("Dropout")
def dropout(op: Op) -> Work:
    """A copy, unless it may be training."""
    return per_element(2 if op.has(2) and op.scalar(2) != 0 else 0)(op)


@cost("ScatterElements ScatterND")
def scatter(op: Op) -> Work:
    return Work(other=0 if op.attribute("reduction", "none") == "none" else op.input(2).size)


@cost("NegativeLogLikelihoodLoss")
def likelihood_loss(op: Op) -> Work:
    return Work(other=2 * op.input(1).size)


@cost("SoftmaxCrossEntropyLoss")
def cross_entropy_loss(op: Op) -> Work:
    return Work(other=SOFTMAX * op.input(0).size + 2 * op.input(1).size)
