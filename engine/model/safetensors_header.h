#pragma once

#include "engine/tensor/tensor.h"

namespace quantscope {

struct SafetensorsEntry {
    std::string name;
    DType dtype = DType::Undefined; ///< Undefined for a type that the engine has no use for.
    Shape shape;
    std::size_t offset = 0; ///< From the start of the file.
};

/// The tensors of a whole .safetensors file. Each lies inside it, and is as long as its shape
/// needs. Throws, with a clause, if the header is damaged.
[[nodiscard]] std::vector<SafetensorsEntry> parseSafetensorsHeader(std::string_view file);

} // namespace quantscope
