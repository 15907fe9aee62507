#include "engine/sensitivity/weight_noise.h"

#include "engine/base/parallel.h"
#include "engine/gguf/blocks.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <numeric>

namespace quantscope {
namespace {

/// A row's error is a sum over hundreds of weights, so these give a tensor's to about 5%. All types
/// are tried on the same rows, which makes their ratios surer still.
constexpr std::size_t fewestDrawnRows = 24;
constexpr std::size_t shareOfRows = 64;

/// A column that the data never used still counts this much of the mean.
constexpr float leastImportance = 1e-4F;

using MeasureGains = std::array<const WeightGain*, Sensitivity::measureCount>;

MeasureGains gainsAt(const Sensitivity& sensitivity, const Port& port)
{
    MeasureGains gains{};
    std::ranges::transform(sensitivity.measures, gains.begin(), [&port](const Gains& measure) {
        const auto gain = measure.weights.find(port);
        return gain != measure.weights.end() ? &gain->second : nullptr;
    });
    return gains;
}

/// So many elements are one task, whose squared errors stay in the cache for all measures.
constexpr std::size_t elementsPerTask = 1U << 16U;

/// Four sums at once, since one would wait for each addition.
double dotProduct(const float* errors, const double* gains, std::size_t count)
{
    std::array<double, 4> sums{};
    std::size_t i = 0;
    for (; i + sums.size() <= count; i += sums.size()) {
        for (std::size_t lane = 0; lane < sums.size(); ++lane)
            sums[lane] += gains[i + lane] * errors[i + lane];
    }
    for (; i < count; ++i)
        sums[0] += gains[i] * errors[i];
    return std::reduce(sums.begin(), sums.end());
}

/// `gains` has an entry for each measure, which is null where the weight has no part in that.
Noise weightedError(const Tensor& weight, const Tensor& restored, const Grouping& channels,
                    const MeasureGains& gains)
{
    const auto spread = [](const std::vector<double>& each, std::size_t count) {
        return each.size() == count ? each : std::vector(count, each.front());
    };
    std::array<WeightGain, Sensitivity::measureCount> full;
    for (std::size_t i = 0; i < gains.size(); ++i) {
        if (gains[i] != nullptr)
            full[i] = {spread(gains[i]->byChannel, channels.length),
                       spread(gains[i]->byPosition, channels.outer * channels.inner)};
    }
    // A row runs along the channels if they come last, and otherwise lies within one.
    const bool isAcross = channels.inner == 1;
    const std::size_t length =
        std::max<std::size_t>(isAcross ? channels.length : channels.inner, 1);
    const std::size_t rows = weight.size() / length;
    const std::size_t step = divideRoundingUp(elementsPerTask, length);
    std::vector<Noise> parts(divideRoundingUp(rows, step));
    parallelChunks(rows, step, [&](std::size_t first, std::size_t end) {
        std::vector<float> squares(length);
        for (std::size_t row = first; row < end; ++row) {
            const float* before = &weight.values<float>()[row * length];
            const float* after = &restored.values<float>()[row * length];
            for (std::size_t k = 0; k < length; ++k)
                squares[k] = (after[k] - before[k]) * (after[k] - before[k]);
            for (std::size_t i = 0; i < gains.size(); ++i) {
                const auto& [byChannel, byPosition] = full[i];
                if (gains[i] != nullptr)
                    parts[first / step].measures[i] += isAcross
                        ? byPosition[row] * dotProduct(squares.data(), byChannel.data(), length)
                        : byChannel[row % channels.length]
                            * dotProduct(squares.data(),
                                         &byPosition[row / channels.length * length], length);
            }
        }
    });
    Noise noise;
    for (const Noise& part : parts)
        noise += part;
    return noise;
}

/// The gain's columns for one of a weight's matrices.
std::vector<double> columnsOf(const WeightGain& gain, std::size_t matrix, std::size_t width)
{
    std::vector<double> columns(width);
    for (std::size_t k = 0; k < width; ++k)
        columns[k] = gain.byPosition[((matrix * width) + k) % gain.byPosition.size()];
    return columns;
}

} // namespace

Noise noiseOfRestored(const Sensitivity& sensitivity, const Layer& layer, const LayerWeight& weight,
                      const Tensor& restored)
{
    const Tensor original = convert(weight.values, DType::Float32);
    const Grouping channels = weight.axes.channel
        ? Grouping::perChannel(original.shape(), *weight.axes.channel)
        : Grouping{.inner = original.size()};
    return weightedError(original, restored, channels,
                         gainsAt(sensitivity, {layer.result, weight.input}));
}

Noise noiseOfBlocks(const Sensitivity& sensitivity, const Layer& layer, const Quantizer& quantizer)
{
    const LayerWeight& weight = layer.weights.front();
    const MeasureGains gains = gainsAt(sensitivity, {layer.result, weight.input});
    if (gains.back() == nullptr)
        return {};
    const std::size_t width = weight.values.shape().back();
    const std::size_t height = weight.values.shape()[weight.values.rank() - 2];
    std::vector<double> chances(weight.values.size() / width);
    const auto gainOfRow = [height](const WeightGain& gain, std::size_t row) {
        return gain.byChannel[row % height % gain.byChannel.size()];
    };
    for (std::size_t first = 0; first < chances.size(); first += height) {
        const std::vector<double> columns = columnsOf(*gains.back(), first / height, width);
        const double ofMatrix = std::reduce(columns.begin(), columns.end());
        for (std::size_t row = first; row < first + height; ++row)
            chances[row] = ofMatrix * gainOfRow(*gains.back(), row);
    }
    const double stride = std::accumulate(chances.begin(), chances.end(), 0.0)
        / static_cast<double>(std::max(fewestDrawnRows, chances.size() / shareOfRows));
    const Tensor rows =
        weight.values.reshaped({std::ssize(chances), static_cast<std::int64_t>(width)});
    Noise noise;
    double due = stride / 2;
    for (std::size_t row = 0; row < chances.size() && stride > 0; ++row) {
        due += chances[row];
        const double times = std::floor(due / stride);
        if (times == 0)
            continue;
        due -= times * stride;
        const Tensor values = convert(rows.rows(row, 1), DType::Float32);
        const std::span<const float> importance = quantizer.importance
            ? std::span(*quantizer.importance)
                  .subspan(row / height * width % quantizer.importance->size(), width)
            : std::span<const float>();
        std::vector<float> squares = toVector<float>(
            decodeBlocks(encodeBlocks(values, quantizer.scheme.format, importance)));
        std::ranges::transform(
            squares, values.values<float>(), squares.begin(),
            [](float after, float before) { return (after - before) * (after - before); });
        for (std::size_t i = 0; i < gains.size(); ++i) {
            if (gains[i] != nullptr)
                noise.measures[i] += times * stride / chances[row] * gainOfRow(*gains[i], row)
                    * dotProduct(squares.data(), columnsOf(*gains[i], row / height, width).data(),
                                 width);
        }
    }
    return noise;
}

Importance importanceOf(const Sensitivity& sensitivity, const Layer& layer)
{
    const LayerWeight& weight = layer.weights.front();
    const WeightGain* gain = gainsAt(sensitivity, {layer.result, weight.input}).back();
    if (gain == nullptr || gain->byPosition.size() % weight.values.shape().back() != 0)
        return nullptr;
    auto importance = std::make_shared<std::vector<float>>();
    for (const double each : gain->byPosition)
        importance->push_back(leastImportance
                              + (std::isfinite(each) ? static_cast<float>(each) : 1));
    return importance;
}

} // namespace quantscope
