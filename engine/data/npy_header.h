#pragma once

#include "engine/tensor/tensor.h"

#include <string_view>

namespace quantscope {

/// What the start of a .npy file says about the array that follows.
struct NpyHeader {
    DType dtype = DType::Undefined;
    Shape shape;
    bool fortranOrder = false;
    bool bigEndian = false;
};

/// Parses the Python dictionary literal of a .npy file. Throws on anything but a plain array of
/// numbers or booleans.
[[nodiscard]] NpyHeader parseNpyHeader(std::string_view dictionary);

} // namespace quantscope
