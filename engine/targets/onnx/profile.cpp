#include "engine/plan/result_quantizers.h"
#include "engine/targets/onnx/offers.h"
#include "engine/targets/ort/amx_widths.h"
#include "engine/targets/ort/saturation.h"
#include "engine/targets/ort/workarounds.h"
#include "engine/targets/profiles.h"

namespace quantscope {
namespace {

std::vector<Capability> onnxCapabilities()
{
    using enum Format;
    Capability qdq = qdqCapability(Target::Onnx, {Fp4});
    Offer blocks{.formats = {NvFp4, MxFp4, MxFp8}, .granularities = {Granularity::Block}};
    qdq.weights.push_back(blocks);
    blocks.dynamic = true;
    qdq.activations.push_back(blocks);
    std::vector<Capability> rows = qOperatorCapabilities(Target::Onnx);
    rows.insert(rows.begin(), qdq);
    rows.push_back(storageCapability(qdq));
    return rows;
}

} // namespace

TargetProfile onnxProfile()
{
    return {.name = "onnx",
            .title = "Standard ONNX",
            .capabilities = onnxCapabilities(),
            .usualActivations = Format::UInt8,
            .isAlsoRunByDefault = true,
            .dialect = {.hasFences = true, .foldsConstants = true},
            .placements = {{"required results", quantizeRequiredResults},
                           {"saturation", guardAgainstSaturation}},
            .workarounds = {{"silent faults of ONNX Runtime", fenceSilentFaults}},
            .warnings = {{"saturation", warnOfSaturation}, {"AMX", warnOfAmxFault}}};
}

} // namespace quantscope
