#include "engine/model/operators.h"
#include "engine/targets/profiles.h"
#include "engine/targets/tensorrt/rules.h"

#include <algorithm>

namespace quantscope {
namespace {

std::vector<Capability> tensorRtCapabilities()
{
    using enum Format;
    using enum Granularity;
    std::vector rows(
        3,
        Capability{.target = Target::TensorRt, .form = Form::Qdq, .operators = layerOperators()});
    for (const Format format : {Int8, Fp8E4M3}) {
        Capability& row = rows[format == Int8 ? 0 : 1];
        row.weights = {
            {.formats = {format}, .granularities = {Tensor, Channel}, .symmetric = true}};
        row.activations = {{.formats = {format}, .granularities = {Tensor}, .symmetric = true}};
    }
    rows.back().weights = {{.formats = {Int4},
                            .granularities = {Block},
                            .blockSizes = {128, 64, 32},
                            .symmetric = true},
                           {.formats = {NvFp4, MxFp8}, .granularities = {Block}}};
    return rows;
}

void requireALayerThatTakesBlocks(const PassInput& input, Plan& plan)
{
    if (std::ranges::any_of(plan.layers, &LayerPlan::quantizesWeights))
        return;
    for (std::size_t i = 0; i < plan.layers.size(); ++i) {
        const Layer& layer = input.model.layers()[i];
        if (plan.layers[i].asked.weights.granularity != Granularity::Block)
            continue;
        if (const std::optional<std::string> reason = whyTensorRtRefuses(layer, plan.layers[i]))
            throw badInput("No layer can take these blocks. For ", inQuotes(layer.id), ", ",
                           *reason, ". The nearest scheme that works is 'int8:channel'.");
    }
}

void quantizeShortcuts(const PassInput& input, Plan& plan)
{
    plan.residuals =
        placeResidualQuantizers(input.model, plan.layers, input.calibration, input.backend);
    std::erase_if(plan.residuals, [&](const auto& entry) {
        const Node& add =
            input.model.graph().nodes[input.model.index().producer(entry.first).value_or(0)];
        return plan.ruleFor(add.input(entry.second.input)).has_value();
    });
}

} // namespace

TargetProfile tensorRtProfile()
{
    return {.name = "tensorrt",
            .title = "TensorRT",
            .capabilities = tensorRtCapabilities(),
            // It takes each layer's precision from the file alone.
            .usualFloatType = DType::Float16,
            .dialect = {.powerOfTwoDequantizer = "TRT_MXFP8DequantizeLinear",
                        .ownDomain = "trt",
                        .spellsOutSingleBlocks = true,
                        .castsInLoops = false},
            .whyFloatLayer = whyTensorRtRefuses,
            .placements = {{"some layer takes the blocks", requireALayerThatTakesBlocks},
                           {"shortcuts", quantizeShortcuts}}};
}

} // namespace quantscope
