#include "engine/diagnose/trials.h"

#include "engine/measure/evaluator.h"
#include "engine/plan/edges.h"
#include "engine/workspace/exporting.h"

#include <algorithm>
#include <utility>

namespace quantscope {

Trials::Trials(Workspace workspace, const Destination& destination,
               std::shared_ptr<const SampleSource> source, const Job& job, Reuse reuse)
    : m_workspace(std::move(workspace))
    , m_destination(destination)
    , m_wantsSegments(reuse == Reuse::Activations && !m_workspace.evaluator().isStream()
                      && !m_workspace.evaluator().stepsThroughCache(job))
{
    const Evaluator whole = m_workspace.evaluator().on(std::move(source));
    if (whole.outputs(job).empty())
        throw badInput(
            "The model has no output that can be compared, so there is no error to measure.");
    m_evaluator = std::make_shared<Evaluator>(whole.forTrials(job));
    m_evaluator->fillCache(job);
}

void Trials::cutIntoSegments(const Job& job)
{
    std::vector<Feed> feeds(samples()->feedCount());
    std::ranges::generate(feeds, samples()->read());
    try {
        m_segments.emplace(m_evaluator->runtime(), m_workspace.model(), std::move(feeds),
                           m_evaluator->outputs(job), job);
    } catch (const Error&) {
        // A graph that cannot be cut is run whole.
        job.throwIfCancelled();
    }
}

const std::shared_ptr<const SampleSource>& Trials::samples() const
{
    return m_evaluator->samples();
}

Plan Trials::plan(const std::vector<LayerSchemes>& schemes, const Job& job) const
{
    std::vector<LayerSchemes> runnable = schemes;
    for (std::size_t i = 0; i < schemes.size(); ++i) {
        if (!schemes[i].isFloat()
            && whyUnsupported(m_destination, m_workspace.model().layers()[i], schemes[i]))
            runnable[i].form = Form::Qdq;
    }
    return m_workspace.plan(runnable, m_destination, quietly(job));
}

Plan Trials::planAlone(std::size_t layer, const LayerSchemes& schemes, const Job& job) const
{
    std::vector<LayerSchemes> all(m_workspace.model().layers().size());
    all.at(layer) = schemes;
    return plan(all, job);
}

GraphFile Trials::build(const Plan& plan, const Job& job) const
{
    // The caller may have changed the plan's layers.
    Plan wired = plan;
    wireEdges({m_workspace.model(), {}, m_workspace.backend()}, wired);
    return Candidate{m_workspace.model(), wired, m_workspace.backend()}.runnableGraph(job);
}

Comparison Trials::runWhole(Plan plan, const Job& job) const
{
    return evaluatePlan(m_workspace, std::move(plan), {.quality = true, .trialBy = &evaluator()},
                        quietly(job))
        .comparison.value_or(Comparison());
}

Comparison Trials::run(const std::vector<LayerSchemes>& schemes, const Job& job) const
{
    return runWhole(plan(schemes, job), job);
}

std::optional<double> Trials::speedOf(const std::vector<LayerSchemes>& schemes,
                                      const Job& job) const
{
    Plan planned = plan(schemes, job);
    if (executionOf(planned) != Execution::Deployed)
        return std::nullopt;
    return evaluatePlan(m_workspace, std::move(planned), {.time = true, .trialBy = &evaluator()},
                        quietly(job))
        .latency.value_or(Latency())
        .speed();
}

std::optional<Comparison> Trials::runFrom(std::size_t layer, const Plan& plan, const Job& job)
{
    if (std::exchange(m_wantsSegments, false))
        cutIntoSegments(job);
    if (!m_segments || plan.quantized.empty())
        return std::nullopt;
    Segments& segments = *m_segments;
    const Model& model = m_workspace.model();
    segments.moveTo(model.layers()[layer].node, job);
    const auto isInside = [&](const auto& quantized) {
        const std::optional<std::size_t> producer = model.index().producer(quantized.first);
        return producer && segments.presentHolds(*producer);
    };
    if (!std::ranges::all_of(plan.coded, isInside)
        || !std::ranges::all_of(plan.residuals, isInside))
        return std::nullopt;
    try {
        const auto outputsOf =
            segments.load(Candidate{model, plan, m_workspace.backend()}.runnableGraph(job),
                          executionOf(plan), job);
        const Evaluator::Runner runner = [&](std::size_t index, const Feed& /*feed*/) {
            return outputsOf(index);
        };
        return m_evaluator->measure(runner, executionOf(plan), quietly(job));
    } catch (const Error&) {
        // As where the layer changes how many boxes a later node selects.
        job.throwIfCancelled();
        return std::nullopt;
    }
}

Comparison Trials::runAlone(std::size_t layer, const LayerSchemes& schemes, const Job& job)
{
    Plan planned = planAlone(layer, schemes, job);
    if (std::optional<Comparison> result = runFrom(layer, planned, job))
        return *std::move(result);
    return runWhole(std::move(planned), job);
}

} // namespace quantscope
