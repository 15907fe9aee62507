#pragma once

#include "engine/sensitivity/sensitivity.h"

namespace quantscope {

/// As docs/formats.md lays it out.
[[nodiscard]] std::string encodeSensitivity(const Sensitivity& sensitivity);

/// Throws on damaged bytes.
[[nodiscard]] Sensitivity decodeSensitivity(std::string_view bytes);

/// Returns what can be shared without giving a sample away. A table's gains tell which entries were
/// looked up, and a first layer's follow the squares of the inputs, so those are made even.
[[nodiscard]] Sensitivity digestOf(Sensitivity sensitivity, const Model& model);

} // namespace quantscope
