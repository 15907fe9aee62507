// The gradients of operators that sum over axes: reductions, softmax and normalizations.

#include "engine/model/gradients/rules.h"

#include "engine/base/error.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <cfloat>

namespace quantscope::gradient {
namespace {

/// The result's shape, with a 1 for each axis that is reduced.
Shape keptShape(const BackwardStep& step)
{
    if (step.y().rank() == step.x().rank())
        return step.y().shape();
    const Shape axes =
        step.has(1) ? toVector<std::int64_t>(step.x(1)) : step.node.attributeOr<Shape>("axes", {});
    Shape shape = axes.empty() ? Shape(step.x().rank(), 1) : step.x().shape();
    for (const std::int64_t axis : axes)
        shape[resolveAxis(axis, shape.size())] = 1;
    return shape;
}

std::size_t sizeFrom(const Tensor& tensor, std::int64_t axis)
{
    return elementCount(
        {tensor.shape().begin() + resolveAxis(axis, tensor.rank()), tensor.shape().end()});
}

/// Through `(x - mean) / sqrt(variance + epsilon)`, over each `length` consecutive elements. The
/// RMS forms take no mean out.
Tensor throughNormalization(const Tensor& x, const Tensor& gradient, std::size_t length,
                            double epsilon, bool isCentred)
{
    Tensor result = Tensor::allocate(DType::Float32, x.shape());
    const auto count = static_cast<double>(length);
    for (std::size_t first = 0; first < x.size(); first += length) {
        const std::span<const float> values = x.values<float>().subspan(first, length);
        const std::span<const float> arriving = gradient.values<float>().subspan(first, length);
        double mean = 0;
        double meanGradient = 0;
        for (std::size_t i = 0; isCentred && i < length; ++i) {
            mean += values[i];
            meanGradient += arriving[i];
        }
        mean /= count;
        meanGradient /= count;
        double variance = 0;
        double along = 0;
        for (std::size_t i = 0; i < length; ++i) {
            variance += (values[i] - mean) * (values[i] - mean);
            along += (values[i] - mean) * arriving[i];
        }
        variance = (variance / count) + epsilon;
        along /= count * variance;
        const double scale = 1 / std::sqrt(variance);
        const std::span<float> leaving = result.writable<float>().subspan(first, length);
        for (std::size_t i = 0; i < length; ++i)
            leaving[i] = static_cast<float>(
                scale * (arriving[i] - meanGradient - ((values[i] - mean) * along)));
    }
    return result;
}

} // namespace

std::vector<Tensor> reduced(const BackwardStep& step)
{
    const Shape kept = keptShape(step);
    const Tensor& x = step.x();
    const Tensor y = step.y().reshaped(kept);
    Tensor gradient = step.g().reshaped(kept);
    const std::string_view op = step.node.op;
    Tensor slopes;
    if (op.ends_with("Max") || op.ends_with("Min") || op == "GlobalMaxPool") {
        slopes = step.op("Cast", {step.op("Equal", {x, y})}, {{"to", std::int64_t{1}}});
        gradient = step.op("Div", {gradient, step.sumTo(slopes, kept)}); // Equal ones share it.
    } else if (op == "ReduceL2") {
        slopes = step.op("Div", {x, step.op("Max", {y, filled({}, FLT_MIN)})});
    } else if (op == "ReduceL1") {
        slopes = step.op("Sign", {x});
    } else if (op == "ReduceSumSquare") {
        slopes = step.op("Add", {x, x});
    } else if (op == "ReduceLogSumExp") {
        slopes = step.op("Exp", {step.op("Sub", {x, y})});
    } else {
        const float share = static_cast<float>(y.size()) / static_cast<float>(x.size());
        slopes = filled(x.shape(), op == "ReduceSum" ? 1 : share);
    }
    return onlyFirst(step, step.op("Mul", {slopes, gradient}));
}

std::vector<Tensor> softmax(const BackwardStep& step)
{
    // Before opset 13 it spans every axis from `axis` on.
    const std::size_t axis =
        resolveAxis(step.number("axis", step.opset < 13 ? 1 : -1), step.x().rank());
    Shape kept = step.x().shape();
    std::fill(kept.begin() + axis, step.opset < 13 ? kept.end() : kept.begin() + axis + 1, 1);
    const bool isLog = step.node.is("LogSoftmax");
    const Tensor direct = isLog ? step.g() : step.op("Mul", {step.g(), step.y()});
    const Tensor chances = isLog ? step.op("Exp", {step.y()}) : step.y();
    return {step.op("Sub", {direct, step.op("Mul", {chances, step.sumTo(direct, kept)})})};
}

std::vector<Tensor> layerNorm(const BackwardStep& step)
{
    return onlyFirst(step,
                     throughNormalization(step.x(), step.op("Mul", {step.g(), step.x(1)}),
                                          sizeFrom(step.x(), step.number("axis", -1)),
                                          step.node.attributeOr("epsilon", 1e-5F),
                                          step.node.op == "LayerNormalization"));
}

std::vector<Tensor> skipLayerNorm(const BackwardStep& step)
{
    constexpr std::size_t sumOutput = 3;
    const bool isCentred = step.node.op == "SkipLayerNormalization";
    const std::size_t bias = isCentred ? 4 : 3;
    Tensor total = step.op("Add", {step.x(), step.x(1)});
    if (step.has(bias))
        total = step.op("Add", {total, step.x(bias)});
    Tensor gradient = filled(total.shape(), 0);
    if (isGiven(step.gradients.front()))
        gradient = throughNormalization(total, step.op("Mul", {step.gradients.front(), step.x(2)}),
                                        sizeFrom(total, -1),
                                        step.node.attributeOr("epsilon", 1e-12F), isCentred);
    if (step.gradients.size() > sumOutput && isGiven(step.gradients[sumOutput]))
        gradient = combined(gradient, step.gradients[sumOutput], std::plus());
    return {gradient, step.sumTo(gradient, step.x(1).shape())};
}

std::vector<Tensor> groupNorm(const BackwardStep& step)
{
    // A GroupNormalization's scales are for each group before opset 21, and then for each channel.
    const Tensor& x = step.x();
    const std::int64_t batch = x.shape().front();
    const std::int64_t scales = step.x(1).shape().front();
    const std::int64_t each = std::ssize(x.values<float>()) / (batch * scales);
    const Tensor scaled =
        step.op("Mul", {step.g().reshaped({batch, scales, each}), step.x(1).reshaped({scales, 1})});
    return onlyFirst(step,
                     throughNormalization(x, scaled,
                                          sizeFrom(x, 1) / step.number("num_groups", scales),
                                          step.node.attributeOr("epsilon", 1e-5F), true));
}

std::vector<Tensor> lpNorm(const BackwardStep& step)
{
    const bool isEuclidean = step.number("p", 2) == 2;
    const Tensor axes = listTensor({step.number("axis", -1)});
    const Tensor norm = step.op(isEuclidean ? "ReduceL2" : "ReduceL1", {step.x(), axes});
    const Tensor along = step.op("ReduceSum", {step.op("Mul", {step.g(), step.y()}), axes});
    const Tensor outward = isEuclidean ? step.y() : step.op("Sign", {step.x()});
    return {step.op("Div",
                    {step.op("Sub", {step.g(), step.op("Mul", {outward, along})}),
                     step.op("Max", {norm, filled({}, FLT_MIN)})})};
}

} // namespace quantscope::gradient
