#pragma once

#include "engine/backends/cuda/pipeline.h"

namespace quantscope::cuda {

/// `Backend::searchMse()`, in whichever way suits the groups' size and the device's memory.
void searchRanges(Pipeline& pipeline, const Tensor& tensor, const Quantizer& quantizer,
                  GroupRanges& ranges, const Job& job);

} // namespace quantscope::cuda
