#include "engine/recover/channel_moments.h"

#include "engine/model/operators.h"

#include <algorithm>
#include <set>

namespace quantscope {
namespace {

struct ChannelSums {
    double rows = 0;
    std::vector<double> values;
    std::vector<double> squares;

    void add(const ChannelSums& other)
    {
        rows += other.rows;
        values.resize(std::max(values.size(), other.values.size()));
        squares.resize(values.size());
        for (std::size_t i = 0; i < other.values.size(); ++i) {
            values[i] += other.values[i];
            squares[i] += other.squares[i];
        }
    }
};

ChannelSums channelSumsOf(const Tensor& tensor)
{
    if (tensor.rank() == 0 || tensor.size() == 0)
        return {};
    const auto channels = static_cast<std::size_t>(tensor.shape().back());
    ChannelSums sums{0, std::vector<double>(channels), std::vector<double>(channels)};
    const std::span<const float> values = tensor.values<float>();
    for (std::size_t row = 0; row < values.size(); row += channels, ++sums.rows) {
        for (std::size_t i = 0; i < channels; ++i) {
            const double value = values[row + i];
            sums.values[i] += value;
            sums.squares[i] += value * value;
        }
    }
    return sums;
}

} // namespace

InputMoments measureInputMoments(const Runtime& runtime, const Model& model,
                                 const SampleSource& source, const Job& job)
{
    std::set<std::string> wanted;
    for (const Layer& layer : model.layers()) {
        if (operatorOf(layer).isProduct() && layer.dtype == DType::Float32 && !layer.weights.empty()
            && !layer.activations.empty() && layer.activations.front().channelAxis == -1)
            wanted.insert(layer.activations.front().name);
    }
    if (wanted.empty())
        return {};
    const std::vector<std::string> names(wanted.begin(), wanted.end());
    const Session session = runtime.load(model.file(), Execution::Deployed, job, names);
    std::vector<ChannelSums> totals(names.size());
    forEachFeed(source, "Measuring the channels", job,
                [&](std::size_t /*index*/, const Feed& feed) {
                    model.requireUnchanged();
                    std::vector<ChannelSums> sums;
                    for (const Tensor& value : session->run(feed.inputs, names, job))
                        sums.push_back(channelSumsOf(value));
                    return [&totals, sums = std::move(sums)] {
                        for (std::size_t i = 0; i < sums.size(); ++i)
                            totals[i].add(sums[i]);
                    };
                });

    InputMoments moments;
    for (std::size_t i = 0; i < names.size(); ++i) {
        const auto& [rows, values, squares] = totals[i];
        for (std::size_t channel = 0; channel < values.size(); ++channel) {
            const double mean = values[channel] / rows;
            moments[names[i]].means.push_back(mean);
            moments[names[i]].variances.push_back(
                std::max((squares[channel] / rows) - (mean * mean), 0.0));
        }
    }
    return moments;
}

} // namespace quantscope
