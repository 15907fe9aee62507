#include "engine/diagnose/findings.h"

#include <algorithm>

namespace quantscope {
namespace {

/// A fix must gain the first, or gain the second and make the part harmless.
constexpr double clearGainDb = 10;
constexpr double leastGainDb = 3;

Scheme& schemeOf(LayerSchemes& schemes, const Evidence& evidence)
{
    if (!evidence.result.empty())
        return schemes.values[evidence.result];
    return evidence.role == Role::Weight ? schemes.weights : schemes.activations;
}

std::vector<std::string> partsThatMayHelp(const Evidence& evidence)
{
    switch (evidence.cause) {
    case Cause::DeadChannel:
    case Cause::ChannelRanges:
        return {"channel"};
    case Cause::Outliers:
        return {"mse", "p99.99", "p99.9", "p99", "block32"};
    case Cause::Clipping:
        return {"minmax", "mse"};
    case Cause::RoundedToZero:
    case Cause::FewCodes:
        return {"minmax", "asym", "channel", "mse", "p99.9"};
    default:
        return {};
    }
}

/// Those that cost the least in size and speed come first.
std::vector<Scheme> schemesThatMayHelp(const Scheme& scheme, const Evidence& evidence)
{
    std::vector<Scheme> schemes;
    for (const std::string& part : partsThatMayHelp(evidence))
        schemes.push_back(withPart(scheme, part, evidence.role));
    if (const std::optional<Range>& range = evidence.neededRange;
        range && evidence.cause == Cause::Coverage)
        schemes.push_back(
            withPart(scheme, concat("range=", range->lower, "..", range->upper), evidence.role));
    else if (range && isClippable(scheme))
        schemes.push_back(clippedTo(scheme, *range));
    if (evidence.isHint)
        return schemes;
    schemes.push_back(widened(scheme, evidence.role));
    schemes.emplace_back();
    return schemes;
}

std::string describeFix(const LayerSchemes& before, LayerSchemes after, const Evidence& evidence)
{
    if (after.isFloat() && evidence.result.empty())
        return "Leave the layer in float.";
    const bool isOfWeights = before.weights != after.weights;
    const Scheme& scheme = schemeOf(after, evidence);
    const char* part = isOfWeights ? "weights" : "activations";
    if (!evidence.result.empty())
        part = "result";
    if (scheme.isNone())
        return concat("Leave its ", part, " in float.");
    return concat("Quantize its ", part, " as ",
                  inQuotes(toString(scheme, isOfWeights ? Role::Weight : Role::Activation)), '.');
}

/// Whether the part that the evidence is about does harm. A bias overflows only with both
/// quantized.
bool bearsOut(const Harm& alone, const Evidence& evidence)
{
    // Clipped new data is worth knowing of even where the output still seems sound.
    if (evidence.cause == Cause::Coverage)
        return true;
    if (!evidence.result.empty())
        return isHarmful(alone.result);
    if (evidence.cause == Cause::BiasOverflow)
        return isHarmful(alone.whole);
    return isHarmful(evidence.role == Role::Weight ? alone.weights : alone.activations);
}

} // namespace

LayerSchemes onlyResult(const Plan& plan, const std::string& result)
{
    return {.values = {
                {result,
                 std::ranges::find(plan.groups, result, &QuantizerGroup::value)->params.scheme}}};
}

Examiner::Examiner(const Trials& trials, const Plan& plan, Sqnr overall,
                   const Calibration* evaluated)
    : m_trials(trials)
    , m_plan(plan)
    , m_overall(overall)
    , m_evaluated(evaluated)
{
}

Sqnr Examiner::sqnrAlone(std::size_t layer, const LayerSchemes& schemes, const Job& job)
{
    for (const auto& [tried, sqnr] : m_tried) {
        if (tried == schemes)
            return sqnr;
    }
    return m_tried.emplace_back(schemes, sqnrOf(m_trials.runAlone(layer, schemes, job))).second;
}

std::optional<LayerSchemes> Examiner::chooseFix(std::size_t layer, const Evidence& evidence,
                                                const Job& job)
{
    LayerSchemes asked = m_plan.layers[layer].asked;
    if (!evidence.result.empty())
        asked.values.merge(onlyResult(m_plan, evidence.result).values);
    // The other part stays float, lest its error hide the gain.
    const auto measure = [&](const Scheme& scheme) {
        LayerSchemes schemes =
            evidence.cause == Cause::BiasOverflow ? asked : LayerSchemes{.form = asked.form};
        schemeOf(schemes, evidence) = scheme;
        return sqnrAlone(layer, schemes, job).rank();
    };
    const double before = measure(schemeOf(asked, evidence));
    for (const Scheme& scheme : schemesThatMayHelp(schemeOf(asked, evidence), evidence)) {
        LayerSchemes fix = asked;
        schemeOf(fix, evidence) = scheme;
        if (fix == asked
            || whyUnsupported(m_trials.destination(), m_trials.workspace().model().layers()[layer],
                              fix))
            continue;
        try {
            const double after = measure(scheme);
            if (after > before + (after >= harmlessDb ? leastGainDb : clearGainDb))
                return fix;
        } catch (const Error&) {
            // A scheme that this layer cannot take is no fix.
            job.throwIfCancelled();
        }
    }
    if (evidence.isHint)
        return std::nullopt;
    if (evidence.cause == Cause::Coverage && before >= harmlessDb) {
        schemeOf(asked, evidence) = schemesThatMayHelp(schemeOf(asked, evidence), evidence).front();
        return asked;
    }
    if (evidence.result.empty())
        return LayerSchemes();
    schemeOf(asked, evidence) = {};
    return asked;
}

std::vector<Finding> Examiner::findingsFor(std::size_t layer, const Harm& alone,
                                           const std::string& result, const Job& job)
{
    if (!alone.whole)
        return {};
    const LayerPlan& planned = m_plan.layers[layer];
    std::vector<Evidence> found =
        gatherEvidence(m_trials.workspace(), m_plan, layer, result, m_evaluated, job);
    std::erase_if(found, [&](const Evidence& evidence) { return !bearsOut(alone, evidence); });
    if (alone.whole->status == Sqnr::Status::NonFinite) {
        const bool isOfWeights = !alone.activations
            || (alone.weights && alone.weights->status == Sqnr::Status::NonFinite);
        Evidence& evidence =
            found.emplace_back(Cause::NonFinite, isOfWeights ? Role::Weight : Role::Activation);
        evidence.text = "With this layer alone quantized, an output holds NaN or infinity, or "
                        "changes its shape.";
        std::ranges::stable_sort(found, {}, &Evidence::cause);
    }

    m_tried.clear();
    m_tried.emplace_back(planned.asked, *alone.whole);
    std::vector<Finding> findings;
    for (const Evidence& evidence : found) {
        const std::optional<LayerSchemes> chosen = chooseFix(layer, evidence, job);
        if (!chosen)
            continue;
        const LayerSchemes& fix = *chosen;
        std::vector<LayerSchemes> all = askedOf(m_plan);
        all[layer] = fix;
        const auto same = std::ranges::find(findings, fix, &Finding::fix);
        const Sqnr overall =
            same != findings.end() ? same->overall.after : sqnrOf(m_trials.run(all, job));
        const std::optional<double> speed =
            same != findings.end() ? same->speedAfter : m_trials.speedOf(all, job);
        // Any other data is clipped a little somewhere, which is no finding unless it shows.
        const bool isHarmless =
            !isHarmful(evidence.result.empty() ? alone.activations : alone.result);
        if (evidence.isHint && isHarmless && overall.rank() < m_overall.rank() + leastGainDb)
            continue;
        const Gain gain = evidence.result.empty()
            ? Gain{*alone.whole, sqnrAlone(layer, fix, job)}
            : Gain{alone.result.value_or(Sqnr()),
                   sqnrAlone(layer, {.form = fix.form, .values = fix.values}, job)};
        findings.push_back({evidence,
                            fix,
                            describeFix(planned.asked, fix, evidence),
                            gain,
                            {m_overall, overall},
                            std::nullopt,
                            speed});
    }
    return findings;
}

std::string describeSpeedChange(std::optional<double> before, std::optional<double> after)
{
    if (!before || !after)
        return {};
    return concat(" Its speed goes from ", formatFixed(*before, 2), " to ", formatFixed(*after, 2),
                  " times float's.");
}

std::string describeGain(const Finding& finding)
{
    const auto text = [](const Gain& gain) {
        return concat("from ", toString(gain.before), " to ", toString(gain.after));
    };
    return concat(
        "The whole model goes ", text(finding.overall),
        finding.evidence.result.empty() ? ", and this layer alone " : ", and this result alone ",
        text(finding.alone), '.', describeSpeedChange(finding.speedBefore, finding.speedAfter));
}

} // namespace quantscope
