#pragma once

#include "engine/plan/output_placement.h"
#include "engine/plan/tensorrt_rules.h"

namespace quantscope {

/// Every decision about one model under one recipe. Plots, evaluation and export all follow it.
struct Plan {
    std::vector<LayerPlan> layers; ///< One for each of the model's.
    CodedValues coded;

    std::vector<std::string> quantized; ///< Ids of the layers with a quantized weight or input.
    std::vector<Skipped> skipped;       ///< Every other layer, and every other float weight.
    std::vector<Skipped> notes;         ///< The `notes` of the quantized layers.
    std::vector<std::string> warnings;  ///< Sentences about the model as a whole.

    Destination destination;
    ResidualInputs residuals;

    /// Whether ONNX Runtime lacks a kernel for any of it.
    [[nodiscard]] bool needsEmulation() const;
};

/// Whether these schemes, one per layer, quantize any activation by a range that has to be
/// measured. Throws if one of them cannot be exported, or needs data and there is none.
[[nodiscard]] bool needsCalibration(const Model& model, const std::vector<LayerSchemes>& schemes,
                                    bool hasData, const Destination& destination = {});

/// `schemes` holds one entry per layer. `calibration` may be null unless `needsCalibration()`.
[[nodiscard]] Plan makePlan(const Model& model, const std::vector<LayerSchemes>& schemes,
                            const Destination& destination, const Calibration* calibration,
                            const Backend& backend, const Job& job = {},
                            const Overrides& overrides = {});

/// For the default target and form.
[[nodiscard]] Plan makePlan(const Model& model, const std::vector<LayerSchemes>& schemes,
                            TargetCpu cpu, const Calibration* calibration, const Backend& backend,
                            const Job& job = {});

} // namespace quantscope
