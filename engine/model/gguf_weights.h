#pragma once

#include "engine/gguf/gguf_file.h"
#include "engine/model/layer.h"

namespace quantscope {

/// llama.cpp reads the tokens of both inputs as one text, and gives logits for the second.
constexpr const char* prefixName = "prefix";
constexpr const char* scoredTokensName = "input_ids";

/// A GGUF file, as the engine's other parts see a model.
struct GgufWeights {
    /// It holds the weights, each read by a node of its own name, and cannot be run.
    GraphFile file;
    std::vector<Layer> layers; ///< They have weights alone, since llama.cpp rounds the rest.
    std::vector<Skipped> others;
};

/// The tensors that llama.cpp can run in any type are layers. Those that are quantized already
/// count only if they are to be expanded, which makes float16 of them.
[[nodiscard]] GgufWeights weightsOf(const GgufFile& file, bool expands);

/// Returns a layer for the tensor, which reads `values` as its weight.
[[nodiscard]] Layer layerOf(const GgufTensor& tensor, const Tensor& values);

} // namespace quantscope
