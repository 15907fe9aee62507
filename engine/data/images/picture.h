#pragma once

#include "engine/base/input_file.h"
#include "engine/data/images/picture_layout.h"

namespace quantscope {

/// A picture to show: 8-bit pixels, row by row, with their channels side by side.
struct Picture {
    std::int64_t width = 0;
    std::int64_t height = 0;
    std::int64_t channels = 3; ///< Red, green and blue, or grey.
    std::vector<std::uint8_t> pixels;
};

/// A picture to feed, at the depth of its file. Its levels are in the order of a Picture's.
struct Raster {
    static constexpr int white8 = 255;
    static constexpr int white16 = 65535;

    Preprocessing::Size size;
    std::int64_t channels = 3;
    int white = white8; ///< The highest level.
    std::vector<std::uint16_t> levels;
};

/// Reads a file, and turns it upright by its EXIF orientation. Its alpha channel is dropped unless
/// `overWhite` is set. Throws, with a clause, if it cannot be read.
[[nodiscard]] Raster readPicture(const Path& path, std::int64_t channels, bool overWhite);

/// Whether the file starts as a picture of a format that can be read does.
[[nodiscard]] bool startsAsPicture(const Path& path);

/// Takes the picture through the layout's stages. As in Pillow, each pass along one axis rounds to
/// whole levels.
[[nodiscard]] Raster fitted(Raster picture, const PictureLayout& layout,
                            Preprocessing::Filter filter);

} // namespace quantscope
