#pragma once

#include "engine/tensor/dtype.h"

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace quantscope {

enum class Format { None, Int8, UInt8, Int4, UInt4 };
enum class Granularity { Tensor, Channel, Block };
enum class RangeMethod { MinMax, Percentile, Mse, Entropy };

/// What a scheme is for. It decides the default granularity and code range.
enum class Role { Weight, Activation };

struct FormatInfo {
    Format format;
    std::string_view name;
    DType storage;
    int bits;
    bool isSigned;
};

/// Every format but `None`, in the order that users are offered them.
[[nodiscard]] std::span<const FormatInfo> formats();
[[nodiscard]] const FormatInfo& infoOf(Format format);

/// How to quantize a tensor, independent of any one tensor. The default leaves it in float.
struct Scheme {
    Format format = Format::None;
    Granularity granularity = Granularity::Tensor;
    std::optional<std::int64_t> axis; ///< Unset: the layer's own channel or reduction axis.
    std::int64_t blockSize = 0;
    bool symmetric = true;
    RangeMethod method = RangeMethod::MinMax;
    double percentile = 0; ///< In (0, 100], with RangeMethod::Percentile.

    [[nodiscard]] bool isNone() const { return format == Format::None; }
    bool operator==(const Scheme&) const = default;
};

/// Reads `FORMAT[:PART...]`, as docs/schemes.md describes it. Throws on anything else.
[[nodiscard]] Scheme parseScheme(std::string_view text, Role role);

/// Every part of a scheme as it is written, defaults included.
struct SchemeParts {
    std::string format;
    std::string granularity;
    std::string symmetry;
    std::string method;
};

[[nodiscard]] SchemeParts partsOf(const Scheme& scheme);

/// The usual spelling, such as "int4:block32:asym:mse". It parses back to `scheme`.
[[nodiscard]] std::string toString(const Scheme& scheme, Role role);

} // namespace quantscope
