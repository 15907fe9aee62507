#include "engine/diagnose/trials.h"

#include "engine/base/parallel.h"
#include "engine/data/derived_source.h"
#include "engine/evaluate/tally.h"
#include "engine/export/model_export.h"

#include <algorithm>

namespace quantscope {
namespace {

constexpr std::size_t maxFeeds = 256;
constexpr std::size_t minFeeds = 4;

/// Of inputs and outputs: 32 pictures of 224 by 224.
constexpr std::size_t maxHeldBytes = 19'500'000;

} // namespace

Trials::Trials(Workspace workspace, const Destination& destination,
               std::shared_ptr<const SampleSource> source, const Job& job, Reuse reuse)
    : m_workspace(std::move(workspace))
    , m_destination(destination)
    , m_state(m_workspace.dataSettings().state)
{
    const Model& model = m_workspace.model();
    model.requireUnchanged();
    job.report("Loading the model into ONNX Runtime");
    const Session reference(model.file(), Execution::Deployed);
    m_outputs = floatOutputs(model, reference);
    if (m_outputs.empty())
        throw badInput("The model has no float output, so there is no error to measure.");

    const Feed first = source->read()();
    std::size_t bytes = 1;
    for (const NamedTensor& input : first.inputs)
        bytes += input.tensor.byteSize();
    for (const Tensor& output : reference.run(first.inputs, m_outputs, job))
        bytes += output.byteSize();
    m_samples = holdFeeds(std::move(source), std::clamp(maxHeldBytes / bytes, minFeeds, maxFeeds),
                          !m_state.empty(), job);
    std::generate_n(std::back_inserter(m_feeds), m_samples->feedCount(), m_samples->read());

    job.report("Running the float model");
    m_expected = runWhole(reference, quietly(job));
    if (reuse == Reuse::Nothing || !m_state.empty())
        return;
    try {
        m_segments.emplace(model, m_feeds, m_outputs, job);
    } catch (const Error&) {
        // A graph that cannot be cut is run whole.
        job.throwIfCancelled();
    }
}

Plan Trials::plan(const std::vector<LayerSchemes>& schemes, const Job& job) const
{
    Destination destination = m_destination;
    for (std::size_t i = 0; i < schemes.size(); ++i) {
        if (!schemes[i].isFloat()
            && whyUnsupported(destination, m_workspace.model().layers()[i], schemes[i]))
            destination.form = Form::Qdq;
    }
    return m_workspace.plan(schemes, destination, quietly(job));
}

Plan Trials::planAlone(std::size_t layer, const LayerSchemes& schemes, const Job& job) const
{
    std::vector<LayerSchemes> all(m_workspace.model().layers().size());
    all.at(layer) = schemes;
    return plan(all, job);
}

GraphFile Trials::build(const Plan& plan, const Job& job) const
{
    m_workspace.model().requireUnchanged();
    return buildQuantizedModel(m_workspace.model(), plan,
                               plan.needsEmulation() ? Lowering::Emulated : Lowering::ForTarget,
                               m_workspace.backend(), quietly(job));
}

Trials::Outputs Trials::runWhole(const Session& session, const Job& job) const
{
    Outputs results(m_feeds.size());
    StatefulRun stream(session, m_state);
    const auto run = [&](std::size_t feed) {
        results[feed] = stream.next(m_feeds[feed].inputs, m_outputs, job);
    };
    if (m_state.empty())
        parallelFor(m_feeds.size(), run, maxFeedsInFlight);
    for (std::size_t feed = 0; feed < m_feeds.size() && !m_state.empty(); ++feed)
        run(feed);
    return results;
}

Comparison Trials::judge(const Outputs& actual, const Plan& plan) const
{
    Tally total(m_outputs);
    for (std::size_t i = 0; i < m_feeds.size(); ++i)
        total.merge({m_outputs, m_feeds[i], m_expected[i], actual[i]});
    Comparison result = total.result(*m_samples);
    result.execution = executionOf(plan);
    result.onOwnState = !m_state.empty();
    return result;
}

Comparison Trials::run(const std::vector<LayerSchemes>& schemes, const Job& job) const
{
    const Plan planned = plan(schemes, job);
    if (planned.quantized.empty())
        return judge(m_expected, planned);
    return judge(runWhole({build(planned, job), executionOf(planned)}, job), planned);
}

std::optional<Trials::Outputs> Trials::runFrom(std::size_t layer, const Plan& plan,
                                               const GraphFile& file, const Job& job)
{
    if (!m_segments)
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
        return segments.run(file, executionOf(plan), job);
    } catch (const Error&) {
        // As where the layer changes how many boxes a later node selects.
        job.throwIfCancelled();
        return std::nullopt;
    }
}

Comparison Trials::runAlone(std::size_t layer, const LayerSchemes& schemes, const Job& job)
{
    const Plan planned = planAlone(layer, schemes, job);
    if (planned.quantized.empty())
        return judge(m_expected, planned);
    GraphFile file = build(planned, job);
    if (const std::optional<Outputs> outputs = runFrom(layer, planned, file, job))
        return judge(*outputs, planned);
    return judge(runWhole({std::move(file), executionOf(planned)}, job), planned);
}

} // namespace quantscope
