#pragma once

// The gradient rules that the rows of the operator table name.

#include "engine/model/gradients/tape.h"

#include <cmath>

namespace quantscope::gradient {

/// An element-wise function, by its slope at an input and the output that it gave. Where the slope
/// is infinite, as a square root's is at 0, nothing passes.
template <auto slopeAt>
[[nodiscard]] std::vector<Tensor> slope(const BackwardStep& step)
{
    const Tensor slopes = combined(step.x(), step.y(), slopeAt);
    return onlyFirst(step, combined(step.g(), slopes, [](float gradient, float factor) {
                         return std::isfinite(factor) ? gradient * factor : 0;
                     }));
}

/// An operator that is written out in simpler ones.
template <Spelling spelling>
[[nodiscard]] std::vector<Tensor> spelled(const BackwardStep& step)
{
    return gradientsThrough(spelling, step);
}

// arithmetic.cpp

/// Any operator that works on each element of its first input by itself.
std::vector<Tensor> differenced(const BackwardStep& step);
std::vector<Tensor> sum(const BackwardStep& step);
std::vector<Tensor> difference(const BackwardStep& step);
std::vector<Tensor> product(const BackwardStep& step);
std::vector<Tensor> quotient(const BackwardStep& step);
std::vector<Tensor> power(const BackwardStep& step);
/// Max and Min.
std::vector<Tensor> extreme(const BackwardStep& step);
std::vector<Tensor> cumulativeSum(const BackwardStep& step);

// movement.cpp

/// An operator that keeps the elements of its first input in their order.
std::vector<Tensor> reshaped(const BackwardStep& step);
/// Any operator whose outputs are copies of its float inputs' elements, chosen by other inputs.
std::vector<Tensor> moved(const BackwardStep& step);
std::vector<Tensor> transposed(const BackwardStep& step);
std::vector<Tensor> concatenated(const BackwardStep& step);
std::vector<Tensor> splitUp(const BackwardStep& step);
std::vector<Tensor> topK(const BackwardStep& step);
std::vector<Tensor> maxPool(const BackwardStep& step);
std::vector<Tensor> averagePool(const BackwardStep& step);
std::vector<Tensor> resized(const BackwardStep& step);
std::vector<Tensor> gridSample(const BackwardStep& step);

// reductions.cpp

/// The Reduce operators and the global pools.
std::vector<Tensor> reduced(const BackwardStep& step);
std::vector<Tensor> softmax(const BackwardStep& step);
/// LayerNormalization and its RMS forms.
std::vector<Tensor> layerNorm(const BackwardStep& step);
std::vector<Tensor> skipLayerNorm(const BackwardStep& step);
/// InstanceNormalization and GroupNormalization.
std::vector<Tensor> groupNorm(const BackwardStep& step);
std::vector<Tensor> lpNorm(const BackwardStep& step);

// products.cpp

std::vector<Tensor> matMul(const BackwardStep& step);
std::vector<Tensor> gemm(const BackwardStep& step);
std::vector<Tensor> einsum(const BackwardStep& step);
/// Conv and ConvTranspose.
std::vector<Tensor> convolution(const BackwardStep& step);

// sequences.cpp

using Ids = std::vector<Tape::Id>;

/// LSTM, GRU and RNN.
Ids recurrence(Tape& tape, const Node& node, const Ids& inputs);
Ids multiHeadAttention(Tape& tape, const Node& node, const Ids& inputs);
/// ONNX's own Attention.
Ids attention(Tape& tape, const Node& node, const Ids& inputs);
Ids groupQueryAttention(Tape& tape, const Node& node, const Ids& inputs);
std::vector<Tensor> rotaryEmbedding(const BackwardStep& step);

} // namespace quantscope::gradient
