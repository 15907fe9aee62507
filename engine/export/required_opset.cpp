#include "engine/export/required_opset.h"

#include "engine/export/rounding_nodes.h"

#include <algorithm>

namespace quantscope {
namespace {

constexpr std::int64_t perTensorOpset = 10;
constexpr std::int64_t perAxisOpset = 13;
constexpr std::int64_t float8Opset = 19;
constexpr std::int64_t blockOpset = 21; ///< Also for integers of 4 and 16 bits.
constexpr std::int64_t float4Opset = 23;
constexpr std::int64_t powerOfTwoOpset = 24;
constexpr std::int64_t twoBitOpset = 25;

std::int64_t opsetOfCodes(const FormatInfo& info, bool emulated)
{
    if (info.storage == DType::Float4E2M1)
        return emulated ? float8Opset : float4Opset; // NVFP4's scales are float8 still.
    if (info.isFloat())
        return float8Opset;
    if (info.bits == 2)
        return twoBitOpset;
    return info.bits == 4 || info.bits == 16 ? blockOpset : perTensorOpset;
}

std::int64_t opsetOfWeight(const Quantizer& quantizer, const Dialect& dialect, bool emulated)
{
    if (emulated && needsEmulation(quantizer.scheme, Role::Weight))
        return 0;
    const auto ofLayout = [](Granularity granularity) {
        return std::array{perTensorOpset, perAxisOpset, blockOpset}.at(
            static_cast<std::size_t>(granularity));
    };
    const FormatInfo& info = infoOf(quantizer.scheme.format);
    const bool hasE8M0 =
        info.scaleKind == ScaleKind::PowerOfTwo && dialect.powerOfTwoDequantizer.empty();
    std::int64_t opset =
        std::max({opsetOfCodes(info, false), ofLayout(quantizer.grouping.granularity),
                  hasE8M0 ? powerOfTwoOpset : 0});
    for (const Scheme& later : quantizer.scheme.laterStages)
        opset = std::max({opset, perAxisOpset,
                          opsetOfCodes(infoOf(carrierOf(later.format, dialect)), false),
                          ofLayout(later.granularity)});
    return opset;
}

/// Only DequantizeLinear needs a later opset for scales per channel or block.
std::int64_t opsetInForm(const Quantizer& quantizer, const LayerPlan& layer, const Dialect& dialect,
                         bool emulated)
{
    const FormatInfo& info = infoOf(quantizer.scheme.format);
    if (layer.lookup == TableLookup::Codes) {
        // Gather counts an axis from the end from opset 11 on.
        return quantizer.grouping.isBlocked() ? perAxisOpset : perTensorOpset;
    }
    if (layer.lookup == TableLookup::Blocks)
        return blockOpset;
    if (traitsOf(layer.form).marksOperands)
        return opsetOfWeight(quantizer, dialect, emulated);
    if (traitsOf(layer.form).readsCodes)
        return perTensorOpset;
    if (traitsOf(layer.form).packsBlocks
        || (emulated && needsEmulation(quantizer.scheme, Role::Weight, layer.form)))
        return 0;
    // Cast has always taken integers of a byte or more.
    return info.isFloat() || info.bits < 8 ? opsetOfCodes(info, false) : 0;
}

std::int64_t opsetOfInput(const ActivationParams& params, const Dialect& dialect, bool emulated)
{
    std::int64_t opset = params.isBytePerTensor() && !params.restrictsCodes()
        ? dialect.activationOpset
        : perAxisOpset;
    for (const Scheme& stage : params.scheme.stages())
        opset = std::max(opset, opsetOfCodes(infoOf(carrierOf(stage.format, dialect)), emulated));
    return opset;
}

} // namespace

std::int64_t requiredOpset(const Plan& plan, std::int64_t own, bool emulated)
{
    const Dialect& dialect = profileOf(plan.destination.target).dialect;
    std::int64_t opset = plan.integerGraph ? dialect.activationOpset : 0;
    for (const LayerPlan& layer : plan.layers) {
        for (const std::optional<Quantizer>& weight : layer.weights) {
            if (weight)
                opset = std::max(opset, opsetInForm(*weight, layer, dialect, emulated));
        }
        for (const std::optional<ActivationParams>& input :
             layer.inputs.empty() ? std::vector{layer.hiddenInput} : layer.inputs)
            opset = std::max(opset,
                             input && !traitsOf(layer.form).roundsInKernel
                                 ? opsetOfInput(*input, dialect, emulated)
                                 : 0);
    }
    // A rule may give a result another format than any layer reads.
    for (const auto& [value, params] : plan.coded)
        opset = std::max(opset, opsetOfInput(params, dialect, emulated));
    // A model that must be converted at all goes as far as the repairs of the conversion reach.
    return opset > own ? std::max(opset, perAxisOpset) : own;
}

} // namespace quantscope
