#include "engine/model/constant_ops.h"

#include "engine/base/error.h"
#include "engine/model/constant_math.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace quantscope {
namespace {

using Inputs = std::vector<const Tensor*>;
using Outputs = std::vector<Tensor>;

/// A list that older opsets give as an attribute, and newer ones as an input.
std::optional<Shape> listOperand(const Node& node, const Inputs& inputs, std::string_view attribute,
                                 std::size_t input)
{
    if (input < inputs.size() && inputs[input] != nullptr)
        return toVector<std::int64_t>(*inputs[input]);
    const auto* list = node.attribute<Shape>(attribute);
    return list != nullptr ? std::optional(*list) : std::nullopt;
}

std::size_t axisOf(const Node& node, const Tensor& tensor)
{
    return resolveAxis(node.attributeOr<std::int64_t>("axis", 0), tensor.rank());
}

Outputs transposed(const Node& node, const Inputs& inputs)
{
    const auto* order = node.attribute<Shape>("perm");
    return {order != nullptr ? transpose(*inputs[0], *order) : transpose(*inputs[0])};
}

Outputs cast(const Node& node, const Inputs& inputs)
{
    // Integers that become floats are weights that someone has quantized already.
    const auto type = static_cast<DType>(node.attributeOr<std::int64_t>("to", 0));
    if (isFloating(type) != isFloating(inputs[0]->dtype()))
        return {};
    return {convert(*inputs[0], type)};
}

Outputs reshaped(const Node& node, const Inputs& inputs)
{
    const Tensor& data = *inputs[0];
    Shape shape = listOperand(node, inputs, "shape", 1).value_or(Shape());
    for (std::size_t i = 0; i < std::min(shape.size(), data.rank()); ++i) {
        if (shape[i] == 0 && node.attributeOr<std::int64_t>("allowzero", 0) == 0)
            shape[i] = data.shape()[i];
    }
    if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
        *open = 1;
        *open =
            static_cast<std::int64_t>(data.size() / std::max<std::size_t>(elementCount(shape), 1));
    }
    return {data.reshaped(shape)};
}

Outputs flattened(const Node& node, const Inputs& inputs)
{
    const Shape& shape = inputs[0]->shape();
    const auto axis = node.attributeOr<std::int64_t>("axis", 1);
    const auto cut = shape.begin()
        + (axis == std::ssize(shape) ? axis
                                     : static_cast<std::int64_t>(resolveAxis(axis, shape.size())));
    return {inputs[0]->reshaped({static_cast<std::int64_t>(elementCount({shape.begin(), cut})),
                                 static_cast<std::int64_t>(elementCount({cut, shape.end()}))})};
}

Outputs squeezed(const Node& node, const Inputs& inputs)
{
    constexpr std::int64_t dropped = -1;
    Shape shape = inputs[0]->shape();
    const std::optional<Shape> axes = listOperand(node, inputs, "axes", 1);
    for (const std::int64_t axis : axes.value_or(Shape()))
        shape[resolveAxis(axis, shape.size())] = dropped;
    std::erase(shape, axes ? dropped : 1);
    return {inputs[0]->reshaped(shape)};
}

Outputs unsqueezed(const Node& node, const Inputs& inputs)
{
    Shape axes = listOperand(node, inputs, "axes", 1).value_or(Shape());
    Shape shape = inputs[0]->shape();
    for (std::int64_t& axis : axes)
        axis = static_cast<std::int64_t>(resolveAxis(axis, shape.size() + axes.size()));
    std::ranges::sort(axes);
    for (const std::int64_t axis : axes)
        shape.insert(shape.begin() + std::min(axis, std::ssize(shape)), 1);
    return {inputs[0]->reshaped(shape)};
}

/// The indices that Slice takes from an axis of `length`.
Shape sliceIndices(std::int64_t length, std::int64_t start, std::int64_t end, std::int64_t step)
{
    Shape indices;
    if (step == 0)
        throw badInput("a step is 0.");
    if (length == 0)
        return indices;
    const auto fromFront = [length](std::int64_t index) {
        return index < 0 ? index + length : index;
    };
    start = std::clamp<std::int64_t>(fromFront(start), 0, step > 0 ? length : length - 1);
    end =
        std::clamp<std::int64_t>(fromFront(end), step > 0 ? 0 : -1, step > 0 ? length : length - 1);
    step = std::clamp(step, -length, length);
    for (std::int64_t index = start; step > 0 ? index < end : index > end; index += step)
        indices.push_back(index);
    return indices;
}

