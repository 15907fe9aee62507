#include "engine/data/images/picture.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace quantscope {
namespace {

/// The pixels along one axis that make a new one, and their shares.
struct Taps {
    std::int64_t first = 0;
    std::vector<double> weights;
};

/// A triangle, widened when shrinking so that every old pixel counts.
Taps tapsFor(std::int64_t index, std::int64_t from, std::int64_t to)
{
    const double scale = static_cast<double>(from) / static_cast<double>(to);
    const double reach = std::max(scale, 1.0);
    const double centre = (static_cast<double>(index) + 0.5) * scale;
    Taps taps{std::max<std::int64_t>(std::llround(centre - reach), 0), {}};
    for (std::int64_t i = taps.first;
         i < std::min<std::int64_t>(std::llround(centre + reach), from); ++i)
        taps.weights.push_back(
            std::max(1 - (std::abs(static_cast<double>(i) + 0.5 - centre) / reach), 0.0));
    const double total = std::accumulate(taps.weights.begin(), taps.weights.end(), 0.0);
    for (double& weight : taps.weights)
        weight /= total;
    return taps;
}

/// Scales the rows to `scaled` pixels, keeps the middle `kept` of those, with black where there are
/// too few, and swaps the axes: a second call does the columns.
Picture resampledAndTurned(const Picture& picture, std::int64_t scaled, std::int64_t kept)
{
    const std::int64_t channels = picture.channels;
    Picture result{picture.height, kept, channels,
                   std::vector<std::uint8_t>(picture.height * kept * channels)};
    const std::int64_t offset = (scaled - kept) / 2;
    for (std::int64_t x = std::max<std::int64_t>(-offset, 0); x < std::min(kept, scaled - offset);
         ++x) {
        const Taps taps = tapsFor(x + offset, picture.width, scaled);
        for (std::int64_t y = 0; y < picture.height; ++y) {
            for (std::int64_t channel = 0; channel < channels; ++channel) {
                const std::uint8_t* source =
                    &picture.pixels[(((y * picture.width) + taps.first) * channels) + channel];
                double sum = 0;
                for (std::size_t i = 0; i < taps.weights.size(); ++i)
                    sum += taps.weights[i] * source[i * channels];
                result.pixels[(((x * picture.height) + y) * channels) + channel] =
                    static_cast<std::uint8_t>(std::lround(sum));
            }
        }
    }
    return result;
}

} // namespace

Picture fitted(const Picture& picture, Preprocessing::Size size, Preprocessing::Fit fit,
               double cropShare)
{
    const auto widened = [&](std::int64_t side) -> std::int64_t {
        return fit == Preprocessing::Fit::Crop ? std::lround(static_cast<double>(side) / cropShare)
                                               : side;
    };
    const Preprocessing::Size frame{widened(size.width), widened(size.height)};
    if (frame == size && size == Preprocessing::Size{picture.width, picture.height})
        return picture;
    Preprocessing::Size scaled = frame;
    if (fit != Preprocessing::Fit::Stretch) {
        const auto proportional = [](std::int64_t side, std::int64_t to, std::int64_t from) {
            return std::max<std::int64_t>(((2 * side * to) + from) / (2 * from), 1);
        };
        const bool isWider = picture.width * size.height > size.width * picture.height;
        if (isWider == (fit == Preprocessing::Fit::Crop))
            scaled.width = proportional(picture.width, frame.height, picture.height);
        else
            scaled.height = proportional(picture.height, frame.width, picture.width);
    }
    return resampledAndTurned(resampledAndTurned(picture, scaled.width, size.width), scaled.height,
                              size.height);
}

} // namespace quantscope
