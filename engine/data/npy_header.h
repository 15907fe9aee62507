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
    std::size_t textBytes = 0; ///< For the type String: the room that each element has.
    bool isUtf32 = false;      ///< Whether that holds NumPy's `str`, and not its `bytes`.
};

/// Parses the Python dictionary literal of a .npy file. Throws on anything but a plain array of
/// numbers, booleans or text.
[[nodiscard]] NpyHeader parseNpyHeader(std::string_view dictionary);

} // namespace quantscope
