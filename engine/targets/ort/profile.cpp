#include "engine/model/operators.h"
#include "engine/targets/onnx/offers.h"
#include "engine/targets/ort/amx_widths.h"
#include "engine/targets/ort/kernels.h"
#include "engine/targets/ort/layer_time.h"
#include "engine/targets/ort/regions.h"
#include "engine/targets/ort/saturation.h"
#include "engine/targets/ort/workarounds.h"
#include "engine/targets/profiles.h"

namespace quantscope {
namespace {

std::vector<Capability> ortCapabilities()
{
    using enum Format;
    std::vector<Capability> rows = qOperatorCapabilities(Target::Ort);
    for (Capability& row : rows)
        row.operators.emplace_back("LSTM");
    rows.insert(rows.begin(), qdqCapability(Target::Ort));
    rows.push_back(
        {.target = Target::Ort,
         .form = Form::NBits,
         .operators = layerOperators({LayerKind::Gemm, LayerKind::MatMul, LayerKind::Lookup}),
         .weights = {{.formats = {Int4, UInt4, Int8, UInt8, Int2, UInt2},
                      .granularities = {Granularity::Block},
                      .blockSizes = {128, 16, 32, 64, 256}}},
         .activations = {dynamicBytesOffer()}});
    rows.push_back(storageCapability(rows.front()));
    rows.back().weights.push_back({.formats = {MxFp8}, .granularities = {Granularity::Block}});
    return rows;
}

std::string adviseEmulation(Form form, const Scheme& scheme)
{
    const bool isEmulated = traitsOf(form).keepsOperator && infoOf(scheme.format).isFloat()
        && scheme.format > Format::Fp8E5M2;
    return isEmulated ? "The target 'onnx' takes this format, and emulates it." : "";
}

} // namespace

TargetProfile ortProfile()
{
    return {.name = "ort",
            .title = "ONNX Runtime",
            .capabilities = ortCapabilities(),
            .usualActivations = Format::UInt8,
            .execution = Execution::Deployed,
            .fusesQuantizers = true,
            .dependsOnCpu = true,
            // See runtime/packed_values.h for the bytes. Before opset 13, a MaxPool ends a region.
            .dialect = {.hasFences = true,
                        .hasMicrosoftOperators = true,
                        .foldsConstants = true,
                        .carriesCodesInBytes = true,
                        .activationOpset = 13},
            .whyFloatInputs = whyOrtKeepsInputsFloat,
            .adviceOnRefusal = adviseEmulation,
            .fusedKernel = ortKernelOf,
            .layerTime = ortLayerTime,
            .adviceWhenSlow = adviseOnSpeed,
            .placements = {{"integer regions", placeIntegerRegions},
                           {"saturation", guardAgainstSaturation}},
            .workarounds = {{"unusual quantizers", fenceUnusualQuantizers},
                            {"nodes that differ on codes", fenceNodesThatDifferOnCodes},
                            {"inputs of float layers", fenceInputsOfFloatLayers},
                            {"MatMul before Add", keepMatMulsApartFromAdds},
                            {"unwanted MatMulNBits", keepWeightsOutOfMatMulNBits}},
            .warnings = {{"saturation", warnOfSaturation},
                         {"AMX", warnOfAmxFault},
                         {"slow kernels", warnOfSlowKernels}}};
}

} // namespace quantscope
