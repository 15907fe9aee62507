#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace quantscope {

/// How a picture becomes a model's input: fitted to the size, scaled, then `(x - mean) /
/// deviation`.
struct Preprocessing {
    enum class Scaling {
        Unit,     ///< 0 to 1.
        ImageNet, ///< The same, with ImageNet's mean and deviation unless others are given.
        Raw,      ///< 0 to 255.
    };
    enum class Fit { Stretch, Crop, Pad };
    struct Size {
        std::int64_t width = 0;
        std::int64_t height = 0;

        bool operator==(const Size&) const = default;
    };

    /// The first six are Pillow's filters, with its numbers.
    enum class Filter {
        Nearest,
        Lanczos,
        Bilinear,
        Bicubic,
        Box,
        Hamming,
        Gaussian, ///< It blurs and then interpolates linearly, as OWLv2 and scikit-image do.
    };

    /// One step by which the model's own library resizes, crops or pads a picture.
    struct Step {
        enum class Rule {
            Stretch,          ///< Resizes to `size`.
            ShorterEdge,      ///< Scales the shorter edge to `size.width`.
            LongerEdge,       ///< Scales the longer edge to `size.width`.
            BothEdges,        ///< Is `ShorterEdge`, but limits the longer edge to `size.height`.
            Within,           ///< Scales to fit within `size`, and rounds down.
            Cover,            ///< Scales to cover `size`.
            Contain,          ///< Scales to fit within `size`, and rounds to nearest.
            LeastChange,      ///< Scales to the side of `size` that changes the picture less.
            ShrinkToMultiple, ///< Shrinks each side to a multiple.
            Thumbnail,        ///< Shrinks the longer edge to `size`, if it exceeds that.
            AlignLongAxis,    ///< Turns the picture so that it lies or stands as `size` does.
            Crop,             ///< Keeps the middle, or pads around it, as transformers does.
            CropRounded,      ///< Does the same with the rounding of torchvision.
            PadAround,        ///< Pads or crops on all sides, with the odd pixel last.
            PadAroundToSquare,
            PadEndToSquare,        ///< Pads below or on the right.
            MirrorToMultiple,      ///< Mirrors below and on the right, by at least one pixel.
            ZerosAtEnd,            ///< Adds zeros below and on the right, after normalizing.
            ZerosAroundToMultiple, ///< Adds zeros on all sides, after normalizing.
        };

        Rule rule = Rule::Stretch;
        Size size;
        std::int64_t multiple = 1; ///< Some rules make each side a multiple of this.
        std::vector<int>
            fill; ///< The padding's colour, from 0 to 255. It is black if this is empty.

        bool operator==(const Step&) const = default;
    };

    static constexpr std::int64_t maxSide = 16384;
    static constexpr double leastCropShare = 0.1;

    Scaling scaling = Scaling::Unit;
    Fit fit = Fit::Stretch;
    std::vector<float> mean; ///< None, one for all channels, or one each, in the model's order.
    std::vector<float> deviation;
    bool bgr = false;
    std::optional<Size> size; ///< Unset: the model's or, where that is open, each picture's own.
    double cropShare = 1;     ///< For `Fit::Crop`: how much of the shorter side is kept.
    Filter filter = Filter::Bilinear;
    /// If there are any, they take the place of `size` and `fit`. Those then serve only for a
    /// picture that the steps give a size that the model does not take.
    std::vector<Step> steps;
    bool resizesUnrounded = false; ///< 8-bit pixels are not rounded to 8 bits again.
    bool overWhite = false;        ///< Transparent pixels show white. Otherwise alpha is dropped.
    bool isScaleStated = false;    ///< The user or the model's files have chosen the scale.
    /// Says why the model's own settings cannot be used. Pictures are refused unless it is empty.
    std::string refusal;

    /// Takes the user's word for the scale, in place of any mean, deviation and refusal.
    void stateScale(Scaling stated);

    /// Says whether the pixels go from 0 to 1 only because nothing has said otherwise.
    [[nodiscard]] bool isScaleAssumed() const;

    bool operator==(const Preprocessing&) const = default;
};

[[nodiscard]] std::string_view nameOf(Preprocessing::Scaling scaling);
[[nodiscard]] std::string_view nameOf(Preprocessing::Fit fit);
[[nodiscard]] std::string_view nameOf(Preprocessing::Filter filter);

// Each reads what a flag of its name takes, and throws on anything else.

[[nodiscard]] Preprocessing::Scaling parseScaling(std::string_view text);
[[nodiscard]] Preprocessing::Fit parseFit(std::string_view text);
[[nodiscard]] Preprocessing::Filter parseFilter(std::string_view text);
[[nodiscard]] Preprocessing::Size parseSize(std::string_view text);
[[nodiscard]] std::vector<float> parseChannelValues(std::string_view text);

} // namespace quantscope
