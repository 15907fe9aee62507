#include "engine/targets/onnx/offers.h"

#include "engine/model/operators.h"

namespace quantscope {

Capability qdqCapability(Target target, const std::vector<Format>& more)
{
    using enum Format;
    using enum Granularity;
    std::vector formats{Int8, UInt8, Int4, UInt4, Int2, UInt2, Int16, UInt16, Fp8E4M3, Fp8E5M2};
    formats.insert(formats.end(), more.begin(), more.end());
    // DequantizeLinear takes no zero point for int32, and QuantizeLinear does not make that type.
    return {.target = target,
            .form = Form::Qdq,
            .operators = layerOperators(),
            .weights = {{.formats = formats, .granularities = {Tensor, Channel, Block}},
                        {.formats = {Int32},
                         .granularities = {Tensor, Channel, Block},
                         .symmetric = true}},
            .activations = {
                {.formats = formats, .granularities = {Tensor, Channel}},
                {.formats = formats, .granularities = {Tensor, Channel, Block}, .dynamic = true}}};
}

std::vector<Capability> qOperatorCapabilities(Target target)
{
    using enum Format;
    using enum Granularity;
    const Capability unsignedRow{
        .target = target,
        .form = Form::QOperator,
        .operators = layerOperators(
            {LayerKind::Convolution, LayerKind::Gemm, LayerKind::MatMul, LayerKind::Lookup}),
        .weights = {{.formats = {Int8, UInt8}, .granularities = {Tensor, Channel}}},
        .activations = {{.formats = {UInt8}, .granularities = {Tensor}},
                        dynamicBytesOffer(),
                        {.formats = {Int8},
                         .granularities = {Block},
                         .blockSizes = {Scheme::wholeToken},
                         .symmetric = true,
                         .dynamic = true,
                         .allCodes = true}},
        .floatActivations = false};
    Capability signedRow = unsignedRow;
    signedRow.weights = {{.formats = {Int8}, .granularities = {Tensor, Channel}}};
    signedRow.activations = {{.formats = {Int8}, .granularities = {Tensor}}};
    return {unsignedRow, signedRow};
}

Capability storageCapability(Capability qdq)
{
    qdq.form = Form::Storage;
    qdq.activations.clear();
    return qdq;
}

Offer dynamicBytesOffer()
{
    return {.formats = {Format::UInt8},
            .granularities = {Granularity::Tensor},
            .symmetric = false,
            .dynamic = true,
            .allCodes = true};
}

} // namespace quantscope
