#include "engine/diagnose/evidence.h"

#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <utility>

namespace quantscope {
namespace {

constexpr double deadRatio = 4;
constexpr double rangeRatio = 8;
constexpr double outlierRatio = 10;
constexpr double clippingShare = 0.8;
constexpr double zeroShare = 0.5;
constexpr double coverageRatio = 1.25;
constexpr double hintRatio = 1.02;
constexpr double biasLossDb = 6;

std::string percent(double share)
{
    return formatBrief(100 * share) + '%';
}

/// Of the magnitudes that are not 0; 0 if there are none.
double quantileOf(std::vector<float> values, double share)
{
    std::erase(values, 0.0F);
    if (values.empty())
        return 0;
    std::ranges::transform(values, values.begin(), [](float value) { return std::abs(value); });
    const auto at = values.begin()
        + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size() - 1));
    std::ranges::nth_element(values, at);
    return *at;
}

double quantileOf(const ValueSummary& summary, double share)
{
    double left = share * static_cast<double>(summary.finiteCount() - summary.zeroCount());
    for (const ValueSummary::Bin& bin : summary.magnitudeBins()) {
        left -= bin.upper > 0 ? static_cast<double>(bin.count) : 0;
        if (left <= 0)
            return bin.upper;
    }
    return 0;
}

std::vector<float> peaksOf(const GroupRanges& channels)
{
    std::vector<float> peaks(channels.size());
    for (std::size_t i = 0; i < peaks.size(); ++i)
        peaks[i] = channels[i].lower <= channels[i].upper ? channels[i].withZero().amax() : 0;
    return peaks;
}

std::size_t placeOfGreatest(const std::vector<float>& values)
{
    return std::ranges::max_element(values) - values.begin();
}

/// One quantized tensor, in the terms that weights and activations share.
struct Subject {
    Role role;
    std::string name; ///< As the subject of a sentence.
    ValueSummary values;
    ErrorStats errors;
    bool hasOneScale = false;
    std::vector<float> channelPeaks;  ///< Empty where it has no channels.
    std::vector<float> widestChannel; ///< Its values, or a sample of them.
};

class Gatherer {
public:
    Gatherer(const Workspace& workspace, const Layer& layer, const Job& job)
        : m_backend(workspace.backend())
        , m_calibration(*workspace.calibration(job))
        , m_layer(layer)
        , m_job(job)
    {
    }

    void examine(const LayerWeight& weight, const Quantizer& quantizer)
    {
        const Tensor& values = weight.values;
        const QuantizedTensor rounded = m_backend.quantize(values, quantizer, m_job);
        Subject subject{.role = Role::Weight,
                        .name = "the weight " + inQuotes(weight.name),
                        .errors = m_backend.measure(values, rounded.params, {}).totals,
                        .hasOneScale = rounded.params.scales.size() == 1};
        m_backend.summarize(values, subject.values);
        if (const std::optional<std::int64_t> axis = weight.axes.channel) {
            subject.channelPeaks =
                peaksOf(m_backend.ranges(values, Grouping::perChannel(values.shape(), *axis)));
            subject.widestChannel = toVector<float>(take(
                values, *axis, {static_cast<std::int64_t>(placeOfGreatest(subject.channelPeaks))}));
        }
        if (!findDeadChannels(subject, weight))
            examineSpread(subject);
        examineClipping(subject);
        examineCodes(subject, values, rounded, {});
    }

    void examine(const std::string& value, bool isResult, const ActivationParams& params,
                 const Calibration* evaluated)
    {
        m_result = isResult ? value : "";
        const ActivationSummary* summary = m_calibration.find(value);
        if (summary == nullptr)
            return;
        Subject subject{
            .role = Role::Activation,
            .name = (isResult ? "the result " : "the input ") + inQuotes(value),
            .values = summary->values(),
            .errors = analyzeActivation(*summary, params.scheme, Detail::Figures, m_backend).stats,
            .hasOneScale = params.scheme.granularity == Granularity::Tensor};
        if (summary->hasChannels()) {
            subject.channelPeaks = peaksOf(summary->channelRanges());
            subject.widestChannel = toVector<float>(
                take(summary->sampledRows(), 1,
                     {static_cast<std::int64_t>(placeOfGreatest(subject.channelPeaks))}));
        }
        examineSpread(subject);
        examineClipping(subject);
        if (const ActivationSummary* seen = evaluated != nullptr ? evaluated->find(value) : nullptr;
            seen != nullptr && !params.scheme.dynamic)
            examineCoverage(subject, params, *seen);
        if (params.isPerTensor())
            examineCodes(subject, params.params);
    }

    void add(Cause cause, Role role, std::string text, std::optional<Range> range = {},
             bool isHint = false)
    {
        if (std::ranges::none_of(m_found, [&](const Evidence& known) {
                return known.cause == cause && known.role == role && known.result == m_result;
            }))
            m_found.push_back({cause, role, std::move(text), range, isHint, m_result});
    }

