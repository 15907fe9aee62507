#include "engine/calibrate/calibration.h"

#include <algorithm>
#include <mutex>

namespace quantscope {

std::map<std::string, std::int64_t> observedValues(const Model& model)
{
    std::map<std::string, std::int64_t> axes;
    for (const auto part : {&Layer::activations, &Layer::results}) {
        for (const Layer& layer : model.layers()) {
            for (const LayerActivation& value : layer.*part)
                axes.emplace(value.name, value.channelAxis);
        }
    }
    return axes;
}

const ActivationSummary* Calibration::find(const std::string& name) const
{
    const auto found = activations.find(name);
    return found == activations.end() ? nullptr : &found->second;
}

Calibration calibrate(const Model& model, const SampleSource& source, const Runtime& runtime,
                      const Backend& backend, const Job& job)
{
    Calibration calibration{source.sampleCount()};
    std::map<std::string, std::mutex> locks;
    std::vector<std::string> inner;
    for (const auto& [name, channelAxis] : observedValues(model)) {
        calibration.activations.try_emplace(name, channelAxis);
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
