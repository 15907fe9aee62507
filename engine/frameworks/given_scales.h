#pragma once

#include "engine/backends/backend.h"

namespace quantscope {

/// Scales and zero points that the caller has chosen, and the rounding of tensors with them.
class GivenScales {
public:
    /// `scales` are floats of any width. Zero points are integers of any type, or PyTorch's floats;
    /// without them each is 0. Throws on other types.
    GivenScales(const Tensor& scales, std::optional<Tensor> zeroPoints, Convention convention);

    [[nodiscard]] const std::vector<double>& scales() const { return m_scales; }
    [[nodiscard]] const std::optional<Tensor>& zeroPoints() const { return m_zeroPoints; }
    [[nodiscard]] bool hasFloatZeroPoints() const;

    /// Only the scheme's format, granularity and code range count. Throws, naming the parameter, if
    /// one has the wrong rank, length or range.
    [[nodiscard]] QuantParams paramsFor(const Scheme& scheme, const Shape& shape) const;

    [[nodiscard]] QuantizedTensor quantize(const Tensor& tensor, const Scheme& scheme,
                                           const Backend& backend) const;

    /// `type` is a float type.
    [[nodiscard]] Tensor dequantize(const QuantizedTensor& quantized, const Backend& backend,
                                    DType type = DType::Float32) const;

private:
    void setZeroPoints(const Shape& wanted, QuantParams& params) const;

    /// PyTorch computes in double with scales per channel that are doubles.
    [[nodiscard]] bool computesInDouble(const QuantParams& params) const;

    std::vector<double> m_scales;
    Shape m_shape;
    bool m_areDoubles;
    std::optional<Tensor> m_zeroPoints;
    Convention m_convention;
};

/// `restored` as Model Optimizer leaves it: of the input's type, with its NaNs and signs of zero.
[[nodiscard]] Tensor asFakeQuantized(const Tensor& input, const Tensor& restored);

} // namespace quantscope
