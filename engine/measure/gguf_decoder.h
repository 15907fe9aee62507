#pragma once

#include "engine/data/sample_source.h"
#include "engine/model/model.h"

namespace quantscope {

/// A GGUF model as a graph that the engine runs itself, for what llama.cpp does not give:
/// gradients, and each layer's inputs in turn. It holds all weights in float32.
struct GgufDecoder {
    std::shared_ptr<const Model> model;
    std::shared_ptr<const SampleSource> samples; ///< Whole windows, as that graph takes them.
};

/// Throws a clause where `decoderGraphOf()` does.
[[nodiscard]] GgufDecoder decoderOf(const Model& model, const SampleSource& windows);

/// Throws, with the figures, if the model has such a graph and the memory could not hold the work
/// on it.
void requireMemoryForDecoder(const Model& model);

} // namespace quantscope
