#pragma once

#include "engine/sensitivity/sensitivity.h"

namespace quantscope {

/// The array `sensitivity` of a project. It is made of lists like a calibration's, with numbers in
/// float64. The first holds the task's name, and the second the samples, the elements that other
/// nodes than products write, and the nodes of a run. Records follow. Each starts with three uint64
/// (its kind, its measure and an input's number) and a name, which for a layer is that of its
/// result. Measures 0 to 2 are outputs, and 3 is the task's loss. The further lists are:
///
/// 0. For a layer's weight, the gains by channel and by position. A single number stands for all.
/// 1. For a layer's input, the gains of varying and of shared errors, the noise of dynamic scales
///    per tensor, token, block of 32 and (from project version 6) block of 128, and the peaks'
///    gain.
/// 2. For a value, the same.
/// 3. For the work of a product or layer, its multiply-adds, input elements and result elements.
/// 4. For a node without a gradient, the reason, in bytes.
[[nodiscard]] std::string encodeSensitivity(const Sensitivity& sensitivity);

/// Throws on damaged bytes.
[[nodiscard]] Sensitivity decodeSensitivity(std::string_view bytes);

/// Returns what can be shared without giving a sample away. A table's gains tell which entries were
/// looked up, and a first layer's follow the squares of the inputs, so those are made even.
[[nodiscard]] Sensitivity digestOf(Sensitivity sensitivity, const Model& model);

} // namespace quantscope
