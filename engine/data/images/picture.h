#pragma once

#include "engine/base/input_file.h"
#include "engine/data/preprocessing.h"

namespace quantscope {

/// 8-bit pixels, row by row, with their channels side by side.
struct Picture {
    std::int64_t width = 0;
    std::int64_t height = 0;
    std::int64_t channels = 3; ///< Red, green and blue, or grey.
    std::vector<std::uint8_t> pixels;
};

/// Upright by its EXIF orientation, and without alpha. Throws, with a clause, if it cannot be read.
[[nodiscard]] Picture readPicture(const Path& path, std::int64_t channels);

/// Whether the file starts as a picture of a format that can be read does.
[[nodiscard]] bool startsAsPicture(const Path& path);

/// Resized as Pillow's bilinear filter does it. Cropping keeps the middle; padding is black.
[[nodiscard]] Picture fitted(const Picture& picture, Preprocessing::Size size,
                             Preprocessing::Fit fit, double cropShare = 1);

} // namespace quantscope
