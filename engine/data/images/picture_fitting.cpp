#include "engine/data/images/picture.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>

namespace quantscope {
namespace {

using Filter = Preprocessing::Filter;

/// The pixels along one axis that make a new one, and their shares. Padding has none.
struct Taps {
    std::int64_t first = 0;
    std::vector<double> weights;
};

double sinc(double x)
{
    return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x);
}

/// Returns the distance, in pixels, beyond which one of Pillow's filters is zero.
double supportOf(Filter filter)
{
    switch (filter) {
    case Filter::Box:
        return 0.5;
    case Filter::Bicubic:
        return 2;
    case Filter::Lanczos:
        return 3;
    default:
        return 1;
    }
}

double kernelOf(Filter filter, double x)
{
    const double far = std::abs(x);
    if (far > supportOf(filter))
        return 0;
    switch (filter) {
    case Filter::Box:
        return x > -0.5 ? 1 : 0;
    case Filter::Bicubic: // This is Keys's cubic with a = -0.5.
        return far < 1 ? (((1.5 * far) - 2.5) * far * far) + 1
                       : -0.5 * (far - 1) * (far - 2) * (far - 2);
    case Filter::Lanczos:
        return sinc(far) * sinc(far / 3);
    case Filter::Hamming:
        return sinc(far) * (0.54 + (0.46 * std::cos(std::numbers::pi * far)));
    default:
        return 1 - far;
    }
}

/// The filter is widened when shrinking, so that every old pixel counts.
Taps pillowTaps(Filter filter, double centre, double scale, std::int64_t length)
{
    const double widening = std::max(scale, 1.0);
    const double reach = supportOf(filter) * widening;
    Taps taps{std::max<std::int64_t>(std::llround(centre - reach), 0), {}};
    const std::int64_t end = std::min<std::int64_t>(std::llround(centre + reach), length);
    for (std::int64_t i = taps.first; i < end; ++i)
        taps.weights.push_back(
            kernelOf(filter, (static_cast<double>(i) - centre + 0.5) * (1 / widening)));
    return taps;
}

/// Joins a Gaussian blur and a linear interpolation. Both mirror about the outermost pixels.
Taps gaussianTaps(double centre, double scale, std::int64_t length)
{
    const double sigma = std::max((scale - 1) / 2, 0.0);
    const std::int64_t radius = std::llround(4 * sigma); // SciPy cuts the bell off there.
    const double below = std::floor(centre - 0.5);
    const double share = centre - 0.5 - below;
    const std::int64_t period = std::max<std::int64_t>(2 * (length - 1), 1);
    std::map<std::int64_t, double> weights;
    for (std::int64_t i = -radius; i <= radius; ++i) {
        const double bell =
            i == 0 ? 1 : std::exp(-0.5 * std::pow(static_cast<double>(i) / sigma, 2));
        for (const int side : {0, 1}) {
            const std::int64_t place = std::abs(std::llround(below) + side + i) % period;
            weights[std::min(place, period - place)] += bell * (side == 0 ? 1 - share : share);
        }
    }
    Taps taps{weights.begin()->first, {}};
    for (const auto& [place, weight] : weights)
        taps.weights.push_back(weight);
    return taps;
}

/// One axis of a stage.
struct StageAxis {
    std::int64_t from = 0;  ///< The length before resizing.
    std::int64_t to = 0;    ///< The length after it.
    std::int64_t first = 0; ///< Where the window starts.
    std::int64_t kept = 0;  ///< The window's length.
};

std::vector<Taps> tapsAlong(const StageAxis& axis, Filter filter, bool padsByMirroring)
{
    const double scale = static_cast<double>(axis.from) / static_cast<double>(axis.to);
    // Pillow's nearest filter adds up its position, and the rounding of that sum decides ties.
    double position = scale / 2;
    std::int64_t steps = 0;
    std::vector<Taps> all(axis.kept);
    for (std::int64_t i = 0; i < axis.kept; ++i) {
        std::int64_t index = axis.first + i;
        if (padsByMirroring)
            index = std::min(index % (2 * axis.to), (2 * axis.to) - 1 - (index % (2 * axis.to)));
        if (index < 0 || index >= axis.to)
            continue;
        const double centre = (static_cast<double>(index) + 0.5) * scale;
        Taps& taps = all[i];
        if (axis.from == axis.to) {
            taps = {index, {1}};
        } else if (filter == Filter::Nearest) {
            for (; steps < index; ++steps)
                position += scale;
            taps = {std::min(static_cast<std::int64_t>(position), axis.from - 1), {1}};
        } else {
            taps = filter == Filter::Gaussian ? gaussianTaps(centre, scale, axis.from)
                                              : pillowTaps(filter, centre, scale, axis.from);
        }
        const double total = std::accumulate(taps.weights.begin(), taps.weights.end(), 0.0);
        constexpr double unit = 1U << 22U; // Pillow's weights have 22 bits after the point.
        for (double& weight : taps.weights)
            weight = std::round(weight / total * unit) / unit;
    }
    return all;
}

/// Applies a stage along one axis of the picture.
Raster resampled(Raster picture, const PictureStage& stage, Filter filter, bool isVertical)
{
    const auto& [left, top, kept] = stage.window;
    const auto [width, height] = picture.size;
    const StageAxis axis = isVertical ? StageAxis{height, stage.resized.height, top, kept.height}
                                      : StageAxis{width, stage.resized.width, left, kept.width};
    if (axis.from == axis.to && axis.first == 0 && axis.kept == axis.to)
        return picture;
    const std::vector<Taps> all = tapsAlong(axis, filter, stage.padsByMirroring);
    const std::int64_t lines = isVertical ? 1 : height;
    const std::int64_t stride = picture.channels * (isVertical ? width : 1);
    Raster result{.size = {isVertical ? width : axis.kept, isVertical ? axis.kept : height},
                  .channels = picture.channels,
                  .white = picture.white,
                  .levels = std::vector<std::uint16_t>(lines * axis.kept * stride)};
    const double white = picture.white;
    std::vector<double> padding(stride);
    for (std::size_t i = 0; !stage.fill.empty() && i < padding.size(); ++i)
        padding[i] = stage.fill[i % picture.channels % stage.fill.size()] * white / Raster::white8;
    std::uint16_t* target = result.levels.data();
    for (std::int64_t line = 0; line < lines; ++line) {
        for (const Taps& taps : all) {
            const std::uint16_t* source =
                &picture.levels[((line * axis.from) + taps.first) * stride];
            for (std::int64_t i = 0; i < stride; ++i) {
                double sum = taps.weights.empty() ? padding[i] : 0;
                for (std::size_t tap = 0; tap < taps.weights.size(); ++tap)
                    sum += taps.weights[tap] * source[(tap * stride) + i];
                *target++ = static_cast<std::uint16_t>(std::lround(std::clamp(sum, 0.0, white)));
            }
        }
    }
    return result;
}

Raster turnedClockwise(const Raster& picture)
{
    const auto [width, height] = picture.size;
    Raster result{.size = {height, width}, .channels = picture.channels, .white = picture.white};
    result.levels.reserve(picture.levels.size());
    for (std::int64_t x = 0; x < width; ++x) {
        for (std::int64_t y = height - 1; y >= 0; --y)
            std::copy_n(&picture.levels[((y * width) + x) * picture.channels], picture.channels,
                        std::back_inserter(result.levels));
    }
    return result;
}

} // namespace

Raster fitted(Raster picture, const PictureLayout& layout, Preprocessing::Filter filter)
{
    if (layout.turnsClockwise)
        picture = turnedClockwise(picture);
    for (const PictureStage& stage : layout.stages) {
        // The order shows in the rounding, so it is that of Pillow 13. Rows also come last for a
        // sliver, since widening them all would waste memory.
        const auto [width, height] = picture.size;
        const std::int64_t rowsLost = height - stage.resized.height;
        const bool startsVertically = height > 100 * width
            || rowsLost > std::max<std::int64_t>(2 * (width - stage.resized.width), 0);
        for (const bool isVertical : {startsVertically, !startsVertically})
            picture = resampled(std::move(picture), stage, filter, isVertical);
    }
    return picture;
}

} // namespace quantscope
