#include "engine/calibrate/calibration.h"

#include "engine/model/operators.h"

#include <algorithm>
#include <mutex>

namespace quantscope {
namespace {

/// The term that an Add puts to the layer's result, such as a residual connection; empty if there
/// is none, or it is a constant.
std::string shortcutAround(const Model& model, const Layer& layer)
{
    const std::optional<GraphIndex::Use> use = model.index().soleUse(layer.result);
    if (!use || !model.graph().nodes[use->node].is("Add"))
        return {};
    const std::string& other = model.graph().nodes[use->node].input(1 - use->input);
    return model.index().constant(other) == nullptr ? other : "";
}

/// Creates an empty summary of each value that some runtime could have as codes: the inputs and
/// results of layers, the results of the operators that can carry on from those on codes, and the
/// shortcuts that are added to them. Observing any other value would only cost time.
std::map<std::string, ActivationSummary> blankSummaries(const Model& model)
{
    std::map<std::string, ActivationSummary> summaries;
    for (const Layer& layer : model.layers()) {
        for (const LayerActivation& activation : layer.activations)
            summaries.try_emplace(activation.name, activation.channelAxis);
    }
    const auto runsOnCodes = [](const Node& node) { return operatorOf(node).runsOnCodes; };
    for (const Outlet& outlet :
         traceOutlets(model.graph(), model.index(), model.layers(), runsOnCodes))
        summaries.try_emplace(outlet.end(),
                              operatorOf(model.graph().nodes[outlet.node]).resultChannelAxis);
    for (const Layer& layer : model.layers()) {
        if (const std::string shortcut = shortcutAround(model, layer); !shortcut.empty())
            summaries.try_emplace(shortcut, operatorOf(layer).resultChannelAxis);
    }
    return summaries;
}

} // namespace

const ActivationSummary* Calibration::find(const std::string& name) const
{
    const auto found = activations.find(name);
    return found == activations.end() ? nullptr : &found->second;
}

Calibration calibrate(const Model& model, const SampleSource& source, const Runtime& runtime,
                      const Backend& backend, const Job& job)
{
    Calibration calibration{source.sampleCount(), blankSummaries(model)};
    std::map<std::string, std::mutex> locks;
    std::vector<std::string> inner;
    for (const auto& [name, summary] : calibration.activations) {
        locks.try_emplace(name);
        if (model.index().producer(name))
            inner.push_back(name);
    }
    if (inner.empty())
        return calibration;

    job.report("Loading the model into " + runtime.info().name);
    const Session session = runtime.load(model.file(), Execution::Deployed, job, inner);
    forEachFeed(source, "Calibrating", job, [&](std::size_t index, const Feed& feed) {
        model.requireUnchanged();
        const auto observe = [&](const std::string& name, const Tensor& tensor) {
            if (locks.contains(name) && isQuantizable(tensor.dtype())) {
                const std::scoped_lock lock(locks.at(name));
                calibration.activations.at(name).add(backend, tensor, index);
            }
        };
        const std::vector<Tensor> values = session->run(feed.inputs, inner, job);
        for (std::size_t i = 0; i < values.size(); ++i)
            observe(inner[i], values[i]);
        for (const auto& [name, tensor] : feed.inputs)
            observe(name, tensor);
        return nullptr;
    });
    return calibration;
}

} // namespace quantscope
