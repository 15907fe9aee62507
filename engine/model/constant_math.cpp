#include "engine/model/constant_math.h"

#include "engine/base/parallel.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <cmath>

namespace quantscope {
namespace {

using Inputs = std::vector<const Tensor*>;
using Binary = float (*)(float, float);
using Unary = float (*)(float);

Binary binaryFor(const Node& node)
{
    static const std::map<std::string_view, Binary> table{
        {"Add", [](float a, float b) { return a + b; }},
        {"Sub", [](float a, float b) { return a - b; }},
        {"Mul", [](float a, float b) { return a * b; }},
        {"Div", [](float a, float b) { return a / b; }},
        {"Pow", [](float a, float b) { return std::pow(a, b); }},
        {"Max", [](float a, float b) { return std::max(a, b); }},
        {"Min", [](float a, float b) { return std::min(a, b); }}};
    return table.contains(node.op) ? table.at(node.op) : nullptr;
}

Unary unaryFor(const Node& node)
{
    static const std::map<std::string_view, Unary> table{
        {"Neg", [](float x) { return -x; }},
        {"Abs", [](float x) { return std::abs(x); }},
        {"Sqrt", [](float x) { return std::sqrt(x); }},
        {"Reciprocal", [](float x) { return 1 / x; }},
        {"Exp", [](float x) { return std::exp(x); }},
        {"Tanh", [](float x) { return std::tanh(x); }},
        {"Sigmoid", [](float x) { return 1 / (1 + std::exp(-x)); }},
        {"Relu", [](float x) { return std::max(x, 0.0F); }}};
    return table.contains(node.op) ? table.at(node.op) : nullptr;
}

bool isReduction(const Node& node)
{
    return node.isAnyOf({"ReduceSum", "ReduceMean", "ReduceL2", "ReduceSumSquare"});
}

std::optional<Tensor> combined(Binary apply, const Tensor& a, const Tensor& b,
                               std::size_t maxElements)
{
    Shape shape = a.rank() > b.rank() ? a.shape() : b.shape();
    const Shape& shorter = a.rank() > b.rank() ? b.shape() : a.shape();
    std::ranges::transform(shorter.rbegin(), shorter.rend(), shape.rbegin(), shape.rend(),
                           shape.rbegin(),
                           [](std::int64_t x, std::int64_t y) { return y == 1 ? x : y; });
    if (elementCount(shape) > maxElements)
        return std::nullopt;
    Tensor result = Tensor::allocate(DType::Float32, shape);
    std::ranges::transform(broadcastTo(a, shape).values<float>(),
                           broadcastTo(b, shape).values<float>(), result.writable<float>().begin(),
                           apply);
    return result;
}

std::optional<Tensor> reduced(const Node& node, const Tensor& data, const Tensor* axesInput)
{
    const Shape axes = axesInput != nullptr ? toVector<std::int64_t>(*axesInput)
                                            : node.attributeOr<Shape>("axes", {});
    if (data.size() == 0
        || (axes.empty() && node.attributeOr<std::int64_t>("noop_with_empty_axes", 0) != 0))
        return std::nullopt;
    std::vector<bool> isSummed(data.rank(), axes.empty());
    for (const std::int64_t axis : axes)
        isSummed[resolveAxis(axis, data.rank())] = true;
    Shape order;
    Shape shape;
    for (std::size_t axis = 0; axis < data.rank(); ++axis) {
        order.push_back(static_cast<std::int64_t>(axis));
        if (!isSummed[axis] || node.attributeOr<std::int64_t>("keepdims", 1) != 0)
            shape.push_back(isSummed[axis] ? 1 : data.shape()[axis]);
    }
    std::ranges::stable_partition(order, [&](std::int64_t axis) { return !isSummed[axis]; });
    const Tensor rows = transpose(data, order);
    std::vector<float> results(elementCount(shape));
    const std::size_t length = data.size() / results.size();
    const bool squares = node.isAnyOf({"ReduceL2", "ReduceSumSquare"});
    for (std::size_t row = 0; row < results.size(); ++row) {
        double sum = 0;
        for (const double value : rows.values<float>().subspan(row * length, length))
            sum += squares ? value * value : value;
        sum /= node.is("ReduceMean") ? static_cast<double>(length) : 1;
        results[row] = static_cast<float>(node.is("ReduceL2") ? std::sqrt(sum) : sum);
    }
    return Tensor::from(shape, results);
}

std::optional<Tensor> multiplied(const Tensor& a, const Tensor& b, std::size_t maxElements)
{
    // A longer product is no update of low rank, and would hold up the opening of the model.
    constexpr std::int64_t maxRank = 512;
    if (a.rank() != 2 || b.rank() != 2 || a.shape()[1] != b.shape()[0] || a.shape()[1] > maxRank
        || elementCount({a.shape()[0], b.shape()[1]}) > maxElements)
        return std::nullopt;
    const auto length = static_cast<std::size_t>(a.shape()[1]);
    const auto columns = static_cast<std::size_t>(b.shape()[1]);
    Tensor result = Tensor::allocate(DType::Float32, {a.shape()[0], b.shape()[1]});
    parallelFor(a.shape()[0], [&](std::size_t row) {
        const std::span<float> sums = result.writable<float>().subspan(row * columns, columns);
        std::ranges::fill(sums, 0);
        for (std::size_t k = 0; k < length; ++k)
            std::ranges::transform(sums, b.values<float>().subspan(k * columns, columns),
                                   sums.begin(),
                                   [factor = floatAt(a, (row * length) + k)](
                                       float sum, float value) { return sum + (factor * value); });
    });
    return result;
}

std::optional<Tensor> evaluateWide(const Node& node, const Inputs& inputs, std::size_t maxElements)
{
    const Tensor first = convert(*inputs[0], DType::Float32);
    const Tensor* second = inputs.size() == 2 ? inputs[1] : nullptr;
    if (isReduction(node))
        return reduced(node, first, second);
    if (const Unary apply = unaryFor(node)) {
        Tensor result = Tensor::allocate(DType::Float32, first.shape());
        std::ranges::transform(first.values<float>(), result.writable<float>().begin(), apply);
        return result;
    }
    if (second == nullptr)
        return std::nullopt;
    const Tensor other = convert(*second, DType::Float32);
    return node.is("MatMul") ? multiplied(first, other, maxElements)
                             : combined(binaryFor(node), first, other, maxElements);
}

} // namespace

bool isConstantMath(const Node& node)
{
    return node.domain.empty()
        && (binaryFor(node) != nullptr || unaryFor(node) != nullptr || isReduction(node)
            || node.is("MatMul"));
}

std::optional<Tensor> evaluateMath(const Node& node, const Inputs& inputs, std::size_t maxElements)
{
    const std::optional<Tensor> result =
        isQuantizable(inputs[0]->dtype()) ? evaluateWide(node, inputs, maxElements) : std::nullopt;
    return result ? std::optional(convert(*result, inputs[0]->dtype())) : std::nullopt;
}

} // namespace quantscope
