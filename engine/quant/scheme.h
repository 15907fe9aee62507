#pragma once

#include "engine/quant/format.h"

#include <optional>
#include <string>
#include <vector>

namespace quantscope {

enum class Granularity { Tensor, Channel, Block };
enum class RangeMethod { MinMax, Percentile, Mse, Entropy, Fixed, Clip, Headroom };

/// Which of an integer format's codes are used.
enum class CodeUse { Usual, Full, Narrow, Reduced, Custom };

/// What a scheme is for. It decides the default granularity and code range.
enum class Role {
    Weight,
    Activation,
    Array, ///< Outside any model. Its defaults are those of activations.
};

/// How to quantize a tensor, independent of any one tensor. The default leaves it in float.
struct Scheme {
    Format format = Format::None;
    Granularity granularity = Granularity::Tensor;
    std::optional<std::int64_t> axis; ///< Unset: the layer's own channel or reduction axis.
    std::int64_t blockSize = 0;
    bool symmetric = true;
    RangeMethod method = RangeMethod::MinMax;
    double percentile = 0; ///< In (0, 100], with RangeMethod::Percentile.
    Range fixedRange; ///< With RangeMethod::Fixed, and with Clip, which cuts each group's own range
                      ///< to it.
    CodeUse codeUse = CodeUse::Usual;
    CodeRange customCodes; ///< With CodeUse::Custom.
    bool dynamic = false;  ///< Of activations: the scales are found while the model runs.

    /// Each is applied to what the one before it leaves, and has no stages of its own.
    std::vector<Scheme> laterStages;

    double headroom =
        0; ///< With RangeMethod::Headroom: the percentage by which the range is widened.

    /// The block size of `token`: one block holds all the channels of a position, however many.
    static constexpr std::int64_t wholeToken = (std::int64_t{1} << 30U) + 1;

    [[nodiscard]] bool isNone() const { return format == Format::None; }
    [[nodiscard]] bool isGgml() const { return infoOf(format).isGgml(); }
    [[nodiscard]] bool isPerToken() const { return blockSize == wholeToken; }

    /// This scheme by itself, and then the later ones.
    [[nodiscard]] std::vector<Scheme> stages() const;

    bool operator==(const Scheme&) const = default;
};

/// Reads `FORMAT[:PART...][+...]`, as docs/schemes.md describes it. Throws on anything else.
[[nodiscard]] Scheme parseScheme(std::string_view text, Role role);

/// For one of ggml's types, which leaves nothing else to choose.
[[nodiscard]] inline Scheme schemeOf(Format type)
{
    return {.format = type, .granularity = Granularity::Block, .blockSize = infoOf(type).blockSize};
}

/// Whether its ranges can be cut by hand.
[[nodiscard]] bool isClippable(const Scheme& scheme);

/// `scheme` with no group reaching beyond `range`, in place of its range method.
[[nodiscard]] Scheme clippedTo(Scheme scheme, Range range);

[[nodiscard]] CodeRange codeRangeOf(const Scheme& scheme, Role role);

/// Every part of a scheme's first stage as it is written, defaults included.
struct SchemeParts {
    std::string format;
    std::string granularity;
    std::string symmetry;
    std::string method; ///< "dynamic" stands here, since it allows no other method.
    std::string codes;  ///< Empty for the usual ones.
};

[[nodiscard]] SchemeParts partsOf(const Scheme& scheme);

/// The usual spelling, such as "int4:block32:asym:mse". It parses back to `scheme`.
[[nodiscard]] std::string toString(const Scheme& scheme, Role role);

/// `scheme` with one part of its first stage replaced, and without whatever no longer goes with
/// that part. An empty part stands for the usual codes.
[[nodiscard]] Scheme withPart(const Scheme& scheme, std::string_view part, Role role);

} // namespace quantscope
