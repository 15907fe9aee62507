// The gradients of element-wise operators.

#include "engine/model/gradients/rules.h"

#include "engine/base/error.h"

#include <algorithm>

namespace quantscope::gradient {
namespace {

Tensor finiteOrZero(const Tensor& tensor)
{
    return combined(tensor, tensor,
                    [](float value, float /*same*/) { return std::isfinite(value) ? value : 0; });
}

Tensor ofTerm(const BackwardStep& step, std::size_t input)
{
    Tensor total = step.sumTo(step.g(), step.x(input).shape());
    if (!step.node.is("Mean"))
        return total;
    return step.op("Div", {total, filled({}, static_cast<float>(step.inputs.size()))});
}

Tensor ofDifference(const BackwardStep& step, std::size_t input)
{
    const Tensor total = step.sumTo(step.g(), step.x(input).shape());
    return input == 0 ? total : step.op("Neg", {total});
}

Tensor ofFactor(const BackwardStep& step, std::size_t input)
{
    // A mask of minus infinity may be a factor where the gradient is 0.
    return finiteOrZero(
        step.sumTo(step.op("Mul", {step.g(), step.x(1 - input)}), step.x(input).shape()));
}

Tensor ofQuotient(const BackwardStep& step, std::size_t input)
{
    Tensor wide = step.op("Div", {step.g(), step.x(1)});
    if (input == 1)
        wide = combined(wide, step.y(), [](float share, float result) { return -share * result; });
    return step.sumTo(finiteOrZero(wide), step.x(input).shape());
}

Tensor ofPower(const BackwardStep& step, std::size_t input)
{
    const Tensor exponent = step.op("Cast", {step.x(1)}, {{"to", std::int64_t{1}}});
    const Tensor slopes = input == 1
        ? step.op("Mul", {step.y(), step.op("Log", {step.x()})})
        : step.op("Mul", {exponent, step.op("Div", {step.y(), step.x()})});
    return step.sumTo(finiteOrZero(step.op("Mul", {step.g(), slopes})), step.x(input).shape());
}

Tensor ofExtreme(const BackwardStep& step, std::size_t input)
{
    const Tensor isChosen = step.op("Equal", {step.x(input), step.y()});
    return step.sumTo(step.op("Where", {isChosen, step.g(), filled({}, 0)}), step.x(input).shape());
}

} // namespace

std::vector<Tensor> differenced(const BackwardStep& step)
{
    // Float32 then leaves a slope about four digits, and few values lie this near to a kink.
    constexpr float relativeStep = 1.0F / 512;
    const Tensor& x = step.x();
    double magnitude = 0;
    for (const float value : x.values<float>())
        magnitude += std::min(std::abs(value), 1.0F);
    const float typical = magnitude > 0 ? static_cast<float>(magnitude / x.size()) : 1;
    const auto shifted = [&](float sign) {
        return combined(x, x, [=](float value, float /*same*/) {
            return value + (sign * relativeStep * (std::abs(value) + typical));
        });
    };
    const Tensor above = shifted(1);
    const Tensor below = shifted(-1);
    const Tensor rise =
        combined(step.again(0, above).front(), step.again(0, below).front(), std::minus());
    const Tensor slopes = combined(rise, combined(above, below, std::minus()), std::divides());
    return onlyFirst(step, finiteOrZero(combined(step.g(), slopes, std::multiplies())));
}

std::vector<Tensor> sum(const BackwardStep& step)
{
    return eachInput<ofTerm>(step);
}

std::vector<Tensor> difference(const BackwardStep& step)
{
    return eachInput<ofDifference>(step);
}

std::vector<Tensor> product(const BackwardStep& step)
{
    return eachInput<ofFactor>(step);
}

std::vector<Tensor> quotient(const BackwardStep& step)
{
    return eachInput<ofQuotient>(step);
}

std::vector<Tensor> power(const BackwardStep& step)
{
    return eachInput<ofPower>(step);
}

std::vector<Tensor> extreme(const BackwardStep& step)
{
    return eachInput<ofExtreme>(step);
}

std::vector<Tensor> cumulativeSum(const BackwardStep& step)
{
    return onlyFirst(step,
                     step.op("CumSum", {step.g(), step.x(1)},
                             {{"exclusive", step.number("exclusive")},
                              {"reverse", 1 - step.number("reverse")}}));
}

} // namespace quantscope::gradient
