#pragma once

// The table of the image processors of transformers that we implement.

#include <string_view>

namespace quantscope {

/// One row of that table: how some classes differ from the base class.
struct ImageProcessor {
    /// Says what the class makes of `size`.
    enum class Sizing {
        Plain,      ///< The keys of `size` choose the rule.
        ConvNext,   ///< Below 384 pixels it crops by `crop_pct`. From there on it stretches.
        Levit,      ///< The shorter edge gets 256/224 of its size.
        PoolFormer, ///< The size is divided by `crop_pct`.
        Yolos,      ///< Sides that keep their proportions are cut to multiples of 16.
        Sam,        ///< Only the longest edge counts.
        Dpt,        ///< It heeds `keep_aspect_ratio` and `ensure_multiple_of`.
        Glpn,       ///< It has no size, and shrinks to multiples of `size_divisor`.
        Donut,      ///< It may turn the page, and resizes it twice.
    };
    /// Says what the class does for `do_pad`.
    enum class Padding {
        Zeros,   ///< After normalizing, it adds zeros up to `pad_size`.
        Dpt,     ///< After normalizing, it adds zeros on all sides up to `size_divisor`.
        Donut,   ///< It adds black on all sides up to `size`.
        Swin2sr, ///< It mirrors the picture up to the next multiple of `size_divisor`.
        Owlv2,   ///< Before resizing, it adds black to make a square.
        Llava,   ///< Before resizing, it adds the mean colour on both sides to make a square.
    };

    std::string_view classes;    ///< Their names without `ImageProcessor`, between spaces.
    std::string_view modelTypes; ///< The values of `model_type` that lead to them.
    /// The members of a JSON object, with each default that differs from the base class's, and
    /// each key that only these classes read.
    std::string_view defaults;
    std::string_view statistics;      ///< The same for `image_mean` and `image_std`.
    std::string_view ignored;         ///< The keys of the base class that have no effect here.
    bool numberIsShorterEdge = false; ///< Otherwise a size that is one number is a square's.
    Sizing sizing = Sizing::Plain;
    Padding padding = Padding::Zeros;
    bool resizesUnrounded = false; ///< It scales the pixels to floats before it resizes them.
    /// It has no version for Pillow, so a crop that must pad puts the odd pixel at the end.
    bool hasOnlyTorchvision = false;
};

/// The JSON object of the keys that every class reads, with their usual defaults.
extern const std::string_view baseImageProcessor;

/// The row for a file that names no class. It does only what the file spells out.
extern const ImageProcessor namelessImageProcessor;

/// Finds a class by any of its names, such as `ViTImageProcessorFast` or `ViTFeatureExtractor`.
/// Returns null if it is not implemented.
[[nodiscard]] const ImageProcessor* imageProcessorNamed(std::string_view name);

/// Returns null if the class for that `model_type` is not implemented, or there is none.
[[nodiscard]] const ImageProcessor* imageProcessorFor(std::string_view modelType);

/// Says whether `word` is one of `words`, which have spaces between them.
[[nodiscard]] bool isAmongWords(std::string_view word, std::string_view words);

} // namespace quantscope
