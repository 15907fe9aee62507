#include "engine/plan/activation_params.h"

#include "engine/quant/range_methods.h"

#include <algorithm>

namespace quantscope {
namespace {

ActivationParams chooseStage(const ActivationSummary& summary, const Scheme& scheme,
                             const Backend& backend)
{
    const Quantizer single{scheme, scaleRuleFor(scheme, Role::Activation), Grouping::perTensor({})};
    ActivationParams result{scheme, single.forTensorRange(summary.values().range()).blankParams()};
    if (scheme.isPerToken()) {
        result.axis = summary.channelAxis();
    } else if (scheme.granularity != Granularity::Tensor) {
        result.axis = static_cast<std::int64_t>(resolveAxis(summary.channelAxis(), summary.rank()));
        result.rank = summary.rank();
        result.channels = static_cast<std::int64_t>(summary.channelRanges().size());
    }
    if (scheme.dynamic || scheme.granularity == Granularity::Block)
        return result;
    if (result.channels <= 1) {
        GroupRanges range(1);
        range.set(0, chooseRange(summary.values(), scheme, single.rule));
        return {scheme, single.paramsFor(range)};
    }
    // The ranges are exact; a method that narrows them has only the sampled rows to go by.
    const Tensor rows = summary.sampledRows();
    result.params =
        backend.chooseParams(rows, quantizerForRows(scheme, rows), summary.channelRanges());
    result.params.grouping = Grouping::perChannel({result.channels}, 0);
    return result;
}

} // namespace

bool needsNoCalibration(const Scheme& scheme)
{
    return std::ranges::all_of(scheme.stages(), [](const Scheme& stage) {
        return stage.isNone() || stage.isPerToken()
            || (stage.granularity == Granularity::Tensor
                && (stage.dynamic || stage.method == RangeMethod::Fixed));
    });
}

std::optional<std::string> whyNotQuantizable(const ActivationSummary* summary, const Scheme& scheme)
{
    if (summary != nullptr && summary->values().nonFiniteCount() > 0)
        return "it held NaN or infinity during calibration";
    if (summary == nullptr || summary->values().finiteCount() == 0)
        return "it held no float values during calibration";
    for (const Scheme& later : scheme.laterStages) {
        if (std::optional<std::string> obstacle = whyNotQuantizable(summary, later))
            return obstacle;
    }
    if (scheme.granularity == Granularity::Tensor)
        return std::nullopt;
    if (!summary->hasChannels())
        return "its calibration has no fixed number of channels";

    const auto rank = static_cast<std::int64_t>(summary->rank());
    const auto channelAxis =
        static_cast<std::int64_t>(resolveAxis(summary->channelAxis(), summary->rank()));
    if (scheme.axis && scheme.axis != channelAxis && scheme.axis != channelAxis - rank)
        return concat("it was calibrated along its channel axis, ", channelAxis,
                      ", and not along axis ", *scheme.axis);
    return std::nullopt;
}

Quantizer quantizerForRows(const Scheme& scheme, const Tensor& rows)
{
    Scheme alongRows = scheme;
    alongRows.axis.reset();
    return Quantizer::fit(alongRows, Role::Activation, rows.shape(), {1, 1});
}

ActivationParams chooseActivationParams(const ActivationSummary& summary, const Scheme& scheme,
                                        const Backend& backend)
{
    ActivationParams result = chooseStage(summary, scheme, backend);
    for (const Scheme& later : scheme.laterStages)
        result.laterStages.push_back(chooseStage(summary, later, backend));
    return result;
}

} // namespace quantscope
