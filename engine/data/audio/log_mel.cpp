#include "engine/data/audio/log_mel.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <unsupported/Eigen/FFT>

namespace quantscope {
namespace {

// Slaney's mel scale is linear up to 1 kHz, which is 15 mels. Above that, the frequency grows by a
// factor of 6.4 in every 27 mels.
constexpr double kneeHertz = 1000;
constexpr double kneeMels = 15;
constexpr double growth = 6.4;
constexpr double melsPerGrowth = 27;

/// Whisper's filters end here at any sampling rate.
constexpr double highestHertz = 8000;

double hertzOf(double mels)
{
    return mels < kneeMels ? mels * kneeHertz / kneeMels
                           : kneeHertz * std::pow(growth, (mels - kneeMels) / melsPerGrowth);
}

/// Whisper keeps the 80 dB below the loudest value, and brings them to about -1 to 1.
void scaleAsWhisper(std::vector<float>& logs)
{
    const float lowest = std::ranges::max(logs) - 8;
    for (float& value : logs)
        value = (std::max(value, lowest) + 4) / 4;
}

} // namespace

LogMel::LogMel(const MelSettings& settings, std::size_t rate)
    : m_hop(settings.hop)
    , m_hann(settings.frameLength)
    , m_filters(settings.bins)
{
    for (std::size_t i = 0; i < m_hann.size(); ++i)
        m_hann[i] = std::pow(std::sin(std::numbers::pi * i / m_hann.size()), 2);

    const double highestMels =
        kneeMels + (melsPerGrowth * std::log(highestHertz / kneeHertz) / std::log(growth));
    const double step = highestMels / (settings.bins + 1);
    const std::size_t lastFrequency = settings.frameLength / 2;
    for (std::size_t bin = 0; bin < settings.bins; ++bin) {
        const double low = hertzOf(step * bin);
        const double peak = hertzOf(step * (bin + 1));
        const double high = hertzOf(step * (bin + 2));
        for (std::size_t i = 0; i <= lastFrequency; ++i) {
            const double hertz = 0.5 * rate * i / lastFrequency;
            const double height =
                std::min((hertz - low) / (peak - low), (high - hertz) / (high - peak));
            if (hertz <= low)
                m_filters[bin].first = i + 1;
            else if (hertz < high) // Each triangle has an area of 1.
                m_filters[bin].weights.push_back(2 * height / (high - low));
        }
    }
}

std::vector<float> LogMel::of(std::span<const float> sound) const
{
    constexpr double leastPower = 1e-10; // Whisper takes silence for this.
    const std::size_t frames = sound.size() / m_hop;
    const std::ptrdiff_t last = std::ssize(sound) - 1;
    Eigen::FFT<double> transform({}, Eigen::FFT<double>::HalfSpectrum);
    std::vector<double> frame(m_hann.size());
    std::vector<std::complex<double>> spectrum;
    std::vector<float> logs(m_filters.size() * frames);
    for (std::size_t time = 0; time < frames; ++time) {
        // A frame is centred on its time, and the sound is mirrored at both ends.
        std::ptrdiff_t place = static_cast<std::ptrdiff_t>(time * m_hop) - (std::ssize(frame) / 2);
        for (std::size_t i = 0; i < frame.size(); ++i, ++place)
            frame[i] = m_hann[i] * sound[last - std::abs(last - std::abs(place))];
        transform.fwd(spectrum, frame);
        for (std::size_t bin = 0; bin < m_filters.size(); ++bin) {
            const auto& [first, weights] = m_filters[bin];
            double power = 0;
            for (std::size_t i = 0; i < weights.size(); ++i)
                power += weights[i] * std::norm(spectrum[first + i]);
            logs[(bin * frames) + time] = std::log10(std::max(power, leastPower));
        }
    }
    scaleAsWhisper(logs);
    return logs;
}

} // namespace quantscope
