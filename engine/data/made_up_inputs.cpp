#include "engine/data/made_up_inputs.h"

#include "engine/base/text.h"
#include "engine/data/input_roles.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <array>
#include <random>

namespace quantscope {
namespace {

/// The lengths for the axes that a model leaves open.
struct Guess {
    std::int64_t tokens;
    std::int64_t side;     ///< Of a picture.
    std::int64_t waveform; ///< Samples of sound.
    std::int64_t indices;  ///< How many different values an integer input has.
};

constexpr std::array guesses{Guess{128, 224, 16000, 100}, Guess{64, 256, 512, 2},
                             Guess{16, 64, 256, 2}, Guess{1, 32, 1, 1}};

constexpr double mostMadeUpElements = 1 << 26;

/// While decoding, a mask also covers the tokens in the cache.
std::int64_t tokensOf(const ValueInfo& input, bool isLastAxis, const Guess& guess, bool isDecoding)
{
    if (!isDecoding || mentions(input.name, {"encoder"}))
        return guess.tokens;
    return roleOf(input) == InputRole::Mask && isLastAxis ? guess.tokens + 1 : 1;
}

std::int64_t openLengthOf(const ValueInfo& input, const Shape& shape, std::size_t axis,
                          const Guess& guess, bool isDecoding)
{
    if (axis == 0 && shape.size() > 1)
        return 1;
    if (roleOf(input) == InputRole::Cache) {
        const std::int64_t earlier = isDecoding ? guess.tokens : 0;
        return axis + 2 == shape.size() ? earlier : 1;
    }
    if (!isFloating(input.dtype) || roleOf(input) == InputRole::Mask)
        return shape.size() == 1 && mentions(input.name, {"len"})
            ? 1
            : tokensOf(input, axis + 1 == shape.size(), guess, isDecoding);
    if (mentions(input.name, {"state"}) && !mentions(input.name, {"hidden_states"}))
        return 1;
    if (shape.size() >= 4)
        return axis == 1 && shape.back() != 3 ? 3 : guess.side / (shape.size() > 4 ? 4 : 1);
    const bool isSound = axis + 1 == shape.size() && (shape.size() < 3 || shape[1] == 1);
    return isSound ? guess.waveform : guess.tokens;
}

Tensor madeUpValues(const ValueInfo& input, const Shape& shape, const Guess& guess, bool isDecoding)
{
    std::vector<float> values(elementCount(shape));
    if (input.dtype == DType::Bool || roleOf(input) == InputRole::Mask) {
        std::ranges::fill(values, roleOf(input) != InputRole::CacheSwitch || isDecoding ? 1 : 0);
    } else if (isFloating(input.dtype)) {
        std::minstd_rand generator; // NOLINT(bugprone-random-generator-seed): the same every time.
        std::ranges::generate(values,
                              [&] { return static_cast<float>(generator() % 1000) / 1000; });
    } else if (values.size() == 1 && bitWidth(input.dtype) >= 16
               && (input.name == "sr" || mentions(input.name, {"rate"}))) {
        values.front() = 16000;
    } else if (mentions(input.name, {"len"}) && bitWidth(input.dtype) >= 16) {
        std::ranges::fill(values, guess.tokens);
    } else if (roleOf(input) != InputRole::TokenTypes) {
        const bool isPosition = roleOf(input) == InputRole::Positions;
        for (std::int64_t i = 0; i < std::ssize(values); ++i)
            values[i] = static_cast<float>(isPosition ? i + (isDecoding ? guess.tokens : 0)
                                                      : (i + 1) % guess.indices);
    }
    return convert(Tensor::from(shape, values), input.dtype);
}

std::optional<std::vector<NamedTensor>> inputsBy(const Guess& guess,
                                                 const std::vector<ValueInfo>& inputs,
                                                 bool isDecoding)
{
    std::vector<NamedTensor> made;
    double elements = 0;
    for (const ValueInfo& input : inputs) {
        if (!input.shape || !isConvertible(input.dtype))
            return std::nullopt;
        Shape shape = *input.shape;
        double count = 1;
        for (std::size_t axis = 0; axis < shape.size(); ++axis) {
            if (shape[axis] < 0)
                shape[axis] = openLengthOf(input, shape, axis, guess, isDecoding);
            count *= static_cast<double>(shape[axis]);
        }
        elements += count;
        if (elements > mostMadeUpElements)
            return std::nullopt;
        made.push_back({input.name, madeUpValues(input, shape, guess, isDecoding)});
    }
    return made;
}

} // namespace

MadeUpInputs::MadeUpInputs(std::vector<ValueInfo> inputs, Phase phase)
    : m_inputs(std::move(inputs))
    , m_isDecoding(phase == Phase::NextToken && hasCache(m_inputs))
{
}

std::optional<std::vector<NamedTensor>> MadeUpInputs::next()
{
    while (m_guess < guesses.size()) {
        if (std::optional<std::vector<NamedTensor>> made =
                inputsBy(guesses.at(m_guess++), m_inputs, m_isDecoding))
            return made;
    }
    return std::nullopt;
}

std::string describeShapes(const std::vector<NamedTensor>& inputs)
{
    std::vector<std::string> parts;
    parts.reserve(inputs.size());
    for (const auto& [name, tensor] : inputs)
        parts.push_back(concat(printable(name), ' ', toString(tensor.shape())));
    return parts.empty() ? "none" : listOf(parts, 4);
}

} // namespace quantscope
