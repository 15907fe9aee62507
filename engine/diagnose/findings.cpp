#include "engine/diagnose/findings.h"

#include <algorithm>

namespace quantscope {
namespace {

/// A fix must gain the first, or gain the second and make the part harmless.
constexpr double clearGainDb = 10;
constexpr double leastGainDb = 3;

Scheme& schemeOf(LayerSchemes& schemes, Role role)
{
    return role == Role::Weight ? schemes.weights : schemes.activations;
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

std::string describeFix(const LayerSchemes& before, const LayerSchemes& after)
{
    if (after.isFloat())
        return "Leave the layer in float.";
    const bool isOfWeights = before.weights != after.weights;
    const Scheme& scheme = isOfWeights ? after.weights : after.activations;
    const char* const part = isOfWeights ? "weights" : "activations";
    if (scheme.isNone())
        return concat("Leave its ", part, " in float.");
    return concat("Quantize its ", part, " as ",
                  inQuotes(toString(scheme, isOfWeights ? Role::Weight : Role::Activation)), '.');
}

bool isHarmful(const std::optional<Sqnr>& sqnr)
{
    return sqnr && sqnr->rank() < harmlessDb;
}

/// Whether the part that the evidence is about does harm. A bias overflows only with both
/// quantized.
bool bearsOut(const Harm& alone, const Evidence& evidence)
{
    return evidence.cause == Cause::BiasOverflow
        || isHarmful(evidence.role == Role::Weight ? alone.weights : alone.activations);
}

} // namespace

Scheme widened(const Scheme& scheme, Role role)
{
    const FormatInfo& info = infoOf(scheme.format);
    if (info.bits > 8)
        return {};
    return withPart(scheme, concat(info.isSigned ? "int" : "uint", info.bits < 8 ? 8 : 16), role);
}

Examiner::Examiner(Trials& trials, const Plan& plan, Sqnr overall)
    : m_trials(trials)
    , m_plan(plan)
    , m_overall(overall)
{
}

const Calibration* Examiner::evaluated(const Job& job)
{
    const Workspace& workspace = m_trials.workspace();
    if (workspace.dataSettings().evaluation.empty())
        return nullptr;
    if (!m_evaluated)
        m_evaluated = calibrate(workspace.model(), *m_trials.samples(), workspace.runtime(),
                                workspace.backend(), job);
    return &*m_evaluated;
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
    // The other part stays float, lest its error hide the gain.
    const auto measure = [&](const Scheme& scheme) {
        LayerSchemes schemes =
            evidence.cause == Cause::BiasOverflow ? asked : LayerSchemes{.form = asked.form};
        schemeOf(schemes, evidence.role) = scheme;
        return sqnrAlone(layer, schemes, job).rank();
    };
    const double before = measure(schemeOf(asked, evidence.role));
    for (const Scheme& scheme : schemesThatMayHelp(schemeOf(asked, evidence.role), evidence)) {
        LayerSchemes fix = asked;
        schemeOf(fix, evidence.role) = scheme;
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
    return evidence.isHint ? std::nullopt : std::optional(LayerSchemes());
}

std::vector<Finding> Examiner::findingsFor(std::size_t layer, const Harm& alone, const Job& job)
{
    if (!alone.whole || !isHarmful(alone.whole))
        return {};
    const LayerPlan& planned = m_plan.layers[layer];
    std::vector<Evidence> found = gatherEvidence(m_trials.workspace(), layer, planned,
                                                 m_trials.destination(), evaluated(job), job);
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
    for (Evidence& evidence : found) {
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
        findings.push_back({std::move(evidence),
                            fix,
                            describeFix(planned.asked, fix),
                            {*alone.whole, sqnrAlone(layer, fix, job)},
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
    return concat("The whole model goes ", text(finding.overall), ", and this layer alone ",
                  text(finding.alone), '.',
                  describeSpeedChange(finding.speedBefore, finding.speedAfter));
}

} // namespace quantscope
