#pragma once

// Released functions from the time of a single target.

#include "engine/quant/scheme.h"

namespace quantscope {

/// Each throws unless there is one of that name.
void requireKnownTarget(std::string_view name);
void requireKnownForm(std::string_view name);

/// The default target's: uint8 per tensor, which ONNX Runtime has the most integer kernels for.
[[nodiscard]] Scheme usualActivations();

/// Why no model can be written for the default target with this activation scheme, as a sentence;
/// nothing if one can.
[[nodiscard]] std::optional<std::string> whyNotExportable(const Scheme& activations);

} // namespace quantscope
