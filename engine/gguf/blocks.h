#pragma once

// Rounding to ggml's types, and back. ggml does both, and its blocks run along the last axis.

#include "engine/base/job.h"
#include "engine/quant/quantizer.h"

namespace quantscope {

/// Why a weight cannot have that type, as a clause.
[[nodiscard]] std::optional<std::string> whyNotInBlocks(Format type, const Shape& shape,
                                                        const TensorAxes& axes);

/// Whether the importance of the columns changes what ggml makes of a weight.
[[nodiscard]] bool heedsImportance(Format type);

/// `importance` is empty, or has a number for each column of each matrix. Throws if the weight
/// holds NaN or infinity.
[[nodiscard]] QuantizedTensor encodeBlocks(const Tensor& weight, Format type,
                                           std::span<const float> importance = {},
                                           const Job& job = {});

/// As float32.
[[nodiscard]] Tensor decodeBlocks(const QuantizedTensor& blocks);

/// The whole blocks that hold `count` elements from `first` on, as one row and without a copy.
[[nodiscard]] QuantizedTensor blocksAround(const QuantizedTensor& blocks, std::size_t first,
                                           std::size_t count);

} // namespace quantscope
