#pragma once

#include "engine/base/input_file.h"
#include "engine/data/audio/log_mel.h"

#include <optional>

namespace quantscope {

/// What a model's feature extractor does to a recording.
struct SoundSettings {
    Path path; ///< The file that says so.
    std::size_t rate = 0;
    std::optional<MelSettings> mel; ///< It is unset for a model that takes the waveform.
    std::size_t window = 0;         ///< The most samples in one run, unless the model fixes that.
    float padding = 0;              ///< The value of the samples that fill a window.
    bool normalizes = false;        ///< Whether the waveform gets a mean of 0 and a variance of 1.
    bool masksPadding = false;      ///< Whether that mean and variance leave the padding out.
};

/// Says whether the model's folder has the settings of any feature extractor for sound.
[[nodiscard]] bool hasSoundSettings(const Path& model);

/// Reads `feature_extractor` in processor_config.json, or else preprocessor_config.json. Throws
/// unless they are those of Whisper or wav2vec2.
[[nodiscard]] SoundSettings soundSettingsOf(const Path& model);

} // namespace quantscope
