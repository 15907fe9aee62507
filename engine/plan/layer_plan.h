#pragma once

#include "engine/calibrate/calibration.h"
#include "engine/plan/activation_params.h"
#include "engine/plan/layer_override.h"
#include "engine/plan/recipe.h"

namespace quantscope {

/// How a layer is laid out for the runtime.
enum class Arithmetic {
    /// On dequantized values. For ONNX Runtime a quantized input is fenced off, so that its
    /// optimizer
    /// builds no integer kernel that fails, computes something else, or quantizes a float weight.
    Float,
    /// Laid out as for an integer kernel, with an int32 bias, though ONNX Runtime has none for it.
    IntegerForm,
    Integer,
};

/// See targets/ort/saturation.h.
enum class Saturation { None, Possible, Guarded };

/// How the entries of a quantized table are found before they are dequantized.
enum class TableLookup {
    None,        ///< The layer is no lookup, or its whole table is dequantized.
    Codes,       ///< A Gather of the codes, and others of their scales.
    Blocks,      ///< GatherBlockQuantized, for codes of 4 bits.
    NBitsBlocks, ///< The same, on codes that are packed as for MatMulNBits.
};

/// What becomes of one layer's own weights and inputs.
struct LayerPlan {
    LayerSchemes asked;
    std::vector<std::optional<Quantizer>> weights;       ///< One per weight; unset stays float.
    std::vector<std::optional<ActivationParams>> inputs; ///< One per activation, likewise.
    Arithmetic arithmetic = Arithmetic::Float;
    std::vector<float> bias; ///< To be stored as int32; empty where there is none such.
    Saturation saturation = Saturation::None; ///< `makePlan()` decides it.

    /// Where the result differs from what one would expect of `asked`: a clause each.
    std::vector<std::string> notes;

    Form form = Form::Qdq; ///< The one that was asked for, if the layer fits its operators.

    /// For the first weight; null where it is rounded plainly. `bias` has its shift already.
    std::shared_ptr<const LayerOverride> recovered;

    std::optional<ActivationParams> hiddenInput; ///< For `Layer::hiddenInput`; always dynamic.
    TableLookup lookup = TableLookup::None;

    /// The quantizer of the first input, hidden or not; unset if that stays float.
    [[nodiscard]] const std::optional<ActivationParams>& firstInput() const
    {
        return inputs.empty() ? hiddenInput : inputs.front();
    }

    [[nodiscard]] bool quantizesWeights() const;
    [[nodiscard]] bool quantizesInputs() const;
    [[nodiscard]] bool isQuantized() const { return quantizesWeights() || quantizesInputs(); }

    /// The schemes that the export really uses, with `none` for whatever stays float.
    [[nodiscard]] LayerSchemes applied() const;

    /// The codes that take the place of the nearest ones for that weight; null if none do.
    [[nodiscard]] const QuantizedTensor* fittedCodes(std::size_t weight) const;

    /// A clause, unless `isQuantized()`.
    [[nodiscard]] std::string whyFloat(const Layer& layer) const;

    /// A clause, for the input of that name if it is not quantized.
    [[nodiscard]] std::string whyFloatInput(const std::string& name) const;
};

/// Settles which of the layer's weights and inputs the export quantizes, and how.
///
/// Reads no weights, so it is quick. Without `calibration`, the inputs that need it stay float.
/// Throws if the weight scheme names an axis that a weight lacks. `recovered` counts only if
/// it was made for that scheme.
[[nodiscard]] LayerPlan planLayer(const Model& model, const Layer& layer,
                                  const LayerSchemes& schemes, const Calibration* calibration,
                                  const Backend& backend, const Destination& destination = {},
                                  const std::shared_ptr<const LayerOverride>& recovered = {});

} // namespace quantscope
