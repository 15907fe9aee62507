#pragma once

#include "engine/data/audio/sound_file.h"

struct soxr;

namespace quantscope {

/// Returns how many samples a recording has at another rate. It is rounded up, as in librosa.
[[nodiscard]] std::size_t resampledLength(std::size_t length, std::size_t fromRate,
                                          std::size_t toRate);

/// Reads a recording at another rate, piece by piece. The pieces join into what librosa's default
/// resampler, `soxr_hq`, gives for the whole.
class ResampledSound {
public:
    ResampledSound(const Path& path, std::size_t rate);

    /// Returns the next `count` samples. Past the end of the recording they are 0.
    [[nodiscard]] std::vector<float> read(std::size_t count);

private:
    SoundFile m_file;
    std::unique_ptr<soxr, void (*)(soxr*)> m_resampler; ///< It is null if the rates are equal.
    std::span<const float> m_unused;                    ///< The rest of the file's latest block.
};

} // namespace quantscope
