#include "engine/data/sound_input.h"

#include "engine/base/error.h"
#include "engine/base/parallel.h"
#include "engine/data/input_matching.h"
#include "engine/data/input_roles.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace quantscope {
namespace {

/// wav2vec2's convolutions span this many samples, and fail on fewer.
constexpr std::size_t shortestWaveform = 400;

bool isSoundMask(const ValueInfo& input)
{
    return roleOf(input) == InputRole::Mask;
}

void normalizeWaveform(std::span<float> sound)
{
    constexpr double leastVariance = 1e-7; // transformers adds this, so that silence stays finite.
    const double mean = std::accumulate(sound.begin(), sound.end(), 0.0) / sound.size();
    double squares = 0;
    for (const float value : sound)
        squares += (value - mean) * (value - mean);
    const double deviation = std::sqrt((squares / sound.size()) + leastVariance);
    for (float& value : sound)
        value = (value - mean) / deviation;
}

const ValueInfo& soundAmong(const std::vector<ValueInfo>& inputs)
{
    std::vector<std::string> names;
    for (const ValueInfo& input : inputs) {
        if (!isSoundMask(input))
            names.push_back(input.name);
    }
    if (names.size() != 1)
        throw badInput("Recordings can fill one input and its mask, and the model takes ",
                       names.empty() ? "only masks" : quotedList(names), ". Pass arrays instead.");
    return *std::ranges::find_if_not(inputs, isSoundMask);
}

} // namespace

SoundInput::SoundInput(const std::vector<ValueInfo>& inputs, SoundSettings settings)
    : m_settings(std::move(settings))
    , m_inputs(inputs)
{
    const ValueInfo& sound = soundAmong(inputs);
    const std::optional<MelSettings>& mel = m_settings.mel;
    Shape made{ValueInfo::anyLength, ValueInfo::anyLength};
    if (mel)
        made.insert(made.begin() + 1, static_cast<std::int64_t>(mel->bins));
    const Shape shape = sound.shape.value_or(made);
    const std::size_t hop = mel ? mel->hop : 1;
    const bool fits = isFloating(sound.dtype) && shape.size() == made.size()
        && (!mel || shape[1] < 0 || shape[1] == made[1]);
    if (fits && shape.back() > 0)
        m_settings.window = shape.back() * hop;
    if (!fits || (mel && m_settings.window < std::max(mel->frameLength, hop)))
        throw badInput(
            "The model's input ", inQuotes(sound.name), " takes ", describeType(sound), ", and ",
            shown(m_settings.path), " makes ",
            mel ? concat("[batch, ", mel->bins, " mel bins, frames]") : "[batch, samples]", '.');
    m_batch = std::max<std::int64_t>(shape.front(), 1);
    m_isPadded = mel || shape.back() > 0;
    made.front() = static_cast<std::int64_t>(m_batch);
    made.back() = shape.back() > 0 ? shape.back() : m_settings.window / hop;
    requireSmallEnoughToMake(made, sound);
    m_settings.masksPadding |= inputs.size() > 1;
    if (mel)
        m_logMel.emplace(*mel, m_settings.rate);
}

std::size_t SoundInput::windowFor(std::size_t length) const
{
    // A model that takes any length gets equal parts, so that the last is not a mere scrap.
    return m_isPadded ? m_settings.window
                      : divideRoundingUp(length, divideRoundingUp(length, m_settings.window));
}

std::vector<NamedTensor> SoundInput::inputsOf(std::vector<float> sound) const
{
    const std::size_t heard = sound.size();
    sound.resize(m_isPadded ? m_settings.window : std::max(heard, shortestWaveform),
                 m_settings.padding);
    if (m_settings.normalizes)
        normalizeWaveform(std::span(sound).first(m_settings.masksPadding ? heard : sound.size()));

    const std::size_t hop = m_settings.mel ? m_settings.mel->hop : 1;
    const auto steps = static_cast<std::int64_t>(sound.size() / hop);
    std::vector<float> mask(steps);
    std::fill_n(mask.begin(), std::min(divideRoundingUp(heard, hop), mask.size()), 1.0F);
    if (m_logMel)
        sound = m_logMel->of(sound);
    const Shape shape = m_logMel ? Shape{1, std::ssize(sound) / steps, steps} : Shape{1, steps};

    std::vector<NamedTensor> inputs;
    for (const ValueInfo& input : m_inputs) {
        const Tensor row = convert(isSoundMask(input) ? Tensor::from({1, steps}, mask)
                                                      : Tensor::from(shape, sound),
                                   input.dtype);
        inputs.push_back({input.name, concatenate(std::vector(m_batch, row), 0)});
    }
    return inputs;
}

} // namespace quantscope
