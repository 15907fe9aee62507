#include "engine/plan/weight_stages.h"

#include "engine/gguf/blocks.h"

namespace quantscope {

std::vector<QuantizedTensor> quantizeInStages(const Tensor& weight, const TensorAxes& axes,
                                              const Quantizer& first, const Backend& backend,
                                              const Job& job)
{
    if (first.scheme.isGgml())
        return {encodeBlocks(weight, first.scheme.format,
                             first.importance ? *first.importance : std::span<const float>(), job)};
    std::vector<QuantizedTensor> stages{backend.quantize(weight, first, job)};
    for (const Scheme& scheme : first.scheme.laterStages)
        stages.push_back(
            backend.quantize(backend.dequantize(stages.back()),
                             Quantizer::fit(scheme, Role::Weight, weight.shape(), axes), job));
    return stages;
}

Tensor restoredWeight(const QuantizedTensor& stage, const Backend& backend)
{
    return infoOf(stage.params.format).isGgml() ? decodeBlocks(stage) : backend.dequantize(stage);
}

} // namespace quantscope
