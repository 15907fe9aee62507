#include "engine/diagnose/screening.h"

#include <algorithm>
#include <cmath>

namespace quantscope {
namespace {

struct LayerRun {
    std::span<const std::size_t> layers;
    std::optional<double> loss;
};

} // namespace

std::vector<std::size_t> findWorstLayers(const Trials& trials,
                                         const std::vector<LayerSchemes>& schemes,
                                         std::size_t count, Schedule& schedule)
{
    std::vector<std::size_t> quantized;
    for (std::size_t i = 0; i < schemes.size(); ++i) {
        if (!schemes[i].isFloat())
            quantized.push_back(i);
    }
    std::vector<LayerRun> stretches(std::min(count, quantized.size()));
    for (std::size_t i = 0; i < stretches.size(); ++i) {
        const std::size_t first = i * quantized.size() / stretches.size();
        stretches[i].layers = std::span(quantized).subspan(
            first, ((i + 1) * quantized.size() / stretches.size()) - first);
    }
    const auto measure = [&](std::span<const std::size_t> layers) {
        schedule.begin("Looking for the most harmful layers", 1);
        std::vector<LayerSchemes> some(schemes.size());
        for (const std::size_t layer : layers)
            some[layer] = schemes[layer];
        return trials.run(some, schedule.job()).taskLoss();
    };
    while (true) {
        for (LayerRun& stretch : stretches)
            stretch.loss = stretch.loss ? *stretch.loss : measure(stretch.layers);
        std::ranges::stable_sort(stretches, std::greater(), &LayerRun::loss);
        std::vector<LayerRun> finer;
        for (const auto& [layers, loss] : stretches) {
            if (layers.size() == 1 && finer.size() < count)
                finer.push_back({layers, loss});
            else if (finer.size() + 2 <= count)
                finer.insert(
                    finer.end(),
                    {{layers.first(layers.size() / 2)}, {layers.subspan(layers.size() / 2)}});
        }
        stretches = std::move(finer);
        if (std::ranges::all_of(stretches,
                                [](const LayerRun& stretch) { return stretch.loss.has_value(); }))
            break;
    }
    std::vector<std::size_t> worst(stretches.size());
    std::ranges::transform(stretches, worst.begin(),
                           [](const LayerRun& stretch) { return stretch.layers.front(); });
    return worst;
}

double runsToScreen(std::size_t layers, std::size_t count)
{
    const auto width = static_cast<double>(std::min(layers, count));
    return width
        * (1 + std::log2(std::max(static_cast<double>(layers) / std::max(width, 1.0), 1.0)));
}

} // namespace quantscope
