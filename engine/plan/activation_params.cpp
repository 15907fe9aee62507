#include "engine/plan/activation_params.h"

#include "engine/quant/range_methods.h"

namespace quantscope {

std::optional<std::string> whyNotQuantizable(const ActivationSummary* summary, const Scheme& scheme)
{
    if (summary != nullptr && summary->values().nonFiniteCount() > 0)
        return "it held NaN or infinity during calibration";
    if (summary == nullptr || summary->values().finiteCount() == 0)
        return "it held no float values during calibration";
    if (scheme.granularity == Granularity::Tensor)
        return std::nullopt;
    if (!summary->hasChannels())
        return "it has no fixed number of channels";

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
    if (scheme.granularity == Granularity::Tensor || summary.channelRanges().size() == 1) {
        const Quantizer quantizer{scheme, scaleRuleFor(scheme, Role::Activation),
                                  Grouping::perTensor({})};
        GroupRanges range(1);
        range.set(0, chooseRange(summary.values(), scheme, quantizer.rule));
        return {scheme, quantizer.paramsFor(range)};
    }
    // The ranges are exact; a method that narrows them has only the sampled rows to go by.
    const Tensor rows = summary.sampledRows();
    QuantParams params =
        backend.chooseParams(rows, quantizerForRows(scheme, rows), summary.channelRanges());
    params.grouping = Grouping::perChannel({rows.shape().back()}, 0);
    return {scheme, std::move(params),
            static_cast<std::int64_t>(resolveAxis(summary.channelAxis(), summary.rank()))};
}

} // namespace quantscope
