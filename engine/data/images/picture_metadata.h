#pragma once

// What Qt's readers pass over in a picture's file.

#include <cstdint>
#include <string_view>

namespace quantscope {

/// From 1 to 8, by the EXIF chunk of a PNG or WebP file. 1, upright, for anything else.
[[nodiscard]] int orientationOfChunks(std::string_view file);

/// Whether this is a JPEG file that ends before its picture does. Qt fills the rest with grey.
[[nodiscard]] bool isCutShortJpeg(std::string_view file);

struct NetpbmHeader {
    std::int64_t width = 0;
    std::int64_t height = 0;
    std::int64_t white = 0;  ///< Qt cuts levels above 255 to 8 bits.
    std::string_view levels; ///< All that follows the header.
};

/// Reads the header of a PGM or PPM file. It is all zeros for any other file.
[[nodiscard]] NetpbmHeader netpbmHeaderOf(std::string_view file);

} // namespace quantscope
