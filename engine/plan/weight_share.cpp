#include "engine/plan/weight_share.h"

#include "engine/model/other_weights.h"

#include <algorithm>
#include <cmath>

namespace quantscope {

std::string WeightShare::percent() const
{
    if (quantizedBytes == 0 || quantizedBytes == totalBytes)
        return quantizedBytes == 0 ? "0%" : "100%";
    const double share = static_cast<double>(quantizedBytes) / static_cast<double>(totalBytes);
    return concat(std::clamp<long>(std::lround(100 * share), 1, 99), '%');
}

WeightShare weightShareOf(const Model& model, const Plan& plan)
{
    std::unordered_map<std::string, bool> isQuantized;
    for (std::size_t i = 0; i < plan.layers.size(); ++i) {
        const std::vector<LayerWeight>& weights = model.layers()[i].weights;
        for (std::size_t j = 0; j < weights.size(); ++j) {
            const auto tied = model.tiedWeights().find(weights[j].name);
            const std::string& name =
                tied != model.tiedWeights().end() ? tied->second : weights[j].name;
            bool& isSoFar = isQuantized.emplace(name, true).first->second;
            isSoFar = isSoFar && plan.layers[i].weights[j].has_value();
        }
    }
    WeightShare share;
    for (const auto& [name, tensor] : model.graph().initializers) {
        const auto found = isQuantized.find(name);
        if (found != isQuantized.end()) {
            share.totalBytes += tensor.byteSize();
            share.quantizedBytes += found->second ? tensor.byteSize() : 0;
        } else if (isSizeableWeight(&tensor) && !model.tiedWeights().contains(name)) {
            share.totalBytes += tensor.byteSize();
            share.quantizedBytes += plan.integerGraph ? tensor.byteSize() : 0;
        }
    }
    return share;
}

} // namespace quantscope
