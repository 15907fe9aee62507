#pragma once

#include "engine/backends/backend.h"
#include "engine/model/model.h"

namespace quantscope {

/// What accuracy recovery has fitted for one layer, in place of plain rounding.
struct LayerOverride {
    Scheme scheme;                         ///< The weight scheme that it was made for.
    std::optional<QuantizedTensor> weight; ///< Unset: the nearest codes.
    std::vector<float> biasShift;          ///< To add to each channel of the result; may be empty.
    Importance importance; ///< For any of ggml's types, whatever `scheme` is. It may be null.
};

/// Empty, or one for each layer; null where a layer has none.
using Overrides = std::vector<std::shared_ptr<const LayerOverride>>;

/// Where a shift of a layer's result is stored.
struct BiasPlace {
    enum class Kind {
        Own,      ///< The layer's own bias, which it may have lacked.
        NextAdd,  ///< The constant of the Add that alone reads the result.
        Appended, ///< A new node after the layer.
        Nowhere,
    };

    Kind kind = Kind::Nowhere;
    GraphIndex::Use constant{}; ///< With NextAdd.
};

/// For a Conv, Gemm or MatMul with this many output channels, among the `nodes` that are indexed.
[[nodiscard]] BiasPlace biasPlaceOf(const Node& node, std::size_t channels,
                                    const std::vector<Node>& nodes, const GraphIndex& index);

/// `bias`, which may be null or a single value, plus `shift`, in the type `type`.
[[nodiscard]] Tensor shiftedBias(const Tensor* bias, std::span<const float> shift, DType type);

/// The codes of `fitted`, but the nearest ones in each group whose scale the overflow guard of
/// `quantizer` raises.
[[nodiscard]] QuantizedTensor guardedCodes(const QuantizedTensor& fitted, const Tensor& weight,
                                           const Quantizer& quantizer, const Backend& backend,
                                           const Job& job = {});

} // namespace quantscope
