#include "engine/quant/convention.h"

#include "engine/base/choice.h"

namespace quantscope {
namespace {

constexpr std::array<std::string_view, 4> conventionNames{"onnx", "pytorch", "pytorch-decomposed",
                                                          "modelopt"};
constexpr std::array<std::string_view, 4> titles{"ONNX", "PyTorch", "PyTorch decomposed",
                                                 "Model Optimizer"};

Rounding eagerRounding(const Scheme& scheme)
{
    const int bits = infoOf(scheme.format).bits;
    if (scheme.granularity != Granularity::Tensor || bits == 32)
        return Rounding::AddRound;
    return bits == 8 ? Rounding::Fma : Rounding::RoundAdd;
}

} // namespace

Convention parseConvention(std::string_view name)
{
    return parseChoice<Convention>(name, conventionNames, "convention");
}

std::string_view nameOf(Convention convention)
{
    return conventionNames.at(static_cast<std::size_t>(convention));
}

std::string_view titleOf(Convention convention)
{
    return titles.at(static_cast<std::size_t>(convention));
}

Rounding roundingFor(Convention convention, const Scheme& scheme)
{
    const FormatInfo& info = infoOf(scheme.format);
    if (info.isFloat())
        return convention == Convention::ModelOpt && scheme.format == Format::Fp8E4M3
            ? Rounding::Multiply
            : Rounding::Divide;
    switch (convention) {
    case Convention::Onnx:
        return Rounding::Divide;
    case Convention::PyTorch:
        return eagerRounding(scheme);
    case Convention::PyTorchDecomposed:
        return scheme.granularity == Granularity::Block ? Rounding::AddRound : Rounding::RoundAdd;
    case Convention::ModelOpt:
        break;
    }
    if (info.isSigned && !scheme.symmetric)
        throw badInput("Model Optimizer has no zero points. Use 'sym', or another convention.");
    return Rounding::Multiply;
}

float modelOptMultiplier(float amax, float bound, bool isFloatFormat)
{
    // Less than the least float16 counts as zero.
    if (amax <= 0x1p-24F)
        return isFloatFormat ? bound : 0;
    return isFloatFormat ? (1 / amax) * bound : bound / amax;
}

} // namespace quantscope
