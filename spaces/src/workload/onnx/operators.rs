//! Families of operators.

/// The output has an element for each of the first input, and depends on no other.
const UNARY: &str = "Abs Acos Acosh Asin Asinh Atan Atanh BitwiseNot Ceil Celu Clip Cos Cosh Elu Erf \
    Exp FastGelu Floor Gelu HardSigmoid HardSwish Identity IsInf IsNaN LeakyRelu Log Mish Neg Not \
    QuickGelu Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Swish \
    Tan Tanh ThresholdedRelu";

/// Elementwise, with inputs that are broadcast.
const BROADCASTING: &str = "Add And BiasGelu BitShift BitwiseAnd BitwiseOr BitwiseXor Div Equal \
    Greater GreaterOrEqual Less LessOrEqual Max Mean Min Mod Mul Or PRelu Pow Sub Sum Where Xor";

/// Others whose first output has the shape of their first input.
const SHAPE_KEEPING: &str = "BatchNormalization Bernoulli Cast CastLike CumSum DequantizeLinear \
    Dropout EyeLike GroupNormalization Hardmax InstanceNormalization LRN LayerNormalization \
    LogSoftmax LpNormalization MeanVarianceNormalization QuantizeLinear RMSNormalization \
    RandomNormalLike RandomUniformLike ReverseSequence RotaryEmbedding Scatter ScatterElements \
    ScatterND SimplifiedLayerNormalization Softmax Trilu";

/// They multiply matrices or convolve, but no problem describes them.
const UNREAD: &str = "Attention ConvInteger ConvTranspose DeformConv DynamicQuantizeLSTM Einsum GRU \
    GroupQueryAttention LSTM MatMulBnb4 MatMulFpQ4 MoE MultiHeadAttention NhwcFusedConv QAttention \
    QGemm QLinearConv QLinearMatMul QMoE RNN";

fn is_among(names: &str, op: &str) -> bool {
    names.split(' ').any(|name| name == op)
}

pub(super) fn broadcasts(op: &str) -> bool {
    is_among(BROADCASTING, op)
}

pub(super) fn is_elementwise(op: &str) -> bool {
    is_among(UNARY, op) || broadcasts(op)
}

pub(super) fn keeps_shape(op: &str) -> bool {
    is_among(UNARY, op) || is_among(SHAPE_KEEPING, op)
}

pub(super) fn is_unread(op: &str) -> bool {
    is_among(UNREAD, op)
}
