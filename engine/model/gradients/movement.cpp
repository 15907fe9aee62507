// The gradients of operators that move, select or resample elements.

#include "engine/model/gradients/rules.h"

#include "engine/base/error.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace quantscope::gradient {
namespace {

/// Runs the node on the elements' own numbers, from 1 on, which shows where each has gone.
Tensor ofMoved(const BackwardStep& step, std::size_t input)
{
    constexpr std::size_t exactIntegers = std::size_t{1} << 24U; // In float32.
    if (step.node.attributeOr<std::string>("reduction", "none") != "none")
        throw badInput("it has no gradient where it combines values");
    Node node = step.node;
    std::erase_if(node.attributes, [](const Attribute& each) { return each.name == "value"; });
    std::vector<Tensor> numbered = step.inputs;
    const bool hasScales = node.isAnyOf({"Resize", "Upsample"});
    for (Tensor& each : numbered) {
        if (each.dtype() == DType::Float32 && !hasScales)
            each = filled(each.shape(), 0);
    }
    Tensor result = filled(step.x(input).shape(), 0);
    for (std::size_t first = 0; first < result.size(); first += exactIntegers) {
        const std::size_t count = std::min(exactIntegers, result.size() - first);
        numbered[input] = filled(result.shape(), 0);
        const std::span<float> numbers = numbered[input].writable<float>().subspan(first, count);
        std::iota(numbers.begin(), numbers.end(), 1.0F);
        const std::vector<Tensor> places = step.calculator.run(node, step.opset, numbered);
        const std::span<float> totals = result.writable<float>().subspan(first, count);
        for (std::size_t output = 0; output < places.size(); ++output) {
            const std::span<const float> from = places[output].values<float>();
            const std::span<const float> arriving = step.gradients[output].values<float>();
            for (std::size_t i = 0; i < arriving.size(); ++i) {
                if (from[i] >= 1)
                    totals[static_cast<std::size_t>(from[i]) - 1] += arriving[i];
            }
        }
    }
    return result;
}

Tensor identityMatrix(std::int64_t size)
{
    Tensor matrix = filled({size, size}, 0);
    for (std::int64_t i = 0; i < size; ++i)
        matrix.writable<float>()[i * (size + 1)] = 1;
    return matrix;
}

/// For an operator that is linear along one axis: `matrix` is what it makes of an identity matrix,
/// with a row for each place of its input.
Tensor backAlong(const BackwardStep& step, const Tensor& gradient, std::size_t axis,
                 const Tensor& matrix)
{
    Shape shape = gradient.shape();
    const std::int64_t length = shape[axis];
    const auto inner =
        static_cast<std::int64_t>(elementCount({shape.begin() + axis + 1, shape.end()}));
    const std::int64_t outer = std::ssize(gradient.values<float>()) / (length * inner);
    shape[axis] = step.x().shape()[axis];
    const Tensor rows = matrix.reshaped({shape[axis], length});
    if (inner == 1)
        return step
            .op("Gemm", {gradient.reshaped({outer, length}), rows}, {{"transB", std::int64_t{1}}})
            .reshaped(shape);
    return step.op("MatMul", {rows, gradient.reshaped({outer, length, inner})}).reshaped(shape);
}

/// The scales of a Resize for each axis; empty if it is given sizes.
std::vector<float> scalesOf(const BackwardStep& step)
{
    const std::size_t input = step.opset < 11 ? 1 : 2;
    std::vector<float> given = step.has(input)
        ? toVector<float>(step.x(input))
        : step.node.attributeOr<std::vector<float>>("scales", {});
    const auto* axes = step.node.attribute<Shape>("axes");
    if (axes == nullptr || given.empty())
        return given;
    std::vector<float> scales(step.x().rank(), 1);
    for (std::size_t i = 0; i < axes->size(); ++i)
        scales[resolveAxis((*axes)[i], scales.size())] = given.at(i);
    return scales;
}

} // namespace

std::vector<Tensor> reshaped(const BackwardStep& step)
{
    return {step.g().reshaped(step.x().shape())};
}

std::vector<Tensor> moved(const BackwardStep& step)
{
    return eachInput<ofMoved>(step);
}

std::vector<Tensor> transposed(const BackwardStep& step)
{
    const auto* order = step.node.attribute<Shape>("perm");
    if (order == nullptr)
        return {step.op("Transpose", {step.g()})};
    Shape inverse(order->size());
    for (std::int64_t i = 0; i < std::ssize(inverse); ++i)
        inverse[resolveAxis((*order)[i], inverse.size())] = i;
    return {step.op("Transpose", {step.g()}, {{"perm", inverse}})};
}

std::vector<Tensor> concatenated(const BackwardStep& step)
{
    const std::size_t axis = resolveAxis(step.number("axis"), step.y().rank());
    Shape lengths;
    for (const Tensor& part : step.inputs)
        lengths.push_back(part.size() == 0 ? 0 : part.shape()[axis]);
    return step.calculator.run(
        looseNode("Split", 2, lengths.size(), {{"axis", static_cast<std::int64_t>(axis)}}),
        Calculator::ownOpset, {step.g(), listTensor(lengths)});
}

std::vector<Tensor> splitUp(const BackwardStep& step)
{
    std::vector<Tensor> parts = step.gradients;
    for (std::size_t i = 0; i < parts.size(); ++i) {
        if (!isGiven(parts[i]))
            parts[i] = filled(step.outputs[i].shape(), 0);
    }
    return {parts.size() == 1 ? parts.front()
                              : step.op("Concat", parts, {{"axis", step.number("axis")}})};
}

std::vector<Tensor> topK(const BackwardStep& step)
{
    return onlyFirst(step,
                     step.op("ScatterElements",
                             {filled(step.x().shape(), 0), step.outputs.at(1), step.g()},
                             {{"axis", step.number("axis", -1)}}));
}

