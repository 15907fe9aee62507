#pragma once

#include "engine/quant/convention.h"
#include "engine/quant/grouping.h"

#include <limits>

namespace quantscope {

/// What a tensor's axes mean to the layer that reads it.
struct TensorAxes {
    std::optional<std::int64_t> channel; ///< Unset where there is none, as for a vector.
    std::int64_t reduction = 0;          ///< Blocks run along this one.

    bool operator==(const TensorAxes&) const = default;
};

/// The least and greatest finite value of each group. A group with none has lower > upper.
struct GroupRanges {
    std::vector<float> lower;
    std::vector<float> upper;
    bool hasNonFinite = false;

    GroupRanges() = default;
    explicit GroupRanges(std::size_t groups)
        : lower(groups, std::numeric_limits<float>::infinity())
        , upper(groups, -std::numeric_limits<float>::infinity())
    {
    }

    [[nodiscard]] std::size_t size() const { return lower.size(); }
    [[nodiscard]] Range operator[](std::size_t group) const { return {lower[group], upper[group]}; }
    void set(std::size_t group, Range range)
    {
        lower[group] = range.lower;
        upper[group] = range.upper;
    }

    /// Widens the groups from `first` on to cover `other`.
    void merge(const GroupRanges& other, std::size_t first = 0);

    /// Covers every group; [0, 0] if there is no finite value.
    [[nodiscard]] Range overall() const;
};

/// Everything needed to turn one tensor's values into codes and back.
struct QuantParams {
    Format format = Format::Int8;
    CodeRange codes;
    Grouping grouping;
    std::vector<float> scales; ///< One per group; finite and positive.
    std::vector<std::int32_t> zeroPoints;

    Rounding rounding = Rounding::Divide;
    std::vector<float> multipliers;     ///< One per group, unless the rounding divides.
    std::vector<float> floatZeroPoints; ///< PyTorch's: if there are any, they replace the others,
                                        ///< and a scale may be 0.
    float globalScale = 1;              ///< Of NVFP4. It is a factor of each of `scales` already.

    /// Sets the rounding, with the multipliers that it makes of the scales.
    void roundBy(Rounding chosen);

    [[nodiscard]] Codec codec() const;
    [[nodiscard]] GroupParams of(std::size_t group) const
    {
        return {scales[group], zeroPoints[group], multipliers.empty() ? 1 : multipliers[group],
                floatZeroPoints.empty() ? 0 : floatZeroPoints[group]};
    }

    /// Whether these are ONNX's integers of a byte or less, which have the fastest kernels.
    [[nodiscard]] bool isPlain() const;

    [[nodiscard]] Affine operator[](std::size_t group) const
    {
        return {scales[group], zeroPoints[group]};
    }

    /// Throws, naming the fault, unless these parameters suit a tensor of shape `shape`.
    void validate(const Shape& shape) const;

    bool operator==(const QuantParams&) const = default;
};

struct QuantizedTensor {
    /// In the format's storage type, packed as ONNX packs it. For ggml's types, these are the bytes
    /// of each row's blocks, and `params` holds only the format.
    Tensor codes;
    QuantParams params;
};

/// How much an error matters in each column of a weight, for one matrix after another.
using Importance = std::shared_ptr<const std::vector<float>>;

/// A Scheme fitted to one tensor's shape and axes. It has not yet seen the values.
struct Quantizer {
    Scheme scheme;
    ScaleRule rule;
    Grouping grouping;
    std::vector<float> minScales; ///< Empty, or a floor for each group's scale.

    Rounding rounding = Rounding::Divide;
    Importance importance; ///< ggml searches for its scales under this. It may be null.

    /// For the scheme's first stage. Throws if the scheme is `none`, names an axis that the shape
    /// lacks, or does not exist in the convention.
    [[nodiscard]] static Quantizer fit(const Scheme& scheme, Role role, const Shape& shape,
                                       const TensorAxes& axes,
                                       Convention convention = Convention::Onnx);

    /// With the global scale, if the format has one, that suits a tensor of this range.
    [[nodiscard]] Quantizer forTensorRange(Range range) const;

    /// Whether it takes only values that are not negative, as Model Optimizer's unsigned formats
    /// do.
    [[nodiscard]] bool refusesNegatives() const;

    [[nodiscard]] Affine affine(std::size_t group, Range range) const
    {
        return affineFor(range, rule, minScales.empty() ? 0 : minScales[group]);
    }

    /// Parameters with room for every group, yet to be filled in.
    [[nodiscard]] QuantParams blankParams() const;
    [[nodiscard]] QuantParams paramsFor(const GroupRanges& ranges) const;

    /// Codes, scales and the zero points that are not all 0.
    [[nodiscard]] double storedBits() const;

    bool operator==(const Quantizer&) const = default;
};

/// As the scheme names it, even where that is a single group.
[[nodiscard]] Grouping groupingFor(const Scheme& scheme, const Shape& shape,
                                   const TensorAxes& axes);

[[nodiscard]] ScaleRule scaleRuleFor(const Scheme& scheme, Role role);

/// One integer per element, whatever the packing: for a float format, its bits.
[[nodiscard]] std::vector<std::int32_t> unpackCodes(const Tensor& codes);
/// The same for `count` elements from `first` on.
[[nodiscard]] std::vector<std::int32_t> unpackCodes(const Tensor& codes, std::size_t first,
                                                    std::size_t count);
[[nodiscard]] Tensor packCodes(Format format, Shape shape, std::span<const std::int32_t> codes);

} // namespace quantscope
