#pragma once

// PyTorch's affine quantizers and quantized tensors, and its decomposed operators. Each function
// throws, naming the parameter, if one has the wrong rank, length, type or range.

#include "engine/frameworks/given_scales.h"

namespace quantscope::pytorch {

enum class QScheme { PerTensorAffine, PerChannelAffine, PerChannelAffineFloatQParams };

class QTensor;

class AffineQuantizer {
public:
    /// The formats are the integer ones.
    [[nodiscard]] static AffineQuantizer perTensor(Format format, double scale,
                                                   std::int64_t zeroPoint);

    /// Both are vectors. Float zero points make the scheme PerChannelAffineFloatQParams.
    [[nodiscard]] static AffineQuantizer perChannel(Format format, const Tensor& scales,
                                                    const Tensor& zeroPoints, std::int64_t axis);

    [[nodiscard]] QScheme scheme() const;
    [[nodiscard]] Format format() const { return m_scheme.format; }
    [[nodiscard]] const std::vector<double>& scales() const { return m_given.scales(); }
    [[nodiscard]] std::vector<double> zeroPoints() const;
    [[nodiscard]] std::optional<std::int64_t> axis() const { return m_scheme.axis; }

    [[nodiscard]] QTensor quantize(const Tensor& tensor, const Backend& backend) const;

    /// Looks at codes in the caller's memory, without copying them. `strides` count elements; none
    /// means row-major, which is the only order for codes of less than a byte. `deleter` gets
    /// `data` when the last copy of the result goes, and not if this throws.
    [[nodiscard]] QTensor wrap(void* data, const Shape& shape, const Shape& strides = {},
                               std::function<void(void*)> deleter = {}) const;

private:
    friend class QTensor;
    AffineQuantizer(Scheme scheme, GivenScales given);

    Scheme m_scheme;
    GivenScales m_given;
};

/// Codes with their quantizer. Copies share the codes.
class QTensor {
public:
    [[nodiscard]] const AffineQuantizer& quantizer() const { return m_quantizer; }
    [[nodiscard]] const Shape& shape() const { return m_shape; }
    [[nodiscard]] const void* data() const { return m_storage.data(); }

    /// One integer per element, in row-major order.
    [[nodiscard]] std::vector<std::int32_t> codes() const { return unpackCodes(packed()); }

    /// Row-major, with codes of less than a byte packed as both PyTorch and ONNX pack them.
    [[nodiscard]] Tensor packed() const;
    [[nodiscard]] std::size_t packedBytes() const;

    /// What PyTorch allocates: room for each row of the last axis to end on a byte.
    [[nodiscard]] std::size_t rowAlignedBytes() const;

    [[nodiscard]] Tensor dequantize(const Backend& backend) const;
    void dequantizeInto(std::span<float> values, const Backend& backend) const;

private:
    friend class AffineQuantizer;
    QTensor(AffineQuantizer quantizer, Tensor storage, Shape shape, Shape strides);

    AffineQuantizer m_quantizer;
    Tensor m_storage;
    Shape m_shape;
    Shape m_strides; ///< Empty for row-major.
};

/// The arguments that `quantized_decomposed.quantize_per_channel` and its inverse share.
struct DecomposedChannels {
    Tensor scales;
    std::optional<Tensor> zeroPoints;
    std::int64_t axis = 0;
    Format format = Format::Int8;
    std::optional<CodeRange> limits; ///< quant_min and quant_max; unset for all of the format.

    /// Of the format's storage type.
    [[nodiscard]] Tensor quantize(const Tensor& tensor, const Backend& backend) const;
    [[nodiscard]] Tensor dequantize(const Tensor& codes, const Backend& backend,
                                    DType outputType = DType::Float32) const;
};

} // namespace quantscope::pytorch
