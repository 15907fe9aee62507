#include "engine/plan/plan_bytes.h"

#include "engine/model/operators.h"

#include <algorithm>
#include <cmath>

namespace quantscope {
namespace {

/// About what the nodes and names of one quantizer take in a file.
constexpr double bytesPerQuantizer = 250;

double bytesOf(const Layer& layer, const LayerPlan& plan)
{
    double bytes = plan.quantizesInputs() ? bytesPerQuantizer : 0;
    for (std::size_t i = 0; i < layer.weights.size(); ++i) {
        const std::optional<Quantizer>& quantizer = plan.weights[i];
        if (!quantizer) {
            bytes += static_cast<double>(layer.weights[i].values.byteSize());
            continue;
        }
        const Grouping& grouping = quantizer->grouping;
        const std::size_t padding = traitsOf(plan.form).packsBlocks
            ? (grouping.groupCount() * grouping.blockSize) - grouping.elementCount()
            : 0;
        bytes += bytesPerQuantizer
            + ((quantizer->storedBits()
                + static_cast<double>(padding * infoOf(quantizer->scheme.format).bits))
               / 8);
    }
    return bytes;
}

/// A table cannot read a product's packed blocks unless its rows are whole blocks.
bool sharesCodes(const Model& model, const Plan& plan, const std::vector<std::size_t>& group)
{
    const auto packs = [&plan](std::size_t i) { return traitsOf(plan.layers[i].form).packsBlocks; };
    const auto readsOtherwise = [&](std::size_t i) {
        return kindOf(model.layers()[i]) == LayerKind::Lookup
            && plan.layers[i].lookup != TableLookup::NBitsBlocks;
    };
    return std::ranges::none_of(group, packs) || std::ranges::none_of(group, readsOtherwise);
}

} // namespace

std::vector<std::vector<std::size_t>> groupsSharingWeights(const Model& model)
{
    std::vector<std::vector<std::size_t>> groups;
    std::map<std::string, std::size_t> byWeight;
    for (std::size_t i = 0; i < model.layers().size(); ++i) {
        const Layer& layer = model.layers()[i];
        std::string name = layer.weights.empty() ? layer.result : layer.weights.front().name;
        if (const auto tied = model.tiedWeights().find(name); tied != model.tiedWeights().end())
            name = tied->second;
        const std::size_t place = byWeight.emplace(name, groups.size()).first->second;
        (place == groups.size() ? groups.emplace_back() : groups[place]).push_back(i);
    }
    return groups;
}

double estimateBytes(const Model& model, const Plan& plan, const std::vector<std::size_t>& group)
{
    const bool isStoredOnce = sharesCodes(model, plan, group);
    double total = 0;
    for (const std::size_t i : group) {
        const double bytes = bytesOf(model.layers()[i], plan.layers[i]);
        total = isStoredOnce ? std::max(total, bytes) : total + bytes;
    }
    return total;
}

double bytesBesideWeights(const Model& model)
{
    double weights = 0;
    for (const std::vector<std::size_t>& group : groupsSharingWeights(model))
        weights += static_cast<double>(model.layers()[group.front()].weightBytes());
    return std::max(static_cast<double>(model.bytesOnDisk()) - weights, 0.0);
}

std::uint64_t estimateBytes(const Model& model, const Plan& plan)
{
    double bytes = bytesBesideWeights(model);
    for (const std::vector<std::size_t>& group : groupsSharingWeights(model))
        bytes += estimateBytes(model, plan, group);
    return std::llround(bytes);
}

} // namespace quantscope
