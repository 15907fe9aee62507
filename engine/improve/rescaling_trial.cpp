#include "engine/improve/rescaling_trial.h"

#include "engine/data/derived_source.h"
#include "engine/evaluate/comparison.h"
#include "engine/export/model_export.h"
#include "engine/improve/input_rows.h"

#include <algorithm>
#include <utility>

namespace quantscope {
namespace {

/// The feeds of a source that are held out, or else the others.
std::shared_ptr<const SampleSource> partOf(const std::shared_ptr<const SampleSource>& source,
                                           bool isHeldOut, const Job& job)
{
    const std::size_t feeds = source->feedCount();
    std::vector<std::size_t> places;
    for (std::size_t i = 0; i < feeds; ++i) {
        if (feeds == 1 || holdsOut(i, feeds) == isHeldOut)
            places.push_back(i);
    }
    return selectFeeds(source, std::move(places), {{}, job.stop});
}

class Trial {
public:
    Trial(const RescalingInput& input, const std::shared_ptr<const SampleSource>& source)
        : m_input(input)
        , m_fitting(partOf(source, false, input.job))
        , m_heldOut(partOf(source, true, input.job))
        , m_reference(input.model.file(), referenceExecution(input.model))
        , m_plain(sqnrOf(input.model))
    {
    }

    [[nodiscard]] Sqnr plain() const { return m_plain; }

    /// Of the worst output. The ranges too must not have seen the feeds that judge, or what they
    /// clip would go unnoticed.
    [[nodiscard]] Sqnr sqnrOf(const Model& model) const
    {
        const Backend& backend = m_input.backend;
        const Job job{{}, m_input.job.stop};
        std::vector<LayerSchemes> schemes(model.layers().size());
        std::ranges::transform(m_input.plan.layers, schemes.begin(), &LayerPlan::asked);
        const Destination& destination = m_input.plan.destination;
        const Calibration calibration = needsCalibration(model, schemes, true, destination)
            ? calibrate(model, *m_fitting, backend, job)
            : Calibration();
        const Plan plan = makePlan(model, schemes, destination, &calibration, backend, job);
        const Session candidate(buildQuantizedModel(model, plan, Lowering::Emulated, backend, job),
                                Execution::Emulated);
        return compareOutputs(m_input.model, m_reference, candidate, *m_heldOut, job)
            .worstSqnr()
            .value_or(Sqnr());
    }

private:
    const RescalingInput& m_input;
    std::shared_ptr<const SampleSource> m_fitting;
    std::shared_ptr<const SampleSource> m_heldOut;
    Session m_reference;
    Sqnr m_plain;
};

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

Rescaled rescaleByTrial(RecoveryStep step, const RescalingInput& input,
                        const std::shared_ptr<const SampleSource>& source)
{
    const bool isSmooth = step == RecoveryStep::Smooth;
    if (source == nullptr || !input.isJudged())
        return isSmooth ? smooth(input, 1) : equalize(input);

    const std::vector<float> limits = isSmooth ? std::vector{1.0F, 0.5F, 0.25F} : std::vector{1.0F};
    std::optional<Trial> trial;
    Rescaled best;
    Sqnr bestSqnr;
    for (const float limit : limits) {
        Rescaled tried = isSmooth ? smooth(input, limit) : equalize(input);
        if (!tried.model && !trial)
            return tried;
        if (!tried.model
            || std::ranges::equal(tried.notes, best.notes, {}, &RecoveryNote::detail,
                                  &RecoveryNote::detail))
            continue;
        input.job.report("Trying the rescaled model");
        const Sqnr sqnr = (trial ? *trial : trial.emplace(input, source)).sqnrOf(*tried.model);
        if (!best.model || sqnr.rank() > bestSqnr.rank()) {
            best = std::move(tried);
            bestSqnr = sqnr;
        }
    }
    if (trial && bestSqnr.rank() < trial->plain().rank())
        return withdrawn(std::move(best), trial->plain(), bestSqnr);
    return best;
}

} // namespace quantscope
