#pragma once

#include "engine/runtime/ort_api.h"

namespace quantscope {

/// Throws, with the reason, unless `ort` can run a small model on the first GPU.
void requireCudaProvider(const OrtLibrary& ort);

/// Throws an OrtFault if the provider does not start.
void appendCudaProvider(const OrtLibrary& ort, OrtSessionOptions* options);

} // namespace quantscope
