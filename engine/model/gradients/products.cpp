// The gradients of matrix products and convolutions.

#include "engine/model/gradients/rules.h"

#include "engine/base/error.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace quantscope::gradient {
namespace {

Tensor asRows(const Tensor& tensor)
{
    const std::int64_t width = tensor.shape().back();
    return tensor.reshaped({static_cast<std::int64_t>(tensor.size()) / width, width});
}

Tensor multiplied(const BackwardStep& step, const Tensor& left, bool turnsLeft, const Tensor& right,
                  bool turnsRight)
{
    return step.op("Gemm", {left, right},
                   {{"transA", static_cast<std::int64_t>(turnsLeft)},
                    {"transB", static_cast<std::int64_t>(turnsRight)},
                    {"alpha", step.node.attributeOr("alpha", 1.0F)}});
}

Tensor ofMatMul(const BackwardStep& step, std::size_t input)
{
    Tensor left = step.x(0);
    Tensor right = step.x(1);
    Shape result = step.y().shape();
    if (right.rank() == 1) {
        right = right.reshaped({right.shape().front(), 1});
        result.push_back(1);
    }
    if (left.rank() == 1) {
        left = left.reshaped({1, left.shape().front()});
        result.insert(result.end() - 1, 1);
    }
    const Tensor arriving = step.g().reshaped(result);
    Tensor leaving;
    if (right.rank() == 2 && input == 0)
        leaving = multiplied(step, asRows(arriving), false, right, true);
    else if (right.rank() == 2)
        leaving = multiplied(step, asRows(left), true, asRows(arriving), false);
    else if (input == 0)
        leaving = step.sumTo(step.op("MatMul", {arriving, step.swapped(right)}), left.shape());
    else
        leaving = step.sumTo(step.op("MatMul", {step.swapped(left), arriving}), right.shape());
    return leaving.reshaped(step.x(input).shape());
}

/// FusedMatMul, which may swap the last axes of its operands and scale its result.
Ids fusedMatMul(Tape& tape, const Node& node, const Ids& inputs)
{
    const auto operand = [&](std::size_t input, const char* flag) {
        Shape order(tape[inputs[input]].rank());
        if (node.attributeOr<std::int64_t>(flag, 0) == 0 || order.size() < 2)
            return inputs[input];
        std::iota(order.begin(), order.end(), 0);
        std::swap(order[order.size() - 2], order.back());
        return tape.op("Transpose", {inputs[input]}, {{"perm", order}});
    };
    return {tape.op("Mul",
                    {tape.op("MatMul", {operand(0, "transA"), operand(1, "transB")}),
                     tape.add(filled({}, node.attributeOr("alpha", 1.0F)))})};
}

Tensor ofGemm(const BackwardStep& step, std::size_t input)
{
    const bool turnsLeft = step.number("transA") != 0;
    const bool turnsRight = step.number("transB") != 0;
    const Tensor& g = step.g();
    if (input == 0)
        return turnsLeft ? multiplied(step, step.x(1), turnsRight, g, true)
                         : multiplied(step, g, false, step.x(1), !turnsRight);
    if (input == 1)
        return turnsRight ? multiplied(step, g, true, step.x(0), turnsLeft)
                          : multiplied(step, step.x(0), !turnsLeft, g, false);
    return step.op(
        "Mul",
        {step.sumTo(g, step.x(input).shape()), filled({}, step.node.attributeOr("beta", 1.0F))});
}

/// The result's gradient takes the place of the operand, and the operand that of the result.
Tensor ofEinsum(const BackwardStep& step, std::size_t input)
{
    auto equation = step.node.attributeOr<std::string>("equation", "");
    std::erase(equation, ' ');
    const std::size_t arrow = equation.find("->");
    if (arrow == std::string::npos)
        throw badInput("it has no gradient unless its equation names the result");
    std::vector<std::string_view> terms = split(std::string_view(equation).substr(0, arrow), ',');
    const std::string_view own =
        std::exchange(terms.at(input), std::string_view(equation).substr(arrow + 2));
    std::string turned;
    for (const std::string_view term : terms)
        turned += concat(turned.empty() ? "" : ",", term);
    std::vector<Tensor> operands = step.inputs;
    operands[input] = step.g();
    return step.sumTo(step.op("Einsum", operands, {{"equation", concat(turned, "->", own)}}),
                      step.x(input).shape());
}

/// How a convolution reads its wide side to make its narrow side. A ConvTranspose goes the other
/// way.
class Window {
public:
    explicit Window(const BackwardStep& step)
        : m_step(step)
        , m_isTransposed(step.node.is("ConvTranspose"))
        , m_axes(step.x().rank() - 2)
        , m_groups(step.number("group", 1))
        , m_strides(step.node.attributeOr("strides", Shape(m_axes, 1)))
        , m_dilations(step.node.attributeOr("dilations", Shape(m_axes, 1)))
        , m_pads(step.node.attributeOr("pads", Shape(2 * m_axes)))
        , m_unread(m_axes)
    {
        const Shape& wide = (m_isTransposed ? step.y() : step.x()).shape();
        const Shape& narrow = (m_isTransposed ? step.x() : step.y()).shape();
        const auto rule = step.node.attributeOr<std::string>("auto_pad", "NOTSET");
        const Shape added = step.node.attributeOr("output_padding", Shape(m_axes));
        for (std::size_t i = 0; i < m_axes; ++i) {
            const std::int64_t excess = ((narrow[2 + i] - 1) * m_strides[i])
                + ((step.x(1).shape()[2 + i] - 1) * m_dilations[i]) + 1 - wide[2 + i];
            const std::int64_t total = std::max<std::int64_t>(excess + added[i], 0);
            if (rule.starts_with("SAME") || step.node.attribute<Shape>("output_shape") != nullptr)
                m_pads[i] = rule == "SAME_UPPER" ? total / 2 : total - (total / 2);
            m_pads[m_axes + i] = std::max<std::int64_t>(excess - m_pads[i], 0);
            m_unread[i] = std::max<std::int64_t>(m_pads[i] - excess, 0);
        }
    }

