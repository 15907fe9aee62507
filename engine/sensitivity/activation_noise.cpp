#include "engine/sensitivity/activation_noise.h"

#include "engine/analysis/tensor_analysis.h"

#include <algorithm>
#include <numeric>

namespace quantscope {
namespace {

double meanOf(const std::vector<double>& values)
{
    return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

/// `rows` and `restored` are [positions, channels].
ChannelErrors errorsOfRows(const Tensor& rows, const Tensor& restored, Range kept)
{
    const auto count = static_cast<double>(rows.shape().front());
    const std::size_t channels = rows.shape().back();
    std::vector<double> sums(channels);
    std::vector<double> squares(channels);
    const std::span<const float> before = rows.values<float>();
    const std::span<const float> after = restored.values<float>();
    for (std::size_t first = 0; first < before.size(); first += channels) {
        for (std::size_t i = 0; i < channels; ++i) {
            const double error =
                after[first + i] - std::clamp(before[first + i], kept.lower, kept.upper);
            sums[i] += error;
            squares[i] += error * error;
        }
    }
    ChannelErrors errors;
    for (std::size_t i = 0; i < channels; ++i) {
        const double squaredMean =
            count > 1 ? ((sums[i] * sums[i]) - squares[i]) / (count * (count - 1)) : 0;
        errors.squaredMeans.push_back(squaredMean);
        errors.variances.push_back((squares[i] / count) - squaredMean);
    }
    return errors;
}

/// Channels share the clipped values by how far they reach beyond the range.
void addClipping(const ActivationSummary& summary, Range kept, ChannelErrors& errors)
{
    const auto excessOf = [kept](float value) {
        return std::abs(double{value} - std::clamp(value, kept.lower, kept.upper));
    };
    const Range whole = summary.values().range();
    if (excessOf(whole.lower) + excessOf(whole.upper) == 0)
        return;
    const auto all = static_cast<double>(summary.values().finiteCount());
    double sum = 0;
    double squares = 0;
    for (const auto& [value, count] : summary.values().points()) {
        const double weight = static_cast<double>(count) / all;
        sum += weight * excessOf(value);
        squares += weight * excessOf(value) * excessOf(value);
    }
    errors.clipping = squares;
    std::vector<double> reach(errors.variances.size(), 1);
    for (std::size_t i = 0; summary.hasChannels() && i < reach.size(); ++i) {
        const Range own = summary.channelRanges()[i];
        reach[i] = std::pow(excessOf(own.lower) + excessOf(own.upper), 2);
    }
    const double usual = meanOf(reach);
    for (std::size_t i = 0; usual > 0 && i < reach.size(); ++i) {
        const double square = squares * reach[i] / usual;
        const double squaredMean = std::min(std::pow(sum * reach[i] / usual, 2), square);
        errors.squaredMeans[i] += squaredMean;
        errors.variances[i] += square - squaredMean;
    }
}

} // namespace

double ChannelErrors::noiseUnder(const ValueGain& gain) const
{
    const auto weighted = [](const std::vector<double>& gains, const std::vector<double>& errors) {
        if (gains.size() == errors.size())
            return std::inner_product(gains.begin(), gains.end(), errors.begin(), 0.0);
        return std::reduce(gains.begin(), gains.end()) * meanOf(errors);
    };
    const double byChannel =
        weighted(gain.varying, variances) + std::max(weighted(gain.shared, squaredMeans), 0.0);
    return byChannel
        + (clipping
           * std::max(gain.ofPeaks - std::reduce(gain.varying.begin(), gain.varying.end()), 0.0));
}

ChannelErrors errorsOf(const ActivationSummary& summary, const ActivationParams& params,
                       const Backend& backend)
{
    if (summary.values().finiteCount() == 0)
        return {{0}, {0}};
    const bool hasOneScale = params.isPerTensor() && params.laterStages.empty();
    if (!summary.hasChannels()) {
        const TensorAnalysis analysis = hasOneScale
            ? analyzeStored(summary, params.params, Detail::Figures, backend)
            : analyzeActivation(summary, params.scheme, Detail::Figures, backend);
        return {{analysis.stats.mse()},
                {0},
                analysis.stats.clippingNoise / static_cast<double>(analysis.stats.count)};
    }
    const Tensor rows = summary.sampledRows();
    if (!hasOneScale)
        return errorsOfRows(rows, restoredRows(summary, params.scheme, backend),
                            {-FLT_MAX, FLT_MAX});
    QuantParams own = params.params;
    own.grouping = Grouping::perTensor(rows.shape());
    const Range kept{own.codec().roundTrip(-FLT_MAX, own.of(0)),
                     own.codec().roundTrip(FLT_MAX, own.of(0))};
    ChannelErrors errors =
        errorsOfRows(rows, backend.dequantize(backend.quantize(rows, own)), kept);
    addClipping(summary, kept, errors);
    return errors;
}

std::optional<DynamicScale> dynamicScaleOf(const Scheme& scheme)
{
    if (!scheme.dynamic || !scheme.laterStages.empty() || !infoOf(scheme.format).isByteInteger())
        return std::nullopt;
    if (scheme.isPerToken())
        return DynamicScale::Token;
    if (scheme.granularity == Granularity::Block)
        return DynamicScale::Block;
    return scheme.granularity == Granularity::Tensor && !scheme.symmetric
        ? std::optional(DynamicScale::Tensor)
        : std::nullopt;
}

} // namespace quantscope
