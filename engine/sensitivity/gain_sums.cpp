#include "engine/sensitivity/gain_sums.h"

#include "engine/model/grouped_weights.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <numeric>

namespace quantscope {
namespace {

double totalOf(const std::vector<double>& values)
{
    return std::accumulate(values.begin(), values.end(), 0.0);
}

/// Sums of different lengths become a single number.
void mergeSums(std::vector<double>& total, const std::vector<double>& more)
{
    if (total.empty())
        total = more;
    else if (total.size() == more.size())
        std::ranges::transform(total, more, total.begin(), std::plus());
    else if (!more.empty())
        total = {totalOf(total) + totalOf(more)};
}

Grouping channelsOf(const Tensor& tensor, std::optional<std::int64_t> axis)
{
    const auto rank = static_cast<std::int64_t>(tensor.rank());
    if (axis && *axis < rank && *axis >= -rank)
        return Grouping::perChannel(tensor.shape(), *axis);
    return {.inner = tensor.size()};
}

/// Sums `term(i)` up to `count` in a fixed order that the compiler can still vectorize.
template <typename Term>
double sumInLanes(std::size_t count, const Term& term)
{
    std::array<float, 16> lanes{};
    std::size_t first = 0;
    for (; first + lanes.size() <= count; first += lanes.size()) {
        for (std::size_t i = 0; i < lanes.size(); ++i)
            lanes[i] += term(first + i);
    }
    double sum = first == 0 ? 0 : std::accumulate(lanes.begin(), lanes.end(), 0.0);
    for (; first < count; ++first)
        sum += term(first);
    return sum;
}

/// For each channel, the sum of `term(element)` over its positions.
template <typename Term>
std::vector<double> sumsByChannel(const Grouping& channels, const Term& term)
{
    std::vector<double> sums(channels.length);
    for (std::size_t outer = 0; outer < channels.outer; ++outer) {
        const std::size_t row = outer * channels.length;
        if (channels.inner == 1) {
            for (std::size_t i = 0; i < sums.size(); ++i)
                sums[i] += term(row + i);
            continue;
        }
        for (std::size_t i = 0; i < sums.size(); ++i)
            sums[i] +=
                sumInLanes(channels.inner, [&, first = (row + i) * channels.inner](std::size_t k) {
                    return term(first + k);
                });
    }
    return sums;
}

std::vector<double> productsByChannel(const Tensor& a, const Tensor& b, const Grouping& channels)
{
    return sumsByChannel(channels,
                         [left = a.values<float>(), right = b.values<float>()](std::size_t i) {
                             return left[i] * right[i];
                         });
}

WeightGain gainOfWeight(const Tensor& gradient, std::optional<std::int64_t> channelAxis)
{
    const Grouping channels = channelsOf(gradient, channelAxis);
    WeightGain gain{productsByChannel(gradient, gradient, channels), {}};
    const std::size_t each = channels.length * channels.inner;
    for (std::size_t outer = 0; outer < channels.outer; ++outer) {
        const auto square = [values = gradient.values<float>().subspan(outer * each)](
                                std::size_t i) { return values[i] * values[i]; };
        if (channels.inner == 1)
            gain.byPosition.push_back(sumInLanes(each, square));
        else
            std::ranges::copy(
                sumsByChannel({.outer = channels.length, .length = channels.inner}, square),
                std::back_inserter(gain.byPosition));
    }
    return gain;
}

/// A matrix's gradient is X^T G. With few rows, its squares are summed more cheaply through the
/// products of the rows with each other, and the gradient itself is never held.
std::optional<WeightGain> gainOfMatrix(const BackwardStep& step, const LayerWeight& weight)
{
    if (!operatorOf(step.node).isProduct() || weight.input != 1 || weight.values.rank() != 2
        || step.number("transA") != 0 || step.node.attributeOr("alpha", 1.0F) != 1)
        return std::nullopt;
    const std::int64_t width = step.x().shape().back();
    const std::int64_t outputs = step.y().shape().back();
    const std::int64_t rows = static_cast<std::int64_t>(step.x().size()) / width;
    if (rows >= std::min(width, outputs) / 2)
        return std::nullopt;
    const auto squares = [&](const Tensor& own, const Tensor& other) {
        const Tensor gram = step.op("Gemm", {other, other}, {{"transB", std::int64_t{1}}});
        std::vector<double> sums =
            productsByChannel(own, step.op("MatMul", {gram, own}), channelsOf(own, 1));
        std::ranges::for_each(sums, [](double& sum) { sum = std::max(sum, 0.0); });
        return sums;
    };
    const Tensor x = step.x().reshaped({rows, width});
    const Tensor g = step.g().reshaped({rows, outputs});
    return WeightGain{squares(g, x), squares(x, g)};
}

/// Only the entries that were looked up have a gradient.
std::optional<WeightGain> gainOfTable(const BackwardStep& step, const LayerWeight& table)
{
    if (operatorOf(step.node).kind != LayerKind::Lookup || table.axes.channel != 0)
        return std::nullopt;
    const std::int64_t entries = table.values.shape().front();
    const std::size_t width = table.values.size() / entries;
    std::map<std::int64_t, std::vector<double>> rows;
    for (const float* next = step.g().values<float>().data();
         const std::int64_t entry : toVector<std::int64_t>(step.x(1))) {
        for (double& sum : rows.try_emplace((entry + entries) % entries, width).first->second)
            sum += *next++;
    }
    WeightGain gain{std::vector<double>(entries), std::vector<double>(width)};
    for (const auto& [entry, row] : rows) {
        for (std::size_t i = 0; i < width; ++i) {
            gain.byChannel[entry] += row[i] * row[i];
            gain.byPosition[i] += row[i] * row[i];
        }
    }
    return gain;
}

/// Each run of `length` elements has a scale of its own.
Tensor errorOfRuns(const Tensor& tensor, std::size_t length, bool isSymmetric)
{
    constexpr float roundingOffset = 3 << 22; // Float32 has no fraction at this size.
    Tensor errors = Tensor::allocate(DType::Float32, tensor.shape());
    const std::span<const float> values = tensor.values<float>();
    const std::span<float> all = errors.writable<float>();
    for (std::size_t first = 0; first < tensor.size(); first += length) {
        const std::span<const float> run =
            values.subspan(first, std::min(length, tensor.size() - first));
        Range range;
        for (const float value : run)
            range = {std::min(range.lower, value), std::max(range.upper, value)};
        const float scale =
            std::max(isSymmetric ? range.amax() / 127 : (range.upper - range.lower) / 255, FLT_MIN);
        std::ranges::transform(run, all.begin() + first, [scale](float value) {
            return ((((value / scale) + roundingOffset) - roundingOffset) * scale) - value;
        });
    }
    return errors;
}

/// Each element counts by the eighth power of its size.
double gainOfPeaks(const Tensor& tensor, const Tensor& gradient)
{
    const std::span<const float> values = tensor.values<float>();
    const double power =
        sumInLanes(values.size(), [values](std::size_t i) { return values[i] * values[i]; });
    const auto unit = static_cast<float>(static_cast<double>(values.size()) / power);
    const auto weightOf = [values, unit](std::size_t i) {
        const float square = values[i] * values[i] * unit;
        return (square * square) * (square * square);
    };
    const double weighted =
        sumInLanes(values.size(), [&, slopes = gradient.values<float>()](std::size_t i) {
            return weightOf(i) * slopes[i] * slopes[i];
        });
    const double gain =
        static_cast<double>(values.size()) * weighted / sumInLanes(values.size(), weightOf);
    return std::isfinite(gain) ? gain : 0;
}

ValueGain gainOfValue(const Tensor& values, const Tensor& gradient, std::int64_t channelAxis)
{
    const Grouping channels = channelsOf(gradient, channelAxis);
    ValueGain gain{
        productsByChannel(gradient, gradient, channels),
        sumsByChannel(channels,
                      [slopes = gradient.values<float>()](std::size_t i) { return slopes[i]; }),
        {},
        gainOfPeaks(values, gradient)};
    std::ranges::for_each(gain.shared, [](double& sum) { sum *= sum; });
    return gain;
}

ValueGain gainOfInput(const TapedModel& subject, const Layer& layer, const LayerActivation& input,
                      const Tensor& x, const Tensor& gradient)
{
    const auto observed = subject.channelAxes.find(input.name);
    ValueGain gain = gainOfValue(
        x, gradient, observed != subject.channelAxes.end() ? observed->second : input.channelAxis);
    const Grouping channels = channelsOf(x, input.channelAxis);
    const auto noiseOf = [&](const Tensor& errors) {
        const std::vector<double> sums = productsByChannel(gradient, errors, channels);
        return std::inner_product(sums.begin(), sums.end(), sums.begin(), 0.0);
    };
    const bool hasRows = channels.inner == 1 && !layer.weights.empty();
    // In generation, the whole tensor is one token's row.
    const bool isOneRow = hasRows && subject.model.isStepped(layer);
    gain.dynamic.assign(3, noiseOf(errorOfRuns(x, isOneRow ? channels.length : x.size(), false)));
    if (hasRows) {
        gain.dynamic[static_cast<std::size_t>(DynamicScale::Token)] =
            noiseOf(errorOfRuns(x, channels.length, true));
        gain.dynamic[static_cast<std::size_t>(DynamicScale::Block)] =
            noiseOf(errorOfRuns(x, measuredBlockSize, true));
        gain.dynamic.push_back(noiseOf(errorOfRuns(x, measuredLongBlockSize, true)));
    }
    return gain;
}

void mergeValue(ValueGain& total, const ValueGain& more)
{
    mergeSums(total.varying, more.varying);
    mergeSums(total.shared, more.shared);
    mergeSums(total.dynamic, more.dynamic);
    total.ofPeaks += more.ofPeaks;
}

void divide(std::vector<double>& values, double divisor)
{
    for (double& value : values)
        value = divisor > 0 ? value / divisor : 0;
}

} // namespace

Tensor errorOfBytes(const Tensor& values)
{
    return errorOfRuns(values, values.size(), false);
}

GainSums::GainSums(const TapedModel& subject, bool spansRuns)
    : m_subject(subject)
    , m_spansRuns(spansRuns)
{
}

void GainSums::add(const std::string& value, const Tensor& values, const Tensor& gradient)
{
    if (const auto observed = m_subject.channelAxes.find(value);
        observed != m_subject.channelAxes.end() && isGiven(gradient))
        mergeValue(m_sums.values[value],
                   gainOfValue(convert(values, DType::Float32), gradient, observed->second));
}

void GainSums::addWeights(const Layer& layer, const BackwardStep& step)
{
    const auto portOf = [&](const LayerWeight& weight) {
        const auto owner = m_subject.owners.find(layer.result);
        return owner != m_subject.owners.end() ? owner->second : Port(layer.result, weight.input);
    };
    BackwardStep ofWeights = step;
    ofWeights.wanted.assign(step.inputs.size(), false);
    for (const LayerWeight& weight : layer.weights) {
        std::optional<WeightGain> gain = m_spansRuns ? std::nullopt : gainOfMatrix(step, weight);
        gain = gain ? gain : gainOfTable(step, weight);
        ofWeights.wanted[weight.input] = !gain;
        if (gain)
            mergeGains(m_sums, {.weights = {{portOf(weight), *gain}}});
    }
    const std::vector<Tensor> gradients = gradientsAtInputs(ofWeights);
    for (const LayerWeight& weight : layer.weights) {
        if (!ofWeights.wanted[weight.input] || !isGiven(gradients[weight.input]))
            continue;
        Tensor gradient = gradients[weight.input];
        if (weight.joinedGroups > 1)
            gradient = byOutputChannel(step.node, {.values = gradient}).values;
        const Port port = portOf(weight);
        if (!m_spansRuns)
            mergeGains(m_sums, {.weights = {{port, gainOfWeight(gradient, weight.axes.channel)}}});
        else if (const auto [known, isNew] = m_gradients.try_emplace(port, gradient, &weight);
                 !isNew)
            known->second.first = combined(known->second.first, gradient, std::plus());
    }
}

void GainSums::add(const BackwardStep& step, const std::vector<Tensor>& leaving)
{
    for (std::size_t i = 0; i < step.gradients.size(); ++i)
        add(step.node.outputs[i], step.outputs[i], step.gradients[i]);
    const auto found = m_subject.layers.find(step.node.firstOutput());
    if (found == m_subject.layers.end() || step.node.op.empty())
        return;
    const Layer& layer = *found->second;
    addWeights(layer, step);
    for (const LayerActivation& input : layer.allInputs()) {
        if (m_subject.hasActivations && isGiven(leaving.at(input.input)))
            mergeValue(
                m_sums.inputs[{layer.result, input.input}],
                gainOfInput(m_subject, layer, input, step.x(input.input), leaving[input.input]));
    }
}

Gains GainSums::finish() &&
{
    for (const auto& [port, summed] : m_gradients)
        m_sums.weights[port] = gainOfWeight(summed.first, summed.second->axes.channel);
    return std::move(m_sums);
}

void mergeGains(Gains& total, const Gains& more)
{
    for (const auto& [port, gain] : more.weights) {
        mergeSums(total.weights[port].byChannel, gain.byChannel);
        mergeSums(total.weights[port].byPosition, gain.byPosition);
    }
    for (const auto& [port, gain] : more.inputs)
        mergeValue(total.inputs[port], gain);
    for (const auto& [name, gain] : more.values)
        mergeValue(total.values[name], gain);
}

void finishGains(Gains& sums, double signal)
{
    for (auto& [port, gain] : sums.weights) {
        const auto positions = static_cast<double>(gain.byPosition.size());
        divide(gain.byChannel, positions);
        divide(gain.byPosition, totalOf(gain.byPosition) / positions);
    }
    divideGains(sums, signal);
}

void divideGains(Gains& gains, double divisor)
{
    for (auto& [port, gain] : gains.weights)
        divide(gain.byChannel, divisor);
    const auto divideAll = [divisor](ValueGain& gain) {
        for (std::vector<double>* part : {&gain.varying, &gain.shared, &gain.dynamic})
            divide(*part, divisor);
        gain.ofPeaks = divisor > 0 ? gain.ofPeaks / divisor : 0;
    };
    for (auto& [port, gain] : gains.inputs)
        divideAll(gain);
    for (auto& [name, gain] : gains.values)
        divideAll(gain);
}

} // namespace quantscope
