#include "engine/recover/rescaling_trial.h"

#include "engine/calibrate/calibrated_model.h"
#include "engine/recover/rotation.h"

#include <algorithm>
#include <utility>

namespace quantscope {
namespace {

class RescalingTrial {
public:
    RescalingTrial(const RescalingInput& input, const Evaluator& evaluator)
        : m_input(input)
        , m_split(splitSamples(evaluator.samples(), evaluator.isStream()))
        , m_judge(evaluator.forSearch(m_split.heldOut))
        , m_plain(figuresOf(evaluator.model()))
    {
    }

    [[nodiscard]] const Comparison& plain() const { return m_plain; }

    /// The ranges too must not have seen the feeds that judge, or what they clip would go
    /// unnoticed.
    [[nodiscard]] Comparison figuresOf(const std::shared_ptr<const Model>& model) const
    {
        const Job job = quietly(m_input.job);
        const Plan plan =
            makePlan(CalibratedModel(model, m_judge.runtime(), m_split.fitting),
                     askedOf(m_input.plan), m_input.plan.destination, m_input.backend, job);
        return m_judge.measure({*model, plan, m_input.backend}, job);
    }

private:
    const RescalingInput& m_input;
    SampleSplit m_split;
    Evaluator m_judge;
    Comparison m_plain;
};

using Variant = std::function<Rescaled()>;

/// The ways of taking the step. The first is the one to take where none can be tried.
std::vector<Variant> variantsOf(RecoveryStep step, const RescalingInput& input)
{
    if (step == RecoveryStep::Equalize)
        return {[&input] { return equalize(input); }};
    if (step == RecoveryStep::Rotate)
        return {[&input] { return rotate(input); }};
    bool isForRotation = false;
    for (std::size_t i = 0; input.rotatesNext && !isForRotation && i < input.plan.layers.size();
         ++i)
        isForRotation = !whyNotRotatable(input, i);
    std::vector<Variant> variants;
    for (const float limit : isForRotation ? std::vector{0.5F} : std::vector{1.0F, 0.5F, 0.25F})
        variants.emplace_back([&input, limit] { return smooth(input, limit); });
    return variants;
}

Rescaled withdrawn(Rescaled rescaled, Sqnr before, Sqnr after)
{
    for (RecoveryNote& note : rescaled.notes) {
        if (std::exchange(note.isApplied, false))
            note.detail = concat("the step would take the model's outputs from ", toString(before),
                                 " to ", toString(after));
    }
    return {nullptr, std::move(rescaled.notes)};
}

} // namespace

Rescaled rescaleByTrial(RecoveryStep step, const RescalingInput& input, const Evaluator* evaluator)
{
    const std::vector<Variant> variants = variantsOf(step, input);
    // Smoothing for a rotation cannot be judged without it.
    if (evaluator == nullptr || !input.isJudged()
        || (step == RecoveryStep::Smooth && input.rotatesNext && variants.size() == 1))
        return variants.front()();

    std::optional<RescalingTrial> trial;
    Rescaled best;
    Sqnr bestSqnr;
    for (const Variant& variant : variants) {
        Rescaled tried = variant();
        if (!tried.model && !trial)
            return tried;
        if (!tried.model
            || std::ranges::equal(tried.notes, best.notes, {}, &RecoveryNote::detail,
                                  &RecoveryNote::detail))
            continue;
        input.job.report("Trying the rewritten model");
        const Sqnr sqnr = (trial ? *trial : trial.emplace(input, *evaluator))
                              .figuresOf(tried.model)
                              .cautiousSqnr()
                              .value_or(Sqnr());
        if (!best.model || sqnr.rank() > bestSqnr.rank()) {
            best = std::move(tried);
            bestSqnr = sqnr;
        }
    }
    if (!trial)
        return best;
    // Smoothing goes by the samples' greatest values. Where erratic figures could hide a loss, its
    // gain must be greater than the margin for chance.
    const Comparison& plain = trial->plain();
    const bool needsProof = step == RecoveryStep::Smooth && plain.isErratic();
    const Sqnr bar = (needsProof ? plain.worstSqnr() : plain.cautiousSqnr()).value_or(Sqnr());
    if (bestSqnr.rank() < bar.rank())
        return withdrawn(std::move(best), bar, bestSqnr);
    return best;
}

} // namespace quantscope
