#pragma once

// The arithmetic of resizing, cropping and padding, apart from any pixels.

#include "engine/data/preprocessing.h"

namespace quantscope {

/// The most pixels in one batch of pictures, and in a picture at any step.
constexpr std::int64_t mostPicturePixels = std::int64_t{1} << 28U;

struct PictureArea {
    std::int64_t left = 0;
    std::int64_t top = 0;
    Preprocessing::Size size;

    [[nodiscard]] bool contains(std::int64_t x, std::int64_t y) const
    {
        return x >= left && x < left + size.width && y >= top && y < top + size.height;
    }
};

/// Resizes a picture and keeps a window of it. Only the window's pixels are ever computed.
struct PictureStage {
    Preprocessing::Size resized;
    PictureArea window;    ///< Where it reaches beyond the picture, it pads.
    std::vector<int> fill; ///< The padding's colour, from 0 to 255. It is black if this is empty.
    bool padsByMirroring = false;
};

/// Says what happens to a picture of one size on its way into the model.
struct PictureLayout {
    bool turnsClockwise = false; ///< The picture is turned before the first stage.
    std::vector<PictureStage> stages;
    /// The model's input, relative to the last stage's result. Any margin holds zeros, which are
    /// added after the normalization.
    PictureArea frame;

    /// Returns the part of the model's input that shows the picture, and is not padding.
    [[nodiscard]] PictureArea content() const;
};

/// Applies a library's steps. Throws, with a clause, if the picture cannot take them.
[[nodiscard]] PictureLayout layOutPicture(Preprocessing::Size picture,
                                          const std::vector<Preprocessing::Step>& steps);

/// Fits the picture to `size`. Cropping keeps the middle, and padding is black.
[[nodiscard]] PictureLayout layOutPicture(Preprocessing::Size picture, Preprocessing::Size size,
                                          Preprocessing::Fit fit, double cropShare);

} // namespace quantscope
