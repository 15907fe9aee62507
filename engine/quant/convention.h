#pragma once

#include "engine/quant/codec.h"
#include "engine/quant/scheme.h"

#include <array>

namespace quantscope {

/// Whose arithmetic turns values into codes. Given the same scales they differ only near ties.
enum class Convention { Onnx, PyTorch, PyTorchDecomposed, ModelOpt };

inline constexpr std::array<Convention, 4> allConventions{
    Convention::Onnx, Convention::PyTorch, Convention::PyTorchDecomposed, Convention::ModelOpt};

/// "onnx", "pytorch", "pytorch-decomposed" or "modelopt".
[[nodiscard]] Convention parseConvention(std::string_view name);
[[nodiscard]] std::string_view nameOf(Convention convention);

/// For people: "Model Optimizer".
[[nodiscard]] std::string_view titleOf(Convention convention);

/// Throws where the convention has no such scheme: Model Optimizer has no zero points.
[[nodiscard]] Rounding roundingFor(Convention convention, const Scheme& scheme);

/// What Model Optimizer multiplies by, where `amax` is to become `bound`.
[[nodiscard]] float modelOptMultiplier(float amax, float bound, bool isFloatFormat);

} // namespace quantscope
