#include "engine/recover/scaled_layer.h"

#include "engine/plan/weight_stages.h"
#include "engine/recover/graph_scaler.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>

namespace quantscope {
namespace {

/// 0.5 dB.
constexpr double clearShare = 0.89;

double squared(double value)
{
    return value * value;
}

} // namespace

std::optional<std::string> whyNotScalable(const RescalingInput& input, std::size_t layer)
{
    const Model& model = input.model;
    const Layer& found = model.layers()[layer];
    if (std::optional<std::string> reason = whyNoMatrix(model, found))
        return reason;
    if (found.dtype != DType::Float32)
        return concat("scaling in ", nameOf(found.dtype), " would change its result");
    if (sharesWeight(model, found))
        return "it shares its weight";
    if (model.graph().nodes[found.node].attributeOr<std::int64_t>("transA", 0) != 0)
        return "it transposes its input";
    const Tensor& weight = found.weights.front().values;
    if (input.backend.ranges(weight, Grouping::perTensor(weight.shape())).hasNonFinite)
        return "its weight holds NaN or infinity";
    const LayerMatrix matrix(model, found);
    if (matrix.inputs() == 1 && matrix.outputs() == 1)
        return "it has a single channel";
    if (input.calibration == nullptr)
        return std::nullopt;
    const ActivationSummary* summary = input.calibration->find(found.activations.front().name);
    if (summary == nullptr || whyNotQuantizable(summary, {}))
        return "its input had no finite range during calibration";
    if (!summary->hasChannels() || summary->channelRanges().size() != matrix.inputs()
        || resolveAxis(summary->channelAxis(), summary->rank()) + matrix.innerAxes + 1
            != summary->rank())
        return "its input was calibrated along another axis";
    return std::nullopt;
}

ScaledLayer::ScaledLayer(const RescalingInput& input, std::size_t layer)
    : m_input(input)
    , m_weight(input.model.layers()[layer].weights.front())
    , m_plan(input.plan.layers[layer])
    , m_matrix(input.model, input.model.layers()[layer])
    , m_means(m_matrix.inputs())
    , m_variances(m_matrix.inputs(), 1)
{
    inputScales.assign(m_matrix.inputs(), 1);
    outputScales.assign(m_matrix.outputs(), 1);
    importance.assign(m_matrix.outputs(), 1);
    if (input.calibration == nullptr)
        return;
    const std::string& value = input.model.layers()[layer].activations.front().name;
    m_summary = input.calibration->find(value);
    if (const auto exact = input.moments.find(value); exact != input.moments.end()
        && exact->second.means.size() == m_means.size() && m_matrix.innerAxes == 0) {
        m_means = exact->second.means;
        m_variances = exact->second.variances;
        return;
    }
    const Tensor rows = m_summary->sampledRows();
    const std::span<const float> values = rows.values<float>();
    const auto count = static_cast<double>(rows.shape().front());
    const std::size_t channels = m_matrix.inputs();
    for (std::size_t i = 0; i < values.size(); ++i)
        m_means[i % channels] += values[i] / count;
    // So few rows may miss a channel that is seldom active; its range shows that it is.
    const GroupRanges& ranges = m_summary->channelRanges();
    for (std::size_t channel = 0; channel < channels; ++channel)
        m_variances[channel] =
            squared(double{ranges.upper[channel]} - ranges.lower[channel]) / (16 * count);
    for (std::size_t i = 0; i < values.size(); ++i)
        m_variances[i % channels] += squared(values[i] - m_means[i % channels]) / count;
}

Tensor ScaledLayer::weight() const
{
    return scaledWeight(m_weight.values, m_matrix, inputScales, outputScales);
}

std::vector<float> ScaledLayer::weightsByInput() const
{
    const Tensor scaled = weight();
    std::vector<float> greatest(m_matrix.inputs());
    m_matrix.forEach([&](std::size_t i, std::size_t /*output*/, std::size_t input) {
        greatest[input] = std::max(greatest[input], std::abs(floatAt(scaled, i)));
    });
    return greatest;
}

std::vector<float> ScaledLayer::weightsByOutput() const
{
    const Tensor scaled = weight();
    std::vector<float> greatest(m_matrix.outputs());
    m_matrix.forEach([&](std::size_t i, std::size_t output, std::size_t /*input*/) {
        greatest[output] = std::max(greatest[output], std::abs(floatAt(scaled, i)));
    });
    return greatest;
}

std::vector<float> ScaledLayer::inputMagnitudes() const
{
    std::vector<float> greatest(m_matrix.inputs());
    for (std::size_t i = 0; m_summary != nullptr && i < greatest.size(); ++i)
        greatest[i] = m_summary->channelRanges()[i].withZero().amax() / inputScales[i];
    return greatest;
}

std::vector<double> ScaledLayer::inputImportance() const
{
    std::vector<double> sums(m_matrix.inputs());
    m_matrix.forEach([&](std::size_t i, std::size_t output, std::size_t input) {
        sums[input] += importance[output] * squared(floatAt(m_weight.values, i));
    });
    return sums;
}

std::vector<double> ScaledLayer::inputNoise() const
{
    const std::size_t channels = m_matrix.inputs();
    std::vector<double> noise(channels);
    if (m_summary == nullptr || !m_plan.quantizesInputs())
        return noise;
    Scheme scheme = m_plan.asked.activations;
    // Headroom scales the noise of all channels alike.
    if (scheme.method == RangeMethod::Headroom)
        scheme.method = RangeMethod::MinMax;
    std::vector<float> values = toVector<float>(m_summary->sampledRows());
    const std::size_t sampled = values.size();
    if (scheme.method == RangeMethod::MinMax) {
        const GroupRanges& ranges = m_summary->channelRanges();
        values.insert(values.end(), ranges.lower.begin(), ranges.lower.end());
        values.insert(values.end(), ranges.upper.begin(), ranges.upper.end());
    }
    for (std::size_t i = 0; i < values.size(); ++i)
        values[i] /= inputScales[i % channels];
    const auto width = static_cast<std::int64_t>(channels);
    const Tensor rows = Tensor::from({std::ssize(values) / width, width}, values);
    const Backend& backend = m_input.backend;
    const Tensor restored =
        backend.dequantize(backend.quantize(rows, quantizerForRows(scheme, rows)));
    const double share =
        (isRoundedTwice ? 2.0 : 1.0) * static_cast<double>(channels) / static_cast<double>(sampled);
    for (std::size_t i = 0; i < sampled; ++i)
        noise[i % channels] +=
            share * squared(double{floatAt(restored, i) - values[i]} * inputScales[i % channels]);
    return noise;
}

double ScaledLayer::noise() const
{
    const Tensor scaled = weight();
    Tensor restored = scaled;
    if (std::optional<Quantizer> quantizer = m_plan.weights.front()) {
        quantizer->minScales.clear();
        restored = m_input.backend.dequantize(
            quantizeInStages(scaled, m_weight.axes, *quantizer, m_input.backend, m_input.job)
                .back());
    }
    const std::vector<double> fromInput = inputNoise();
    std::vector<double> meanErrors(m_matrix.outputs());
    double signal = 0;
    double noise = 0;
    m_matrix.forEach([&](std::size_t i, std::size_t output, std::size_t input) {
        const double energy = squared(floatAt(m_weight.values, i));
        const double error = double{floatAt(restored, i) - floatAt(scaled, i)}
            * outputScales[output] / inputScales[input];
        signal += importance[output] * energy * m_variances[input];
        noise += importance[output]
            * ((squared(error) * m_variances[input]) + (energy * fromInput[input]));
        meanErrors[output] += error * m_means[input];
    });
    for (std::size_t i = 0; !m_input.correctsBias && i < meanErrors.size(); ++i)
        noise += importance[i] * squared(meanErrors[i]);
    return signal > 0 ? noise / signal : 0;
}

bool isClearGain(double before, double after)
{
    return after < clearShare * before;
}

RecoveryNote::Figures figuresOf(double before, double after)
{
    return {Sqnr::from(1, before), Sqnr::from(1, after)};
}

} // namespace quantscope
