#include "engine/recover/block_fitting.h"

#include "engine/measure/gguf_decoder.h"

#include <algorithm>

namespace quantscope {
namespace {

/// GPTQ gains a decibel or more where it helps at all, which so many tokens show.
constexpr std::size_t judgedTokens = 256;

} // namespace

LayerFits fitBlocks(const Model& model, const Plan& plan, const SampleSource& windows,
                    const Backend& backend, const Job& job)
{
    const GgufDecoder decoder = decoderOf(model, windows);
    const std::vector<Layer>& layers = decoder.model->layers();
    Plan ofDecoder{.layers = std::vector<LayerPlan>(layers.size()),
                   .destination = plan.destination};
    std::vector<std::size_t> places(layers.size());
    LayerFits fits;
    for (std::size_t i = 0; i < layers.size(); ++i) {
        places[i] =
            std::ranges::find(model.layers(), layers[i].id, &Layer::id) - model.layers().begin();
        if (places[i] == plan.layers.size() || !plan.layers[places[i]].quantizesWeights())
            continue;
        const FormatInfo& type = infoOf(plan.layers[places[i]].asked.weights.format);
        if (type.hasOwnCodes && type.bits < 8)
            ofDecoder.layers[i] = plan.layers[places[i]];
        else
            fits[places[i]].notes = {{layers[i].id, RecoveryStep::Gptq, false,
                                      type.bits < 8
                                          ? "its values have no codes of their own"
                                          : "it has so little error that nothing is gained"}};
    }
    const SharedRuntime runtime = openRuntime();
    for (auto& [place, fit] : fitApart({*decoder.model,
                                        ofDecoder,
                                        {.gptq = true},
                                        *decoder.samples,
                                        runtime,
                                        backend,
                                        job,
                                        true,
                                        judgedTokens}))
        fits[places[place]] = std::move(fit);
    return fits;
}

} // namespace quantscope
