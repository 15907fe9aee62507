#pragma once

#include "engine/data/sound_settings.h"
#include "engine/model/graph.h"

namespace quantscope {

/// Cuts recordings into windows, and makes a model's inputs of each.
class SoundInput {
public:
    /// Throws unless the inputs are what the settings make, with or without a mask.
    SoundInput(const std::vector<ValueInfo>& inputs, SoundSettings settings);

    [[nodiscard]] const SoundSettings& settings() const { return m_settings; }

    /// The rows of one run. All but the first repeat it.
    [[nodiscard]] std::size_t batch() const { return m_batch; }

    /// Returns the samples in each window of a recording. The last window may have fewer.
    [[nodiscard]] std::size_t windowFor(std::size_t length) const;

    /// `sound` is one window at the settings' rate.
    [[nodiscard]] std::vector<NamedTensor> inputsOf(std::vector<float> sound) const;

private:
    SoundSettings m_settings;
    std::vector<ValueInfo> m_inputs;
    std::optional<LogMel> m_logMel;
    std::size_t m_batch = 1;
    bool m_isPadded = false; ///< Whether every run has a whole window.
};

} // namespace quantscope
