"""The primitives that run each ONNX operator, the standard's and ONNX Runtime's."""

DOMAINS = {"", "ai.onnx", "com.microsoft", "com.microsoft.nchwc", "com.ms.internal.nhwc"}

_OPERATORS = {
    "convolution": "Conv ConvInteger QLinearConv FusedConv NhwcConv NhwcFusedConv",
    "deconvolution": "ConvTranspose ConvTransposeWithDynamicPads",
    "matmul": """MatMul MatMulInteger QLinearMatMul Einsum FusedMatMul MatMulNBits
        MatMulIntegerToFloat DynamicQuantizeMatMul Gemm FusedGemm QGemm""",
    # Runtimes differ on which of the two primitives they give a fully connected layer to.
    "inner_product": "Gemm FusedGemm QGemm",
    "rnn": "RNN LSTM GRU DynamicQuantizeLSTM",
    "batch_normalization": "BatchNormalization",
    "layer_normalization": """LayerNormalization RMSNormalization SimplifiedLayerNormalization
        SkipLayerNormalization SkipSimplifiedLayerNormalization EmbedLayerNormalization""",
    "group_normalization": "GroupNormalization InstanceNormalization GroupNorm SkipGroupNorm",
    "lrn": "LRN",
    "softmax": "Softmax LogSoftmax BiasSoftmax QLinearSoftmax",
    "eltwise": """Relu LeakyRelu Elu Selu Celu Gelu FastGelu QuickGelu BiasGelu Sigmoid
        HardSigmoid HardSwish Swish Mish Softplus Tanh Abs Neg Exp Log Sqrt Pow Reciprocal Round
        Clip Erf QLinearSigmoid QLinearLeakyRelu""",
    "binary": """Add Sub Mul Div Max Min Equal Greater GreaterOrEqual Less LessOrEqual Where
        BiasAdd BiasGelu SkipLayerNormalization SkipSimplifiedLayerNormalization SkipGroupNorm
        QLinearAdd QLinearMul""",
    "prelu": "PRelu",
    "pooling": """MaxPool AveragePool GlobalMaxPool GlobalAveragePool NhwcMaxPool
        QLinearAveragePool QLinearGlobalAveragePool""",
    "reduction": """ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd ReduceL1 ReduceL2
        ReduceSumSquare ReduceLogSum ReduceLogSumExp""",
    "resampling": "Resize Upsample",
    "reorder": """Transpose Cast CastLike QuantizeLinear DequantizeLinear DynamicQuantizeLinear
        ReorderInput ReorderOutput""",
    "concat": "Concat QLinearConcat",
    "sum": "Sum Mean",
    "sdpa": """Attention MultiHeadAttention GroupQueryAttention QAttention PackedAttention
        PackedMultiHeadAttention DecoderAttention DecoderMaskedMultiHeadAttention
        DecoderMaskedSelfAttention PagedAttention""",
}
_COMPOSED = {
    "binary": """Gemm FusedGemm DequantizeLinear DynamicQuantizeLinear FastGelu QAttention
        GroupNormalization HardSwish Mish NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss""",
    "eltwise": """ReduceL1 ReduceL2 ReduceSumSquare ReduceLogSum ReduceLogSumExp QAttention
        GroupNormalization""",
    "reduction": """DynamicQuantizeLinear GroupNormalization NegativeLogLikelihoodLoss
        SoftmaxCrossEntropyLoss""",
    "reorder": "Reshape Squeeze Unsqueeze",
}
"""What ONNX Runtime's oneDNN provider also creates, since it runs these operators in steps."""

OPERATORS = {
    primitive: frozenset(f"{names} {_COMPOSED.get(primitive, '')}".split())
    for primitive, names in _OPERATORS.items()
}

PRODUCTS = {"MatMul", "FusedMatMul", "Einsum", "MatMulInteger", "QLinearMatMul"}
SOFTMAXES = {"Softmax", "BiasSoftmax", "QLinearSoftmax"}
WITHIN_ATTENTION = {
    *("Add", "Sub", "Mul", "Div", "Where", "Max", "Clip", "Tanh"),
    *("Cast", "CastLike", "Dropout", "Identity", "Reshape", "Flatten", "Transpose"),
    *("QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear", "QLinearAdd", "QLinearMul"),
}
"""Scales, masks and conversions, which may stand between attention's products and its softmax."""
