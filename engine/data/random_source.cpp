#include "engine/data/array_sources.h"
#include "engine/data/cache_sizes.h"
#include "engine/data/input_matching.h"
#include "engine/data/input_roles.h"
#include "engine/tensor/tensor_ops.h"

#include <cmath>
#include <numbers>
#include <random>

namespace quantscope {
namespace {

constexpr std::size_t usualSamples = 32;

/// For an open axis other than the first: what strided convolutions can still reduce.
constexpr std::int64_t openLength = 64;

Shape noiseShapeOf(const ValueInfo& input)
{
    if (!input.shape || !isConvertible(input.dtype))
        throw badInput("No noise can be made for the input ", inQuotes(input.name), ", which is ",
                       describeType(input), '.');
    Shape shape = *input.shape;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] == ValueInfo::anyLength)
            shape[axis] = axis == 0 ? 1 : openLength;
    }
    requireSmallEnoughToMake(shape, input);
    return shape;
}

/// Gaussian floats; 0 and 1 for other types, which are valid as indices and as masks.
Tensor noiseFor(const ValueInfo& input, std::mt19937& generator)
{
    const Shape shape = noiseShapeOf(input);
    // The standard's distributions differ between libraries; its generator does not.
    const auto uniform = [&] { return (static_cast<double>(generator()) + 0.5) * 0x1p-32; };
    std::vector<float> values(elementCount(shape));
    for (float& value : values) {
        const double first = uniform();
        value = static_cast<float>(isFloating(input.dtype) ? std::sqrt(-2 * std::log(first))
                                           * std::cos(2 * std::numbers::pi * uniform())
                                                           : std::round(first));
    }
    return convert(Tensor::from(shape, values), input.dtype);
}

/// Makes a decoder's growing caches empty, so that its noise is a prompt. Returns whether it has
/// any.
bool emptyCaches(std::vector<ValueInfo>& inputs)
{
    if (!isDecoder(inputs))
        return false;
    bool hasAny = false;
    for (ValueInfo& input : inputs) {
        Shape shape = input.shape.value_or(Shape());
        if (roleOf(input) != InputRole::Cache || mentions(input.name, {"encoder"})
            || shape[shape.size() - 2] >= 0)
            continue;
        shape[shape.size() - 2] = 0;
        input.shape = shape;
        hasAny = true;
    }
    return hasAny;
}

/// A prompt masks nothing, and takes a merged decoder's branch that has no cache.
Tensor promptNoiseFor(const ValueInfo& input, std::mt19937& generator)
{
    const InputRole role = roleOf(input);
    if (role != InputRole::Mask && role != InputRole::CacheSwitch)
        return noiseFor(input, generator);
    const Shape shape = noiseShapeOf(input);
    const std::vector<float> values(elementCount(shape), role == InputRole::Mask ? 1 : 0);
    return convert(Tensor::from(shape, values), input.dtype);
}

class RandomSource final : public SampleSource {
public:
    RandomSource(const DataSpec& spec, std::vector<ValueInfo> inputs)
        : m_inputs(std::move(inputs))
        , m_isPrompt(emptyCaches(m_inputs))
        , m_samples(spec.samples.value_or(usualSamples))
    {
        if (!spec.labels.empty())
            throw badInput("Random data has no classes, so it takes no labels.");
        std::size_t values = 0;
        for (const ValueInfo& input : m_inputs)
            values += elementCount(noiseShapeOf(input));
        if (values > mostValuesAtOnce)
            throw badInput("The model's ", m_inputs.size(), " inputs, from ",
                           inQuotes(m_inputs.front().name), " on, take ", values,
                           " values together, and the limit for random data is ", mostValuesAtOnce,
                           ". Give real data.");
    }

    [[nodiscard]] std::size_t sampleCount() const override { return m_samples; }
    [[nodiscard]] std::size_t feedCount() const override { return m_samples; }
    [[nodiscard]] bool hasLabels() const override { return false; }
    [[nodiscard]] bool isRandom() const override { return true; }
    [[nodiscard]] std::vector<Path> paths() const override { return {}; }

    [[nodiscard]] Reader read() const override
    {
        return [this, index = std::size_t{0}]() mutable { return feedAt(index++); };
    }

private:
    [[nodiscard]] Feed feedAt(std::size_t index) const
    {
        std::mt19937 generator(index);
        Feed feed;
        for (const ValueInfo& input : m_inputs)
            feed.inputs.push_back(
                {input.name,
                 m_isPrompt ? promptNoiseFor(input, generator) : noiseFor(input, generator)});
        return feed;
    }

    std::vector<ValueInfo> m_inputs;
    bool m_isPrompt;
    std::size_t m_samples;
};

} // namespace

std::shared_ptr<const SampleSource> openRandom(const DataSpec& spec,
                                               const std::vector<ValueInfo>& inputs)
{
    return std::make_shared<RandomSource>(spec, inputs);
}

} // namespace quantscope
