#include "engine/workspace/preview.h"

#include "engine/plan/plan_bytes.h"

#include <algorithm>

namespace quantscope {
namespace {

void addHarm(const Model& model, const Prediction& prediction,
             std::vector<std::vector<QuantizerState>>& quantizers)
{
    std::unordered_map<std::string_view, const QuantizerHarm*> ofInputs;
    for (const QuantizerHarm& harm : prediction.quantizers) {
        if (harm.kind == QuantizerKind::Input)
            ofInputs.emplace(harm.tensor, &harm);
        for (const std::size_t layer : harm.sharers) {
            for (QuantizerState& state : quantizers[layer]) {
                if (state.id.kind != harm.kind || tensorOf(model, state.id) != harm.tensor)
                    continue;
                state.noise = harm.noise;
                state.share = harm.share / static_cast<double>(harm.sharers.size());
            }
        }
    }
    for (std::vector<QuantizerState>& ofLayer : quantizers) {
        for (QuantizerState& state : ofLayer) {
            if (state.id.kind != QuantizerKind::Result || state.scheme.isNone() || state.noise)
                continue;
            if (const auto input = ofInputs.find(tensorOf(model, state.id));
                input != ofInputs.end()) {
                state.noise = input->second->noise;
                state.share = input->second->share;
                state.reader = input->second->layer;
            }
        }
    }
}

} // namespace

const QuantizerState* Preview::find(const QuantizerId& id) const
{
    const std::vector<QuantizerState>& ofLayer = quantizers.at(id.layer);
    const auto found = std::ranges::find(ofLayer, id, &QuantizerState::id);
    return found == ofLayer.end() ? nullptr : &*found;
}

const QuantizerState* Preview::worst() const
{
    if (!prediction || prediction->quantizers.empty() || !prediction->quantizers.front().noise)
        return nullptr;
    const QuantizerHarm& harm = prediction->quantizers.front();
    return &*std::ranges::max_element(quantizers[harm.layer], {}, [&](const QuantizerState& state) {
        return std::pair(state.id.kind == harm.kind, state.share);
    });
}

Workspace readyToPredict(const Workspace& workspace, Recipe recipe, const Job& job)
{
    recipe.recover = recipe.recover.rewriting();
    Workspace result = workspace.recovered(recipe, job);
    static_cast<void>(result.sensitivity(job));
    return result;
}

Preview previewOf(const Workspace& workspace, const Recipe& recipe, bool predicts, const Job& job)
{
    const Model& model = workspace.model();
    Preview preview{workspace.plan(recipe, job)};
    preview.bytes = estimateBytes(model, preview.plan);
    preview.quantizers.resize(model.layers().size());
    for (std::size_t layer = 0; layer < model.layers().size(); ++layer) {
        for (const QuantizerId& id : quantizersOf(model, layer))
            preview.quantizers[layer].push_back({id, schemeOf(model, preview.plan, id)});
    }
    if (predicts)
        addHarm(model, preview.prediction.emplace(workspace.predict(preview.plan, job)),
                preview.quantizers);
    return preview;
}

} // namespace quantscope
