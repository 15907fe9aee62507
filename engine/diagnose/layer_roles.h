#pragma once

#include "engine/model/model.h"

namespace quantscope {

/// Groups of layers that often want other treatment than the rest.
enum class LayerRole {
    Convolution,
    Product,   ///< A Gemm or MatMul with a weight, or a recurrent layer.
    Attention, ///< A product of two activations.
    Depthwise,
    Embedding,
    First, ///< No layer but a lookup comes before it.
    Last,  ///< No layer comes after it, as with an output head.
};

/// Their places in the model's list.
[[nodiscard]] std::vector<std::size_t> layersInRole(const Model& model, LayerRole role);

/// Of the weights that are multiplied, and not just looked up.
[[nodiscard]] double weightShareIn(const Model& model, LayerRole role);

} // namespace quantscope