    [[nodiscard]] std::vector<Evidence> result()
    {
        std::ranges::stable_sort(m_found, {}, &Evidence::cause);
        return std::move(m_found);
    }

private:
    /// Whether slices of the weight along `axis` that make no difference set its scales. `value`
    /// has a channel for each slice.
    bool findDead(const Subject& subject, const Tensor& weight, std::int64_t axis,
                  const std::string& value, bool isOutput)
    {
        const ActivationSummary* summary = m_calibration.find(value);
        if (summary == nullptr || !summary->hasChannels()
            || std::cmp_not_equal(summary->channelRanges().size(), weight.shape()[axis]))
            return false;
        std::vector<float> live =
            peaksOf(m_backend.ranges(weight, Grouping::perChannel(weight.shape(), axis)));
        std::vector<float> dead(live.size());
        for (std::size_t i = 0; i < live.size(); ++i) {
            const Range seen = summary->channelRanges()[i];
            if (seen.lower == seen.upper && (isOutput || seen.upper == 0))
                std::swap(live[i], dead[i]);
        }
        const float needed = std::ranges::max(live);
        const std::size_t worst = placeOfGreatest(dead);
        if (needed == 0 || dead[worst] < deadRatio * needed)
            return false;
        add(Cause::DeadChannel, Role::Weight,
            concat(isOutput ? "Output" : "Input", " channel ", worst,
                   isOutput ? " never changes" : " is always 0",
                   " on the calibration data, yet its values in ", subject.name, " reach ",
                   formatBrief(dead[worst]), ", which is ", formatBrief(dead[worst] / needed),
                   " times the greatest of any live channel, and they set the scale."),
            Range{-needed, needed});
        return true;
    }

    bool findDeadChannels(const Subject& subject, const LayerWeight& weight)
    {
        if (subject.hasOneScale && weight.axes.channel
            && findDead(subject, weight.values, *weight.axes.channel, m_layer.output, true))
            return true;
        return !m_layer.activations.empty()
            && findDead(subject, weight.values, weight.axes.reduction,
                        m_layer.activations.front().name, false);
    }

    /// Tells a channel that is large throughout from a few large values.
    void examineSpread(const Subject& subject)
    {
        const double peak = subject.values.range().withZero().amax();
        const bool isWideThroughout = peak < rangeRatio * quantileOf(subject.widestChannel, 0.75);
        const double narrow = quantileOf(subject.channelPeaks, 0.25);
        const double bulk = quantileOf(subject.values, 0.95);
        const bool hasOutliers = bulk > 0 && peak >= outlierRatio * bulk;
        if (subject.hasOneScale && narrow > 0 && peak >= rangeRatio * narrow
            && (isWideThroughout || !hasOutliers)) {
            add(Cause::ChannelRanges, subject.role,
                concat("The channels of ", subject.name, " share one scale. Channel ",
                       placeOfGreatest(subject.channelPeaks), " reaches ", formatBrief(peak),
                       ", while a quarter of them stay within ", formatBrief(narrow), ", which is ",
                       formatBrief(peak / narrow), " times less."));
        } else if (hasOutliers && (subject.hasOneScale || !isWideThroughout)
                   && !isMostlyClipping(subject.errors)) {
            add(Cause::Outliers, subject.role,
                concat("A few values of ", subject.name, " set the scale: the greatest is ",
                       formatBrief(peak), ", while 95% of those that are not 0 stay within ",
                       formatBrief(bulk), '.'));
        }
    }

    static bool isMostlyClipping(const ErrorStats& errors)
    {
        return errors.noise > 0 && errors.clippingNoise >= clippingShare * errors.noise;
    }

    void examineClipping(const Subject& subject)
    {
        const ErrorStats& errors = subject.errors;
        if (isMostlyClipping(errors))
            add(Cause::Clipping, subject.role,
                concat("The range cuts off ", percent(errors.clippedFraction()),
                       " of the values of ", subject.name, ", and they make ",
                       percent(errors.clippingNoise / errors.noise), " of its error."));
    }

    void examineCoverage(const Subject& subject, const ActivationParams& params,
                         const ActivationSummary& seen)
    {
        const Range known = subject.values.range().withZero();
        const Range met = seen.values().range().withZero();
        const Range both{std::min(known.lower, met.lower), std::max(known.upper, met.upper)};
        if (both.upper <= hintRatio * known.upper && both.lower >= hintRatio * known.lower)
            return;
        // A few clipped values can be the very ones that the answer hangs on.
        const bool isHint = both.upper - both.lower < coverageRatio * (known.upper - known.lower)
            || (params.isPerTensor()
                && !isMostlyClipping(
                    analyzeStored(seen, params.params, Detail::Figures, m_backend).stats));
        add(Cause::Coverage, Role::Activation,
            concat("On the evaluation data ", subject.name, " runs from ", formatBrief(met.lower),
                   " to ", formatBrief(met.upper), ", but calibration saw only ",
                   formatBrief(known.lower), " to ", formatBrief(known.upper),
                   ", so the rest is clipped. Calibrate on samples that are more like these."),
            both, isHint);
    }

