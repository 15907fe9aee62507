#pragma once

#include <span>
#include <vector>

namespace quantscope {

/// The defaults are those of Whisper up to large-v2.
struct MelSettings {
    std::size_t bins = 80;
    std::size_t frameLength = 400; ///< The samples in one Fourier transform.
    std::size_t hop = 160;         ///< The samples from one frame to the next.
};

/// Computes Whisper's log-mel spectrogram.
class LogMel {
public:
    LogMel(const MelSettings& settings, std::size_t rate);

    /// Returns a row of `sound.size() / hop` frames for each bin. The sound must be longer than
    /// half a frame.
    [[nodiscard]] std::vector<float> of(std::span<const float> sound) const;

private:
    /// A triangle over some neighbouring frequencies of the transform.
    struct Filter {
        std::size_t first = 0;
        std::vector<double> weights;
    };

    std::size_t m_hop;
    std::vector<double> m_hann;
    std::vector<Filter> m_filters;
};

} // namespace quantscope