std::vector<Tensor> maxPool(const BackwardStep& step)
{
    Node node = looseNode("MaxPool", 1, 2, step.node.attributes);
    node.setAttribute("storage_order", std::int64_t{0});
    const Tensor places = step.calculator.run(node, Calculator::ownOpset, step.inputs).back();
    Tensor result = filled(step.x().shape(), 0);
    const std::span<float> totals = result.writable<float>();
    const std::span<const float> arriving = step.g().values<float>();
    for (std::size_t i = 0; const std::int64_t place : places.values<std::int64_t>()) {
        if (place >= 0 && place < std::ssize(totals))
            totals[place] += arriving[i];
        ++i;
    }
    return {result};
}

std::vector<Tensor> averagePool(const BackwardStep& step)
{
    const std::size_t axes = step.x().rank() - 2;
    Tensor gradient = step.g();
    for (std::size_t axis = 0; axis < axes; ++axis) {
        Node node = step.node;
        for (Attribute& attribute : node.attributes) {
            if (auto* list = std::get_if<Shape>(&attribute.value))
                *list = attribute.name == "pads" ? Shape{list->at(axis), list->at(axes + axis)}
                                                 : Shape{list->at(axis)};
        }
        const std::int64_t length = step.x().shape()[2 + axis];
        const Tensor probe = identityMatrix(length).reshaped({1, length, length});
        gradient = backAlong(step, gradient, 2 + axis,
                             step.calculator.run(node, step.opset, {probe}).front());
    }
    return {gradient};
}

std::vector<Tensor> resized(const BackwardStep& step)
{
    if (step.node.attributeOr<std::string>("coordinate_transformation_mode", "")
        == "tf_crop_and_resize")
        throw badInput("it has no gradient where it crops");
    if (step.node.attributeOr<std::string>("mode", "nearest") == "nearest")
        return onlyFirst(step, ofMoved(step, 0));
    const std::vector<float> scales = scalesOf(step);
    Node node = looseNode("Resize", 4, 1, step.node.attributes);
    std::erase_if(node.attributes, [](const Attribute& each) {
        return each.name == "axes" || each.name == "scales"
            || each.name == "keep_aspect_ratio_policy";
    });
    if (step.opset < 11)
        node.setAttribute("coordinate_transformation_mode", std::string("asymmetric"));
    Tensor gradient = step.g();
    for (std::size_t axis = 0; axis < step.x().rank(); ++axis) {
        const std::int64_t from = step.x().shape()[axis];
        const std::int64_t to = step.y().shape()[axis];
        if (from == to)
            continue;
        std::vector<Tensor> inputs{identityMatrix(from), {}, {}, {}};
        if (scales.empty())
            inputs[3] = listTensor({from, to});
        else
            inputs[2] = Tensor::from<float>({2}, {1, scales[axis]});
        gradient = backAlong(
            step, gradient, axis,
            step.calculator.run(node, std::max(step.opset, Calculator::ownOpset), inputs).front());
    }
    return onlyFirst(step, gradient);
}

std::vector<Tensor> gridSample(const BackwardStep& step)
{
    const auto mode = step.node.attributeOr<std::string>("mode", "linear");
    if (step.x().rank() != 4 || !mode.ends_with("linear")
        || step.node.attributeOr<std::string>("padding_mode", "zeros") != "zeros")
        throw badInput("only its bilinear form with zeros around the edge has a gradient");
    const Shape& shape = step.x().shape();
    const std::int64_t area = shape[2] * shape[3];
    const std::int64_t points = step.y().shape()[2] * step.y().shape()[3];
    const float inset = step.number("align_corners") != 0 ? 1 : 0;
    const std::array spans{(static_cast<float>(shape[3]) - inset) / 2,
                           (static_cast<float>(shape[2]) - inset) / 2};
    std::vector gradients{filled(shape, 0), filled(step.x(1).shape(), 0)};
    const std::span<const float> values = step.x().values<float>();
    const std::span<const float> grid = step.x(1).values<float>();
    const std::span<const float> arriving = step.g().values<float>();
    const std::span<float> ofValues = gradients[0].writable<float>();
    const std::span<float> ofGrid = gradients[1].writable<float>();
    for (std::int64_t point = 0; point < shape[0] * points; ++point) {
        const float across = ((grid[2 * point] + 1) * spans[0]) - ((1 - inset) / 2);
        const float down = ((grid[(2 * point) + 1] + 1) * spans[1]) - ((1 - inset) / 2);
        for (const auto& [right, below] : {std::pair(0.0F, 0.0F), {1, 0}, {0, 1}, {1, 1}}) {
            const float column = std::floor(across) + right;
            const float row = std::floor(down) + below;
            const bool isInside = column >= 0 && column < static_cast<float>(shape[3]) && row >= 0
                && row < static_cast<float>(shape[2]);
            const float wide = 1 - std::abs(across - column);
            const float high = 1 - std::abs(down - row);
            for (std::int64_t channel = 0; isInside && channel < shape[1]; ++channel) {
                const std::int64_t plane = (point / points * shape[1]) + channel;
                const std::int64_t corner =
                    (plane * area) + (std::llround(row) * shape[3]) + std::llround(column);
                const float gradient = arriving[(plane * points) + (point % points)];
                ofValues[corner] += gradient * wide * high;
                ofGrid[2 * point] +=
                    gradient * values[corner] * high * ((2 * right) - 1) * spans[0];
                ofGrid[(2 * point) + 1] +=
                    gradient * values[corner] * wide * ((2 * below) - 1) * spans[1];
            }
        }
    }
    return gradients;
}

} // namespace quantscope::gradient
