#include "engine/calibrate/calibration.h"

#include "engine/runtime/session.h"

#include <algorithm>
#include <mutex>

namespace quantscope {
namespace {

/// Empty summaries of the layers' inputs and of the ends of all outlets.
std::map<std::string, ActivationSummary> blankSummaries(const Model& model)
{
    std::map<std::string, ActivationSummary> summaries;
    for (const Layer& layer : model.layers()) {
        for (const LayerActivation& activation : layer.activations)
            summaries.try_emplace(activation.name, activation.channelAxis);
    }
    for (const Outlet& outlet : model.outlets()) {
        const bool channelsLast = model.graph().nodes[outlet.node].isAnyOf(
            {"MatMul", "Gemm", "Gather", "LSTM", "GRU", "RNN"});
        summaries.try_emplace(outlet.end(), channelsLast ? -1 : 1);
    }
    return summaries;
}

} // namespace

const ActivationSummary* Calibration::find(const std::string& name) const
{
    const auto found = activations.find(name);
    return found == activations.end() ? nullptr : &found->second;
}

Calibration calibrate(const Model& model, const SampleSource& source, const Backend& backend,
                      const Job& job)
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

    job.report("Loading the model into ONNX Runtime");
    const Session session(model.file(), Execution::Deployed, inner);
    forEachFeed(source, "Calibrating", job, [&](std::size_t index, const Feed& feed) {
        const auto observe = [&](const std::string& name, const Tensor& tensor) {
            if (locks.contains(name) && isQuantizable(tensor.dtype())) {
                const std::scoped_lock lock(locks.at(name));
                calibration.activations.at(name).add(backend, tensor, index);
            }
        };
        const std::vector<Tensor> values = session.run(feed.inputs, inner, job);
        for (std::size_t i = 0; i < values.size(); ++i)
            observe(inner[i], values[i]);
        for (const auto& [name, tensor] : feed.inputs)
            observe(name, tensor);
        return nullptr;
    });
    return calibration;
}

} // namespace quantscope
