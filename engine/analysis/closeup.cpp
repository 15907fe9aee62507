#include "engine/analysis/closeup.h"

#include "engine/base/parallel.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>

namespace quantscope {
namespace {

constexpr std::uint32_t maxCodeBins = 2048;
constexpr std::uint32_t valueBins = 256;
constexpr std::size_t clipSteps = 40;
constexpr std::size_t maxHeatColumns = 256;
constexpr std::size_t maxHeatRows = 96;

Binning binsOfCodes(CodeRange codes)
{
    const double count = 1.0 + codes.highest - codes.lowest;
    return Binning::over(codes.lowest - 0.5, codes.highest + 0.5,
                         static_cast<std::uint32_t>(std::min<double>(count, maxCodeBins)));
}

HeatWindow wholeOf(const Grouping& channels)
{
    return {{0, static_cast<double>(channels.length)},
            {0, static_cast<double>(channels.outer * channels.inner)}};
}

/// With a few empty bins on either side.
Binning binsAround(const std::vector<std::int32_t>& codes)
{
    constexpr double margin = 4.5;
    const auto [lowest, highest] =
        codes.empty() ? std::ranges::minmax_result<std::int32_t>{} : std::ranges::minmax(codes);
    const double count = (2 * margin) + highest - lowest;
    return Binning::over(lowest - margin, highest + margin,
                         static_cast<std::uint32_t>(std::min<double>(count, maxCodeBins)));
}

std::vector<float> levelsOf(const CloseupSubject& subject, const Grouping& channels)
{
    const QuantParams& params = subject.params;
    if (infoOf(params.format).bits > 8)
        return {};
    const bool byChannel = subject.channel && params.grouping.granularity != Granularity::Tensor;
    std::size_t widest = 0;
    float reach = -1;
    for (std::size_t group = 0; group < params.scales.size(); ++group) {
        const float amax = subject.ranges[group].withZero().amax();
        if (amax > reach
            && (!byChannel
                || channels.groupOf(extentOf(params.grouping, group).first) == subject.channel)) {
            reach = amax;
            widest = group;
        }
    }
    const Codec codec = params.codec();
    std::vector<float> levels;
    for (std::int32_t code = params.codes.lowest; code <= params.codes.highest; ++code)
        levels.push_back(
            codec.decode(codec.grid.isFloat() && code < 0 ? codec.grid.signBit - code : code,
                         params.of(widest)));
    return levels;
}

/// Calls `visit(element, channel, place)` for the elements in whole numbers of channels and places.
template <typename Visitor>
void forEachIn(const Grouping& channels, const HeatWindow& window, const Visitor& visit)
{
    const auto firstPlace = static_cast<std::size_t>(window.places.first);
    const auto endPlace = static_cast<std::size_t>(window.places.end);
    for (std::size_t outer = firstPlace / channels.inner; outer * channels.inner < endPlace;
         ++outer) {
        const std::size_t before = outer * channels.inner;
        for (auto channel = static_cast<std::size_t>(window.channels.first);
             channel < static_cast<std::size_t>(window.channels.end); ++channel) {
            for (std::size_t place = std::max(before, firstPlace);
                 place < std::min(before + channels.inner, endPlace); ++place)
                visit((((outer * channels.length) + channel) * channels.inner) + place - before,
                      channel, place);
        }
    }
}

void describeErrors(const Tensor& tensor, const Grouping& channels, Range range,
                    std::span<const float> restored,
                    const std::function<bool(std::size_t)>& isClipped, Closeup& result)
{
    const Binning bins = Binning::over(range.lower, range.upper, valueBins);
    std::vector<std::array<double, 2>> byValue(valueBins);
    std::vector<std::array<double, 2>> byChannel(channels.length);
    forEachIn(channels, result.whole,
              [&](std::size_t i, std::size_t channel, std::size_t /*place*/) {
                  const float value = floatAt(tensor, i);
                  const double error = restored[i] - value;
                  byValue[bins.binOf(value)][0] += error * error;
                  byValue[bins.binOf(value)][1] += 1;
                  byChannel[channel][isClipped(i) ? 1 : 0] += error * error;
              });
    result.errorByValue.x = {bins.lower, bins.upper()};
    for (const auto& [squares, count] : byValue)
        result.errorByValue.values.push_back(count > 0 ? std::sqrt(squares / count) : NAN);
    result.roundingError = result.clippingError = ChannelSeries(channels.length);
    for (std::size_t channel = 0; channel < byChannel.size(); ++channel) {
        result.roundingError.add(channel,
                                 std::sqrt(byChannel[channel][0] / result.whole.places.size()));
        result.clippingError.add(channel,
                                 std::sqrt(byChannel[channel][1] / result.whole.places.size()));
    }
}

HeatMap mapErrors(const Tensor& tensor, const Grouping& channels, std::span<const float> restored,
                  const HeatWindow& wanted, const HeatWindow& whole)
{
    const auto inside = [](Stretch part, Stretch all) {
        const double first = std::clamp(std::floor(part.first), 0.0, all.end - 1);
        return Stretch{first, std::clamp(std::ceil(part.end), first + 1, all.end)};
    };
    const HeatWindow window{inside(wanted.channels, whole.channels),
                            inside(wanted.places, whole.places)};
    const std::size_t width =
        divideRoundingUp(static_cast<std::size_t>(window.channels.size()), maxHeatColumns);
    const std::size_t height =
        divideRoundingUp(static_cast<std::size_t>(window.places.size()), maxHeatRows);
    HeatMap map{window.channels, window.places,
                divideRoundingUp(static_cast<std::size_t>(window.channels.size()), width),
                divideRoundingUp(static_cast<std::size_t>(window.places.size()), height)};
    map.x.end = map.x.first + static_cast<double>(map.columns * width);
    map.y.end = map.y.first + static_cast<double>(map.rows * height);
    map.cells.resize(map.columns * map.rows);
    forEachIn(channels, window, [&](std::size_t i, std::size_t channel, std::size_t place) {
        float& cell =
            map.cells[((channel - static_cast<std::size_t>(map.x.first)) / width * map.rows)
                      + ((place - static_cast<std::size_t>(map.y.first)) / height)];
        cell = std::max(cell, std::abs(restored[i] - floatAt(tensor, i)));
    });
    return map;
}

} // namespace

Closeup lookCloser(const CloseupSubject& subject, const CloseupRequest& request,
                   const Backend& backend)
{
    const QuantParams& params = subject.params;
    const Grouping channels = Grouping::byChannel(subject.tensor.shape(), subject.channelAxis);
    Closeup result{.levels = levelsOf(subject, channels),
                   .zeroPoints = Histogram(binsAround(params.zeroPoints)),
                   .whole = wholeOf(channels)};
    for (const std::int32_t zeroPoint : params.zeroPoints)
        result.zeroPoints.add(static_cast<float>(zeroPoint));
    if (request.ranges)
        result.ranges = seriesOfRanges(backend.ranges(subject.tensor, channels));
    if ((!request.errors && !request.heat) || subject.tensor.size() == 0)
        return result;
    const QuantizedTensor quantized =
        subject.fitted != nullptr ? *subject.fitted : backend.quantize(subject.tensor, params);
    const Tensor restored = subject.restored ? *subject.restored : backend.dequantize(quantized);
    const Codec codec = params.codec();
    std::vector<std::int32_t> codes;
    if (request.errors) {
        codes = unpackCodes(quantized.codes);
        result.codes = Histogram(binsOfCodes(params.codes));
        for (std::int32_t& code : codes) {
            if (codec.grid.isFloat() && code >= codec.grid.signBit)
                code = codec.grid.signBit - code;
            result.codes.add(static_cast<float>(code));
        }
        result.codesInUse = shareInUse(result.codes);
    }
    const auto isClipped = [&](std::size_t i) {
        return (codes[i] == params.codes.lowest || codes[i] == params.codes.highest)
            && codec.clips(floatAt(subject.tensor, i), params.of(params.grouping.groupOf(i)));
    };
    lookAtErrors(subject.tensor, channels, subject.ranges.overall(), restored.values<float>(),
                 isClipped, request, result);
    return result;
}

void lookAtErrors(const Tensor& tensor, const Grouping& channels, Range range,
                  std::span<const float> restored,
                  const std::function<bool(std::size_t)>& isClipped, const CloseupRequest& request,
                  Closeup& result)
{
    result.whole = wholeOf(channels);
    if (request.errors)
        describeErrors(tensor, channels, range, restored, isClipped, result);
    if (request.heat)
        result.errorMap = mapErrors(tensor, channels, restored, *request.heat, result.whole);
}

double shareInUse(const Histogram& codes)
{
    return 1 - (static_cast<double>(std::ranges::count(codes.counts, 0)) / codes.binning.bins);
}

ChannelSeries seriesOfRanges(const GroupRanges& channels)
{
    ChannelSeries series(channels.size());
    for (std::size_t channel = 0; channel < channels.size(); ++channel) {
        series.add(channel, channels.lower[channel]);
        series.add(channel, channels.upper[channel]);
    }
    return series;
}

Curve traceClipCurve(float amax, const std::function<Sqnr(Range)>& sqnrAt)
{
    if (amax < FLT_MIN * clipSteps)
        return {};
    const double step = double{amax} / clipSteps;
    Curve curve{{step / 2, amax + (step / 2)}, std::vector<double>(clipSteps)};
    parallelFor(clipSteps, [&](std::size_t i) {
        const auto cap = static_cast<float>(step * static_cast<double>(i + 1));
        const double db = sqnrAt({-cap, cap}).rank();
        curve.values[i] = std::isfinite(db) ? db : NAN;
    });
    return curve;
}

} // namespace quantscope
