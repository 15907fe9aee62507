#include "engine/gguf/blocks.h"
#include "engine/targets/profiles.h"

#include <algorithm>

namespace quantscope {
namespace {

Capability ggufCapability()
{
    Capability row{Target::Gguf, Form::Qdq, {"Gather", "MatMul"}};
    for (const FormatInfo& type : ggmlFormats()) {
        Offer offer{.formats = {type.format},
                    .granularities = {Granularity::Block},
                    .blockSizes = {type.blockSize},
                    .symmetric = true};
        // Where ONNX has a format of the same name, that is what a scheme's text gives.
        if (const FormatInfo* spelled = formatNamed(type.name); spelled != &type) {
            offer.formats = {spelled->format};
            offer.blockSizes = {spelled->blockSize};
        }
        row.weights.push_back(offer);
    }
    return row;
}

/// Where the rows are no multiple of the type's blocks, it takes one of short blocks that is at
/// least as fine, as llama-quantize does.
Scheme typeThatFits(const Layer& layer, const Scheme& scheme)
{
    const auto named =
        std::ranges::find(ggmlFormats(), infoOf(scheme.format).name, &FormatInfo::name);
    if (named == ggmlFormats().end())
        return scheme;
    using enum Format;
    const std::map<Format, Format> finer{{Q4K, Q50}, {Q5K, Q51}, {Q6K, Q80}};
    const LayerWeight& weight = layer.weights.front();
    for (const Format type :
         {named->format, finer.contains(named->format) ? finer.at(named->format) : Iq4Nl}) {
        if (!whyNotInBlocks(type, weight.values.shape(), weight.axes))
            return schemeOf(type);
    }
    return schemeOf(F16);
}

/// A token takes as long as reading the weights does, and some types must be unpacked further.
double timeOfToken(const Model& model, const Plan& plan, std::size_t place, const LayerWork& work)
{
    const LayerPlan& layer = plan.layers[place];
    if (!layer.quantizesWeights())
        return work.multiplyAdds * static_cast<double>(bitWidth(model.layers()[place].dtype)) / 32;
    const FormatInfo& type = infoOf(layer.asked.weights.format);
    // These are rough, and only decide between types of nearly the same harm: a table of levels or
    // a fifth bit costs one more step for each value, and a lattice several.
    double unpacking = type.name.starts_with("iq") || type.bits == 5 ? 1.1 : 1;
    if (!type.hasOwnCodes && type.bits < 4)
        unpacking = 1.5;
    return work.multiplyAdds * unpacking * static_cast<double>(type.blockBytes)
        / (4.0 * static_cast<double>(type.blockSize));
}

} // namespace

TargetProfile ggufProfile()
{
    return {.name = "gguf",
            .title = "llama.cpp",
            .capabilities = {ggufCapability()},
            .usualWeights = schemeOf(Format::Q80),
            .isForGguf = true,
            .weightsFor = typeThatFits,
            .fusedKernel =
                [](const Model&, const Plan&, std::size_t) {
                    return ExpectedKernel{{}, "llama.cpp reads its blocks as they are stored."};
                },
            .layerTime = timeOfToken};
}

} // namespace quantscope
