#pragma once

#include "engine/recover/layer_fitting.h"

namespace quantscope {

/// GPTQ for a GGUF model that `decoderOf()` accepts. It keeps ggml's scales, and chooses the codes
/// again for the float model's inputs.
[[nodiscard]] LayerFits fitBlocks(const Model& model, const Plan& plan, const SampleSource& windows,
                                  const Backend& backend, const Job& job);

} // namespace quantscope