Outputs sliced(const Node& node, const Inputs& inputs)
{
    const Shape starts = listOperand(node, inputs, "starts", 1).value_or(Shape());
    const Shape ends = listOperand(node, inputs, "ends", 2).value_or(Shape());
    Shape leading(starts.size());
    std::iota(leading.begin(), leading.end(), 0);
    const Shape axes = listOperand(node, inputs, "axes", 3).value_or(leading);
    const Shape steps = listOperand(node, inputs, "steps", 4).value_or(Shape(starts.size(), 1));
    if (ends.size() != starts.size() || axes.size() != starts.size()
        || steps.size() != starts.size())
        return {};
    Tensor result = *inputs[0];
    for (std::size_t i = 0; i < starts.size(); ++i) {
        const std::size_t axis = resolveAxis(axes[i], result.rank());
        result =
            take(result, axis, sliceIndices(result.shape()[axis], starts[i], ends[i], steps[i]));
    }
    return {result};
}

Outputs splitUp(const Node& node, const Inputs& inputs)
{
    const std::size_t axis = axisOf(node, *inputs[0]);
    const std::int64_t length = inputs[0]->shape()[axis];
    const std::int64_t parts = std::ssize(node.outputs);
    Outputs outputs;
    std::int64_t start = 0;
    for (const std::int64_t size : listOperand(node, inputs, "split", 1)
                                       .value_or(Shape(parts, (length + parts - 1) / parts))) {
        const std::int64_t end = start + std::clamp<std::int64_t>(size, 0, length - start);
        outputs.push_back(take(*inputs[0], axis, sliceIndices(length, start, end, 1)));
        start = end;
    }
    return outputs;
}

Outputs concatenated(const Node& node, const Inputs& inputs)
{
    std::vector<Tensor> parts;
    for (const Tensor* input : inputs) {
        if (input != nullptr)
            parts.push_back(*input);
    }
    return {concatenate(parts, axisOf(node, *inputs[0]))};
}

Outputs gathered(const Node& node, const Inputs& inputs)
{
    if (inputs.size() != 2 || inputs[1] == nullptr)
        return {};
    const Tensor& data = *inputs[0];
    const std::size_t axis = axisOf(node, data);
    Shape indices = toVector<std::int64_t>(*inputs[1]);
    if (std::cmp_greater(indices.size(), data.shape()[axis]))
        return {};
    for (std::int64_t& index : indices)
        index = static_cast<std::int64_t>(resolveAxis(index, data.shape()[axis]));
    Shape shape = data.shape();
    shape.insert(shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(axis)),
                 inputs[1]->shape().begin(), inputs[1]->shape().end());
    return {take(data, axis, indices).reshaped(shape)};
}

using Evaluator = Outputs (*)(const Node&, const Inputs&);

Evaluator evaluatorFor(const Node& node)
{
    static const std::map<std::string_view, Evaluator> evaluators{
        {"Identity",
         [](const Node& /*node*/, const Inputs& inputs) { return Outputs{*inputs[0]}; }},
        {"Transpose", transposed},
        {"Cast", cast},
        {"Reshape", reshaped},
        {"Flatten", flattened},
        {"Squeeze", squeezed},
        {"Unsqueeze", unsqueezed},
        {"Slice", sliced},
        {"Split", splitUp},
        {"Concat", concatenated},
        {"Gather", gathered}};
    const auto found = evaluators.find(node.op);
    return found != evaluators.end() && node.domain.empty() ? found->second : nullptr;
}

} // namespace

bool isFoldable(const Node& node)
{
    return evaluatorFor(node) != nullptr || isConstantMath(node);
}

std::optional<std::vector<Tensor>> evaluateConstant(const Node& node,
                                                    const std::vector<const Tensor*>& inputs,
                                                    std::size_t maxElements)
{
    if (!isFoldable(node) || node.outputs.empty() || inputs.empty() || inputs[0] == nullptr
        || !isConvertible(inputs[0]->dtype()))
        return std::nullopt;
    try {
        Outputs outputs;
        if (!isConstantMath(node))
            outputs = evaluatorFor(node)(node, inputs);
        else if (const std::optional<Tensor> result = evaluateMath(node, inputs, maxElements))
            outputs = {*result};
        return outputs.size() == node.outputs.size() ? std::optional(std::move(outputs))
                                                     : std::nullopt;
    } catch (const Error& error) {
        if (error.kind() != Error::Kind::BadInput)
            throw;
        return std::nullopt;
    }
}

} // namespace quantscope
