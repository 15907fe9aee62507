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

    Scaling scaling = Scaling::Unit;
    Fit fit = Fit::Stretch;
    std::vector<float> mean; ///< None, one for all channels, or one each, in the model's order.
    std::vector<float> deviation;
    bool bgr = false;
    std::optional<Size> size; ///< Unset: the model's or, where that is open, each picture's own.
    double cropShare = 1;     ///< For `Fit::Crop`: how much of the shorter side is kept.

    bool operator==(const Preprocessing&) const = default;
};

[[nodiscard]] std::string_view nameOf(Preprocessing::Scaling scaling);
[[nodiscard]] std::string_view nameOf(Preprocessing::Fit fit);

// Each reads what a flag of its name takes, and throws on anything else.

[[nodiscard]] Preprocessing::Scaling parseScaling(std::string_view text);
[[nodiscard]] Preprocessing::Fit parseFit(std::string_view text);
[[nodiscard]] Preprocessing::Size parseSize(std::string_view text);
[[nodiscard]] std::vector<float> parseChannelValues(std::string_view text);

} // namespace quantscope
