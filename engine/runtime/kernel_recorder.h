#pragma once

#include "engine/runtime/ort_api.h"

namespace quantscope {

/// Loads the model with ONNX Runtime's profiler on.
[[nodiscard]] std::unique_ptr<KernelRecorder> recordKernels(const OrtLibrary& ort,
                                                            const GraphFile& file, const Job& job);

} // namespace quantscope
