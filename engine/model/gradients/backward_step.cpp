#include "engine/model/gradients/backward_step.h"

#include "engine/base/error.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <numeric>

namespace quantscope {

const Tensor& BackwardStep::g() const
{
    if (std::any_of(gradients.begin() + 1, gradients.end(), isGiven))
        throw badInput("only its first output has a gradient");
    return gradients.front();
}

Tensor BackwardStep::op(const std::string& name, const std::vector<Tensor>& operands,
                        std::vector<Attribute> attributes) const
{
    return calculator
        .run(looseNode(name, operands.size(), 1, std::move(attributes)), Calculator::ownOpset,
             operands)
        .front();
}

std::vector<Tensor> BackwardStep::again(std::size_t input, Tensor value) const
{
    std::vector<Tensor> changed = inputs;
    changed.at(input) = std::move(value);
    return calculator.run(node, opset, changed);
}

Tensor BackwardStep::sumTo(const Tensor& wide, const Shape& shape) const
{
    if (wide.size() == elementCount(shape))
        return wide.reshaped(shape);
    Shape axes;
    const std::int64_t added = std::ssize(wide.shape()) - std::ssize(shape);
    for (std::int64_t axis = 0; axis < std::ssize(wide.shape()); ++axis) {
        if (axis < added || shape[axis - added] != wide.shape()[axis])
            axes.push_back(axis);
    }
    return op("ReduceSum", {wide, listTensor(axes)}).reshaped(shape);
}

Tensor BackwardStep::swapped(const Tensor& matrices) const
{
    Shape order(matrices.rank());
    std::iota(order.begin(), order.end(), 0);
    std::swap(order.at(order.size() - 2), order.back());
    return op("Transpose", {matrices}, {{"perm", order}});
}

std::vector<Tensor> gradientsAtInputs(const BackwardStep& step)
{
    if (std::ranges::count(step.wanted, true) == 0)
        return std::vector<Tensor>(step.inputs.size());
    const GradientRule rule = operatorOf(step.node).gradient;
    if (rule == nullptr)
        throw badInput("it has no gradient");
    return rule(step);
}

Node looseNode(std::string op, std::size_t inputs, std::size_t outputs,
               std::vector<Attribute> attributes)
{
    return {std::move(op), std::vector<std::string>(inputs, "in"),
            std::vector<std::string>(outputs, "out"), std::move(attributes)};
}

Tensor filled(Shape shape, float value)
{
    Tensor result = Tensor::allocate(DType::Float32, std::move(shape));
    std::ranges::fill(result.writable<float>(), value);
    return result;
}

Tensor listTensor(const Shape& values)
{
    return Tensor::from({std::ssize(values)}, values);
}

bool isAlmostEqual(const Tensor& other, const Tensor& actual)
{
    constexpr double mostNoise = 1e-3; // Far above float16's rounding, and far below a mistake.
    if (other.size() != actual.size() || !isQuantizable(other.dtype())
        || !isQuantizable(actual.dtype()))
        return false;
    double signal = 0;
    double noise = 0;
    for (std::size_t i = 0; i < actual.size(); ++i) {
        const double value = floatAt(actual, i);
        signal += value * value;
        noise += (value - floatAt(other, i)) * (value - floatAt(other, i));
    }
    return noise <= mostNoise * signal;
}

std::vector<Tensor> onlyFirst(const BackwardStep& step, Tensor gradient)
{
    if (std::count(step.wanted.begin() + 1, step.wanted.end(), true) > 0)
        throw badInput("only its first input has a gradient");
    std::vector<Tensor> gradients(step.inputs.size());
    gradients.front() = std::move(gradient);
    return gradients;
}

} // namespace quantscope
