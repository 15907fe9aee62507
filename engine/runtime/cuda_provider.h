#pragma once

// ONNX Runtime's CUDA provider. These use its C interface, since they also serve a library that is
// only being checked.

#include "engine/runtime/ort_api.h"

namespace quantscope {

/// Throws, with the reason, unless `library` can run a small model on the first GPU.
void requireCudaProvider(const RuntimeLibrary& library);

/// Throws an `Ort::Exception` if the provider does not start.
void appendCudaProvider(const OrtApi& api, OrtSessionOptions* options);

} // namespace quantscope