    [[nodiscard]] Tensor ofInput() const
    {
        std::vector<Attribute> attributes{{"group", m_groups},
                                          {"strides", m_strides},
                                          {"dilations", m_dilations},
                                          {"pads", m_pads}};
        if (!m_isTransposed)
            attributes.push_back({"output_padding", m_unread});
        return m_step.op(m_isTransposed ? "Conv" : "ConvTranspose", {m_step.g(), m_step.x(1)},
                         std::move(attributes));
    }

    /// The wide side is convolved with the narrow one, with strides and dilations exchanged, and
    /// with the batch in the place of the channels.
    [[nodiscard]] Tensor ofWeight() const
    {
        const Tensor& wide = m_isTransposed ? m_step.g() : m_step.x();
        const Tensor& narrow = m_isTransposed ? m_step.x() : m_step.g();
        const Shape& weight = m_step.x(1).shape();
        const std::int64_t batch = wide.shape().front();
        if (batch == 1 && m_groups == 1
            && m_step.x(1).size() == elementCount({weight[0], weight[1]})
            && wide.size() * weight[0] == narrow.size() * weight[1]
            && m_strides == Shape(m_axes, 1)) {
            const auto places = static_cast<std::int64_t>(wide.size()) / weight[1];
            return multiplied(m_step, narrow.reshaped({weight[0], places}), false,
                              wide.reshaped({weight[1], places}), true)
                .reshaped(weight);
        }
        const Tensor result =
            m_step.op("Conv", {channelsFirst(wide, m_groups), channelsFirst(narrow, 1)},
                      {{"group", m_groups},
                       {"strides", m_dilations},
                       {"dilations", m_strides},
                       {"pads", m_pads}});
        return m_step.op(
            "Slice",
            {channelsFirst(result, 1), listTensor(Shape(weight.size())), listTensor(weight)});
    }

private:
    /// From [batch, groups x channels, ...] to [channels, groups x batch, ...].
    [[nodiscard]] Tensor channelsFirst(const Tensor& tensor, std::int64_t groups) const
    {
        Shape shape = tensor.shape();
        const std::int64_t batch = shape[0];
        const std::int64_t channels = shape[1] / groups;
        const auto places = static_cast<std::int64_t>(tensor.size()) / (batch * shape[1]);
        shape[0] = channels;
        shape[1] = groups * batch;
        return m_step
            .op("Transpose", {tensor.reshaped({batch, groups, channels, places})},
                {{"perm", Shape{2, 1, 0, 3}}})
            .reshaped(shape);
    }

    const BackwardStep& m_step;
    bool m_isTransposed;
    std::size_t m_axes;
    std::int64_t m_groups;
    Shape m_strides;
    Shape m_dilations;
    Shape m_pads;
    Shape m_unread; ///< At the end of each axis of the wide side.
};

Tensor ofConvolution(const BackwardStep& step, std::size_t input)
{
    if (input != biasInput)
        return input == 0 ? Window(step).ofInput() : Window(step).ofWeight();
    Shape shape(step.y().rank() - 1, 1);
    shape.front() = step.y().shape()[1];
    return step.sumTo(step.g(), shape).reshaped({shape.front()});
}

} // namespace

std::vector<Tensor> matMul(const BackwardStep& step)
{
    return step.node.is("MatMul") ? eachInput<ofMatMul>(step) : gradientsThrough(fusedMatMul, step);
}

std::vector<Tensor> gemm(const BackwardStep& step)
{
    return eachInput<ofGemm>(step);
}

std::vector<Tensor> einsum(const BackwardStep& step)
{
    return eachInput<ofEinsum>(step);
}

std::vector<Tensor> convolution(const BackwardStep& step)
{
    return eachInput<ofConvolution>(step);
}

} // namespace quantscope::gradient