    /// Each of `values` stands for as many as `counts` says, or else for itself.
    void examineCodes(const Subject& subject, const Tensor& values, const QuantizedTensor& rounded,
                      const std::vector<std::uint64_t>& counts)
    {
        const Tensor restored = m_backend.dequantize(rounded);
        double present = 0;
        double lost = 0;
        for (std::size_t i = 0; i < values.size(); ++i) {
            if (floatAt(values, i) == 0)
                continue;
            const auto count = static_cast<double>(counts.empty() ? 1 : counts[i]);
            present += count;
            lost += floatAt(restored, i) == 0 ? count : 0;
        }
        if (lost > 0 && lost >= zeroShare * present)
            add(Cause::RoundedToZero, subject.role,
                concat("Of the values of ", subject.name, " that are not 0, ",
                       percent(lost / present), " are rounded to 0."));

        const std::vector<std::int32_t> codes = unpackCodes(rounded.codes);
        const std::size_t used = std::unordered_set(codes.begin(), codes.end()).size();
        const std::uint64_t available = std::uint64_t{1} << infoOf(rounded.params.format).bits;
        if (4 * used <= std::min({available, std::uint64_t{256}, subject.values.finiteCount() / 2}))
            add(Cause::FewCodes, subject.role,
                concat("The values of ", subject.name, " get only ", used, " of ", available,
                       " codes."));
    }

    void examineCodes(const Subject& subject, QuantParams params)
    {
        std::vector<float> values;
        std::vector<std::uint64_t> counts;
        for (const auto& [value, count] : subject.values.points()) {
            values.push_back(value);
            counts.push_back(count);
        }
        const Tensor points = Tensor::from({std::ssize(values)}, values);
        params.grouping = Grouping::perTensor(points.shape());
        examineCodes(subject, points, m_backend.quantize(points, std::move(params)), counts);
    }

    const Backend& m_backend;
    const Calibration& m_calibration;
    const Layer& m_layer;
    const Job& m_job;
    std::string m_result; ///< The one that is being examined, if any is.
    std::vector<Evidence> m_found;
};

struct CauseNames {
    std::string_view name;
    std::string_view title;
};

constexpr std::array causeNames{
    CauseNames{"nonfinite", "Output not finite"},
    CauseNames{"calibration_coverage", "Calibration does not cover the data"},
    CauseNames{"bias_overflow", "Bias overflow"},
    CauseNames{"dead_channel", "Dead channel"},
    CauseNames{"channel_ranges", "Channels of very different range"},
    CauseNames{"outliers", "Outliers set the scale"},
    CauseNames{"clipping", "Heavy clipping"},
    CauseNames{"rounded_to_zero", "Values rounded to zero"},
    CauseNames{"few_codes", "Few codes in use"}};

} // namespace

std::string_view nameOf(Cause cause)
{
    return causeNames.at(static_cast<std::size_t>(cause)).name;
}

std::string_view titleOf(Cause cause)
{
    return causeNames.at(static_cast<std::size_t>(cause)).title;
}

std::vector<Evidence> gatherEvidence(const Workspace& workspace, const Plan& whole,
                                     std::size_t layer, const std::string& result,
                                     const Calibration* evaluated, const Job& job)
{
    const LayerPlan& plan = whole.layers.at(layer);
    const Layer& subject = workspace.model().layers().at(layer);
    Gatherer gatherer(workspace, subject, job);
    for (std::size_t i = 0; i < plan.weights.size(); ++i) {
        // What the overflow guard does to the weight is evidence of its own.
        if (std::optional<Quantizer> quantizer = plan.weights[i]) {
            quantizer->minScales.clear();
            gatherer.examine(subject.weights[i], *quantizer);
        }
    }
    for (std::size_t i = 0; i < plan.inputs.size(); ++i) {
        if (const std::optional<ActivationParams>& params = plan.inputs[i])
            gatherer.examine(subject.activations[i].name, false, *params, evaluated);
    }
    if (!plan.bias.empty()) {
        const auto weightSqnr = [&](const Scheme& activations) {
            return workspace
                .analyze(layer, {plan.asked.weights, activations}, Detail::Figures, job,
                         whole.destination)
                .sqnr();
        };
        const Sqnr guarded = weightSqnr(plan.asked.activations);
        if (const Sqnr free = weightSqnr({}); guarded.rank() + biasLossDb < free.rank())
            gatherer.add(
                Cause::BiasOverflow, Role::Activation,
                concat("The bias, of up to ", formatBrief(quantileOf(plan.bias, 1)),
                       ", would overflow int32 at the scale of the input times the weight. The "
                       "weight's scale is widened to prevent that, which lowers its SQNR from ",
                       toString(free), " to ", toString(guarded), '.'));
    }
    if (const auto group = std::ranges::find(whole.groups, result, &QuantizerGroup::value);
        group != whole.groups.end())
        gatherer.examine(result, true, group->params, evaluated);
    return gatherer.result();
}

} // namespace quantscope
