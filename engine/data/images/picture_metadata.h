#pragma once

// What Qt's readers pass over in a picture's file.

#include <cstdint>
#include <string_view>

namespace quantscope {

/// From 1 to 8, by the EXIF chunk of a PNG or WebP file. 1, upright, for anything else.
[[nodiscard]] int orientationOfChunks(std::string_view file);

/// Whether this is a JPEG file that ends before its picture does. Qt fills the rest with grey.
[[nodiscard]] bool isCutShortJpeg(std::string_view file);

/// Returns the level of white that the header of a PGM or PPM file states, and 0 for any other
/// file. Qt cuts levels above 255 to 8 bits.
[[nodiscard]] std::int64_t whiteOfNetpbm(std::string_view file);

} // namespace quantscope
