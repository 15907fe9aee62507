#include "engine/metrics/token_mask.h"

#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <utility>

namespace quantscope {
namespace {

struct TextMarks {
    Shape shape; ///< The rows and their positions.
    std::vector<bool> isText;
    bool isSure = true;
};

TextMarks marksOfMask(const NamedTensor& mask, bool hasTokens)
{
    const std::vector<double> values = toVector<double>(mask.tensor);
    // An additive mask is 0 at text, and so is PyTorch's key_padding_mask. Other masks of padding
    // go either way, but a text starts at the first position.
    const bool isAdditive = isFloating(mask.tensor.dtype()) && std::ranges::max(values) <= 0;
    const bool isZeroAtText = isAdditive || mentions(mask.name, {"key_padding"})
        || (mentions(mask.name, {"pad"}) && values.front() == 0);
    // Another model's mask may mark just what it is to fill in.
    TextMarks marks{.shape = mask.tensor.shape(),
                    .isSure = hasTokens || mentions(mask.name, {"attention", "attn", "pad"})};
    for (const double value : values)
        marks.isText.push_back((value == 0) == isZeroAtText);
    return marks;
}

TextMarks marksOfLengths(const std::vector<std::int64_t>& lengths, std::int64_t width)
{
    TextMarks marks{.shape = {std::ssize(lengths), width}};
    for (const std::int64_t length : lengths) {
        for (std::int64_t i = 0; i < width; ++i)
            marks.isText.push_back(i < length);
    }
    return marks;
}

bool holdsLengths(const NamedTensor& input)
{
    const DType type = input.tensor.dtype();
    return (type == DType::Int64 || type == DType::Int32) && input.tensor.rank() == 1
        && input.tensor.size() > 0 && mentions(input.name, {"len"})
        && !mentions(input.name, {"max", "min", "past", "cache", "out", "target"});
}

/// Of several axes that the lengths fit, the longest leaves out the most, so no padding is judged.
std::optional<TextMarks> marksOfLengthsIn(const Feed& feed, std::int64_t likelyLength)
{
    const auto given = std::ranges::find_if(feed.inputs, holdsLengths);
    const auto padded = std::ranges::find_if(
        feed.inputs, [](const NamedTensor& input) { return input.tensor.rank() > 1; });
    if (given == feed.inputs.end() || padded == feed.inputs.end())
        return std::nullopt;
    const std::vector<std::int64_t> lengths = toVector<std::int64_t>(given->tensor);
    const auto [shortest, longest] = std::ranges::minmax(lengths);
    const std::span axes = std::span(padded->tensor.shape()).subspan(1);
    const std::int64_t width = likelyLength >= longest && std::ranges::count(axes, likelyLength) > 0
        ? likelyLength
        : std::ranges::max(axes);
    if (shortest < 1 || longest > width || padded->tensor.shape()[0] != std::ssize(lengths))
        return std::nullopt;
    return marksOfLengths(lengths, width);
}

TextMarks marksOfTokens(const Tensor& tokens)
{
    constexpr std::int64_t fewestZeros = 3; // A text may well end with fewer of the token 0.
    const std::vector<std::int64_t> ids = toVector<std::int64_t>(tokens);
    const std::int64_t width = tokens.shape()[1];
    std::vector<std::int64_t> lengths;
    for (auto row = ids.begin(); row != ids.end(); row += width) {
        std::int64_t length = width;
        while (length > 0 && row[length - 1] == 0)
            --length;
        lengths.push_back(length > 0 && width - length >= fewestZeros ? length : width);
    }
    return marksOfLengths(lengths, width);
}

std::optional<TextMarks> marksOf(const Feed& feed, std::int64_t likelyLength)
{
    const Tensor* tokens = findInput(feed.inputs, InputRole::Tokens);
    const auto mask = std::ranges::find_if(feed.inputs, [](const NamedTensor& input) {
        return roleOf({.name = input.name}) == InputRole::Mask && input.tensor.rank() == 2
            && input.tensor.size() > 0 && isConvertible(input.tensor.dtype());
    });
    if (mask != feed.inputs.end())
        return marksOfMask(*mask, tokens != nullptr);
    if (std::optional<TextMarks> marks = marksOfLengthsIn(feed, likelyLength))
        return marks;
    return tokens != nullptr ? std::optional(marksOfTokens(*tokens)) : std::nullopt;
}

} // namespace

std::vector<bool> textPositions(const Feed& feed, std::size_t rows, std::size_t length)
{
    std::vector<bool> isText(rows * length, true);
    const std::optional<TextMarks> marks = marksOf(feed, static_cast<std::int64_t>(length));
    if (!marks || std::cmp_less(marks->shape[0], rows) || std::cmp_less(marks->shape[1], length))
        return isText;
    const auto width = static_cast<std::size_t>(marks->shape[1]);
    const bool readsTokens = findInput(feed.inputs, InputRole::Tokens) != nullptr
        || findInput(feed.inputs, InputRole::Cache) != nullptr;
    for (std::size_t i = 0; i < isText.size(); ++i) {
        const std::size_t place = i % length;
        isText[i] =
            marks->isText[(i / length * width)
                          + (readsTokens ? width - length + place : place * width / length)];
    }
    return isText;
}

std::optional<Shape> paddedShapeOf(const Feed& feed, std::int64_t likelyLength)
{
    const std::optional<TextMarks> marks = marksOf(feed, likelyLength);
    return marks && marks->isSure ? std::optional(marks->shape) : std::nullopt;
}

} // namespace quantscope
