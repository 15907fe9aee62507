#include "engine/plan/weight_stages.h"

namespace quantscope {

std::vector<QuantizedTensor> quantizeInStages(const Tensor& weight, const TensorAxes& axes,
                                              const Quantizer& first, const Backend& backend,
                                              const Job& job)
{
    std::vector<QuantizedTensor> stages{backend.quantize(weight, first, job)};
    for (const Scheme& scheme : first.scheme.laterStages)
        stages.push_back(
            backend.quantize(backend.dequantize(stages.back()),
                             Quantizer::fit(scheme, Role::Weight, weight.shape(), axes), job));
    return stages;
}

} // namespace quantscope
