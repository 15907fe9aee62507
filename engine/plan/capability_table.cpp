#include "engine/plan/capabilities.h"

#include <algorithm>

namespace quantscope {
namespace {

using enum Format;
using enum Granularity;

Capability qdq(Target target)
{
    std::vector formats{Int8, UInt8, Int4, UInt4, Int2, UInt2, Int16, UInt16, Fp8E4M3, Fp8E5M2};
    if (target == Target::Onnx)
        formats.push_back(Fp4);
    // DequantizeLinear takes no zero point for int32, and QuantizeLinear does not make that type.
    Capability row{
        target,
        Form::Qdq,
        {"Conv", "ConvTranspose", "Gemm", "MatMul", "Gather", "LSTM", "GRU", "RNN"},
        {{formats, {Tensor, Channel, Block}}, {{Int32}, {Tensor, Channel, Block}, {}, true}},
        {{formats, {Tensor, Channel}}, {formats, {Tensor, Channel, Block}, {}, {}, true}}};
    if (target == Target::Onnx) {
        row.weights.push_back({{NvFp4, MxFp4, MxFp8}, {Block}});
        row.activations.push_back({{NvFp4, MxFp4, MxFp8}, {Block}, {}, {}, true});
    }
    return row;
}

std::vector<Capability> makeTable()
{
    std::vector<Capability> table;
    for (const Target target : {Target::Ort, Target::Onnx}) {
        const std::vector<std::string> operators{"Conv", "Gemm", "MatMul", "Gather"};
        table.push_back(qdq(target));
        table.push_back({target,
                         Form::QOperator,
                         operators,
                         {{{Int8, UInt8}, {Tensor, Channel}}},
                         {{{UInt8}, {Tensor}}, {{UInt8}, {Tensor}, {}, false, true, true}},
                         false});
        table.push_back({target,
                         Form::QOperator,
                         operators,
                         {{{Int8}, {Tensor, Channel}}},
                         {{{Int8}, {Tensor}}},
                         false});
    }
    table.push_back({Target::Ort,
                     Form::NBits,
                     {"Gemm", "MatMul"},
                     {{{Int4, UInt4, Int8, UInt8, Int2, UInt2}, {Block}, {128, 16, 32, 64, 256}}},
                     {}});

    const std::vector<std::string> everyLayer = table.front().operators;
    for (const Format format : {Int8, Fp8E4M3})
        table.push_back({Target::TensorRt,
                         Form::Qdq,
                         everyLayer,
                         {{{format}, {Tensor, Channel}, {}, true}},
                         {{{format}, {Tensor}, {}, true}}});
    table.push_back({Target::TensorRt,
                     Form::Qdq,
                     everyLayer,
                     {{{Int4}, {Block}, {128, 64}, true}, {{NvFp4, MxFp8}, {Block}}},
                     {}});
    return table;
}

void addExamples(const Offer& offer, const FormatInfo& info, Granularity granularity,
                 std::vector<Scheme>& schemes)
{
    std::vector<std::int64_t> sizes = offer.blockSizes;
    if (granularity != Block || sizes.empty())
        sizes = {granularity == Block ? std::max<std::int64_t>(info.blockSize, 16) : 0};
    for (const std::int64_t size : sizes) {
        for (const bool symmetric : {info.isSigned, !info.isSigned}) {
            if (offer.symmetric.value_or(symmetric) == symmetric && (symmetric || !info.isFloat()))
                schemes.push_back({.format = info.format,
                                   .granularity = granularity,
                                   .blockSize = size,
                                   .symmetric = symmetric,
                                   .dynamic = offer.dynamic});
        }
    }
}

} // namespace

std::span<const Capability> capabilities()
{
    static const std::vector<Capability> table = makeTable();
    return table;
}

std::vector<Scheme> examplesOf(const Capability& row, Role role)
{
    std::vector<Scheme> schemes;
    if (role == Role::Activation && row.floatActivations)
        schemes.emplace_back();
    for (const Offer& offer : role == Role::Weight ? row.weights : row.activations) {
        for (const Format format : offer.formats) {
            for (const Granularity granularity : offer.granularities)
                addExamples(offer, infoOf(format), granularity, schemes);
        }
    }
    return schemes;
}

bool needsEmulation(const Scheme& scheme, Role role)
{
    // Only a weight's powers of two are stored as E8M0.
    return std::ranges::any_of(scheme.stages(), [role](const Scheme& stage) {
        const FormatInfo& info = infoOf(stage.format);
        return info.storage == DType::Float4E2M1
            || (role == Role::Weight && info.scaleKind == ScaleKind::PowerOfTwo);
    });
}

} // namespace quantscope
