#include "engine/diagnose/trials.h"

#include "engine/measure/evaluator.h"
#include "engine/workspace/exporting.h"

namespace quantscope {

Trials::Trials(Workspace workspace, Destination destination, const Job& job)
    : m_workspace(std::move(workspace))
    , m_destination(std::move(destination))
{
    const Evaluator& whole = m_workspace.evaluator();
    if (whole.outputs(job).empty())
        throw badInput(
            "The model has no output that can be compared, so there is no error to measure.");
    m_evaluator = std::make_shared<Evaluator>(whole.forTrials(job));
    m_evaluator->fillCache(job);
}

Plan Trials::plan(const std::vector<LayerSchemes>& schemes, const Job& job) const
{
    std::vector<LayerSchemes> runnable = schemes;
    for (std::size_t i = 0; i < schemes.size(); ++i) {
        if (!schemes[i].isFloat()
            && whyUnsupported(m_destination, m_workspace.model().layers()[i], schemes[i]))
            runnable[i].form = Form::Qdq;
    }
    Plan planned = m_workspace.plan(runnable, m_destination, quietly(job));
    // A layer alone is not to answer for the quantizers between all the others.
    planned.integerGraph.reset();
    return planned;
}

Comparison Trials::run(const std::vector<LayerSchemes>& schemes, const Job& job) const
{
    return evaluatePlan(m_workspace, plan(schemes, job), {.quality = true, .trialBy = &evaluator()},
                        quietly(job))
        .comparison.value_or(Comparison());
}

Comparison Trials::runAlone(std::size_t layer, const LayerSchemes& schemes, const Job& job) const
{
    std::vector<LayerSchemes> all(m_workspace.model().layers().size());
    all.at(layer) = schemes;
    return run(all, job);
}

std::optional<double> Trials::speedOf(const std::vector<LayerSchemes>& schemes,
                                      const Job& job) const
{
    Plan planned = plan(schemes, job);
    if (executionOf(planned) != Execution::Deployed)
        return std::nullopt;
    const std::optional<Latency> latency =
        evaluatePlan(m_workspace, std::move(planned), {.time = true, .trialBy = &evaluator()},
                     quietly(job))
            .latency;
    return latency ? std::optional(latency->speed()) : std::nullopt;
}

} // namespace quantscope
