#include "engine/metrics/sample_answer.h"

#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace quantscope {
namespace {

constexpr std::size_t longestCurve = 65'536;
constexpr std::size_t longestMapSide = 384;

using Colour = std::array<double, 3>;
constexpr Colour neutralColour{247, 247, 247};
constexpr Colour positiveColour{178, 24, 43};
constexpr Colour negativeColour{33, 102, 172};

void addPixel(Picture& picture, const Colour& colour, double share = 1)
{
    for (std::size_t i = 0; i < colour.size(); ++i)
        picture.pixels.push_back(static_cast<std::uint8_t>(
            std::lround(std::lerp(neutralColour.at(i), colour.at(i), share))));
}

double greatestMagnitude(const std::vector<double>& values)
{
    double greatest = 0;
    for (const double value : values)
        greatest = std::isfinite(value) ? std::max(greatest, std::abs(value)) : greatest;
    return greatest;
}

std::vector<double> differenceOf(const std::vector<double>& expected, std::vector<double> actual)
{
    std::ranges::transform(actual, expected, actual.begin(), std::minus());
    return actual;
}

/// Each cell shows the value of the greatest magnitude that falls into it, so no outlier is lost.
Picture heatMapOf(const std::vector<double>& values, std::size_t columns, double peak)
{
    const std::size_t rows = values.size() / columns;
    const std::size_t width = std::min(columns, longestMapSide);
    const std::size_t height = std::min(rows, longestMapSide);
    std::vector<double> cells(width * height);
    for (std::size_t i = 0; i < values.size(); ++i) {
        double& cell =
            cells[(i / columns * height / rows * width) + (i % columns * width / columns)];
        cell = std::abs(values[i]) > std::abs(cell) ? values[i] : cell;
    }
    Picture picture{static_cast<std::int64_t>(width), static_cast<std::int64_t>(height)};
    // The root keeps the ordinary values in sight beside a few large ones.
    for (const double cell : cells)
        addPixel(picture, cell > 0 ? positiveColour : negativeColour,
                 peak > 0 ? std::sqrt(std::min(std::abs(cell) / peak, 1.0)) : 0);
    return picture;
}

} // namespace

OutputPair pairOutputs(const std::string& name, const Tensor& expected, const Tensor& actual)
{
    OutputPair pair{name};
    if (expected.shape() != actual.shape()) {
        pair.sqnr.status = Sqnr::Status::Unmatched;
        pair.absence =
            concat("Its shape is ", toString(expected.shape()), " in the float model and ",
                   toString(actual.shape()), " in the quantized one.");
        return pair;
    }
    if (expected.size() == 0 || !isConvertible(expected.dtype())) {
        pair.absence = "It holds no numbers.";
        return pair;
    }
    FloatAndQuantized<std::vector<double>> values{toVector<double>(expected),
                                                  toVector<double>(actual)};
    const std::vector<double> errors = differenceOf(values[0], values[1]);
    const auto energyOf = [](const std::vector<double>& all) {
        return std::inner_product(all.begin(), all.end(), all.begin(), 0.0);
    };
    pair.sqnr = Sqnr::from(energyOf(values[0]), energyOf(errors));

    Shape axes = expected.shape();
    std::erase(axes, 1);
    if (axes.size() < 2 && expected.size() <= longestCurve) {
        pair.curves = std::move(values);
        return pair;
    }
    const std::size_t columns = axes.back();
    const double peak = greatestMagnitude(values[0]);
    const double worst = greatestMagnitude(errors);
    pair.maps = {
        {heatMapOf(values[0], columns, peak), heatMapOf(values[1], columns, peak)},
        heatMapOf(errors, columns, worst),
        concat("The last axis of ", toString(expected.shape()),
               " runs across, and the others down. Red is positive and blue negative, up to ",
               formatBrief(peak), " in the outputs and up to ", formatBrief(worst),
               " in their difference.")};
    return pair;
}

std::optional<PicturePair> pairPictures(const Tensor& expected, const Tensor& actual)
{
    const Shape& shape = expected.shape();
    if (shape != actual.shape() || shape.size() != 4 || expected.size() == 0)
        return std::nullopt;
    const bool isChannelsLast = shape[3] == 1 || shape[3] == 3;
    const auto pixelsOf = [&](const Tensor& tensor) {
        return toVector<double>(isChannelsLast ? tensor : transpose(tensor, {0, 2, 3, 1}));
    };
    const Picture blank = isChannelsLast ? Picture{shape[2], shape[1], shape[3]}
                                         : Picture{shape[3], shape[2], shape[1]};
    if (blank.channels != 1 && blank.channels != 3)
        return std::nullopt;
    const auto stretched = [&blank](const std::vector<double>& values, double least,
                                    double greatest) {
        Picture picture = blank;
        for (const double value : values) {
            const double share = (value - least) / (greatest - least);
            picture.pixels.push_back(static_cast<std::uint8_t>(
                std::isfinite(share) ? std::lround(255 * std::clamp(share, 0.0, 1.0)) : 0));
        }
        return picture;
    };
    const std::vector<double> before = pixelsOf(expected);
    const std::vector<double> after = pixelsOf(actual);
    const std::vector<double> errors = differenceOf(before, after);
    const auto [least, greatest] = std::ranges::minmax(before);
    const double worst = greatestMagnitude(errors);
    return PicturePair{{stretched(before, least, greatest), stretched(after, least, greatest)},
                       stretched(errors, -worst, worst),
                       concat("The pictures span ", formatBrief(least), " to ",
                              formatBrief(greatest),
                              ". Their difference is magnified: grey is none, and white is ",
                              formatBrief(worst), '.')};
}

PicturePair pairMasks(const FloatAndQuantized<std::vector<std::int64_t>>& classes,
                      std::int64_t width)
{
    constexpr std::array<Colour, 8> colours{{{60, 60, 66},
                                             {86, 180, 233},
                                             {230, 159, 0},
                                             {0, 158, 115},
                                             {240, 228, 66},
                                             {204, 121, 167},
                                             {0, 114, 178},
                                             {213, 94, 0}}};
    const Picture blank{width, std::ssize(classes[0]) / width};
    PicturePair pair{{blank, blank},
                     blank,
                     "Each class has a colour. The pixels whose class has changed are red."};
    for (std::size_t i = 0; i < classes[0].size(); ++i) {
        for (std::size_t model = 0; model < classes.size(); ++model) {
            const auto number = static_cast<std::size_t>(classes.at(model)[i]);
            // Later rounds of the colours are paler.
            addPixel(pair.pictures.at(model), colours.at(number % colours.size()),
                     1 - (0.25 * static_cast<double>(number / colours.size() % 3)));
        }
        addPixel(pair.difference, positiveColour, classes[0][i] == classes[1][i] ? 0 : 1);
    }
    return pair;
}

} // namespace quantscope
