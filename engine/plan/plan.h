#pragma once

#include "engine/plan/float_types.h"
#include "engine/plan/integer_graph.h"
#include "engine/plan/layer_plan.h"
#include "engine/runtime/runtime.h"

namespace quantscope {

class CalibratedModel;

/// By name: the values that are quantized where they are made, so that every reader gets them
/// rounded. All the values of one Outlet share their parameters, which have all of their format's
/// codes.
using CodedValues = std::map<std::string, ActivationParams>;

/// A term of an Add that is quantized for that Add alone.
struct ResidualInput {
    std::size_t input = 0; ///< Of the Add.
    ActivationParams params;
    DType dtype = DType::Float32;
};

/// By the Add's output.
using ResidualInputs = std::map<std::string, ResidualInput>;

/// One quantizer of an activation. All the edges that name it share it.
struct QuantizerGroup {
    std::string value;
    ActivationParams params;

    /// Whether it follows the node that makes the value, so that every reader gets it rounded.
    bool isAtSource = false;
    /// Whether it clamps as tightly as that node does, so that codes can pass the node unchanged.
    bool absorbsProducer = false;
    /// The group that has rounded the value before this one reads it, if any has.
    std::optional<std::size_t> after;
    /// Whether a node that optimizers do not look through goes in front of it.
    bool isFenced = false;
    /// The value's type. Any other than float32 is widened for the rounding, and narrowed again.
    DType dtype = DType::Float32;
};

/// What one input of one node gets.
struct EdgePlan {
    std::string value;
    std::size_t input = 0;
    std::optional<std::size_t>
        group;          ///< Among `Plan::groups`. Unset for a weight or a float value.
    std::string reason; ///< A clause that says why it is quantized, or why not.

    /// Whether a node that optimizers do not look through goes just before the reader.
    bool isFenced = false;
    /// For a weight: whether it is spelled so that the runtime does not merge it into its reader.
    bool isUnfusable = false;
};

/// What becomes of one node of the float model.
struct NodePlan {
    Form form = Form::Qdq;
    std::string kernel;    ///< The operator that is expected to run. Empty where that is not known.
    std::string reason;    ///< A sentence that says how it runs, and why.
    std::string writtenAs; ///< An equivalent operator to write in its place; mostly empty.
    std::vector<EdgePlan>
        edges; ///< A layer's operands, and any other input that is not left alone.

    /// Null if nothing is planned for that input.
    [[nodiscard]] const EdgePlan* edgeAt(std::size_t input) const;

    /// Returns the edge of that input of `node`, and adds it first if it is missing.
    EdgePlan& edge(const Node& node, std::size_t input);
};

constexpr std::string_view noLayerWarning = "No layer is quantized.";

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

    std::vector<QuantizerGroup> groups; ///< In running order.

    /// Every layer, and every other node that quantization touches, by the node's first output.
    std::map<std::string, NodePlan> nodes;

    std::optional<FloatTypes> floatTypes;     ///< Set where any node computes in float16.
    std::optional<IntegerGraph> integerGraph; ///< Set for a target that `isAllInteger()`.

    /// The scheme that a rule gives to that value alone, if one does.
    [[nodiscard]] std::optional<Scheme> ruleFor(const std::string& value) const;

    /// Whether it rounds nothing at all.
    [[nodiscard]] bool isFloat() const
    {
        return quantized.empty() && groups.empty() && !floatTypes && !integerGraph;
    }

    /// Whether ONNX Runtime lacks a kernel for any of it.
    [[nodiscard]] bool needsEmulation() const;

    /// Whether the destination's form has that trait, or any layer's.
    [[nodiscard]] bool hasFormThat(bool FormInfo::* trait) const;
};

/// Throws unless the model is of the kind that the destination takes, and can be quantized at all.
void requireSuited(const Model& model, const Destination& destination);

/// Whether these schemes, one per layer, quantize any activation by a range that has to be
/// measured. Throws if one of them cannot be exported, or needs data and there is none.
[[nodiscard]] bool needsCalibration(const Model& model, const std::vector<LayerSchemes>& schemes,
                                    bool hasData, const Destination& destination = {});

/// `schemes` holds one entry per layer. `calibration` may be null unless `needsCalibration()`.
[[nodiscard]] Plan makePlan(const Model& model, const std::vector<LayerSchemes>& schemes,
                            const Destination& destination, const Calibration* calibration,
                            const Backend& backend, const Job& job = {},
                            const Overrides& overrides = {});

/// Calibrates the model first, if these schemes need that.
[[nodiscard]] Plan makePlan(const CalibratedModel& subject,
                            const std::vector<LayerSchemes>& schemes,
                            const Destination& destination, const Backend& backend, const Job& job,
                            const Overrides& overrides = {});

/// The schemes that each layer of `plan` was asked for.
[[nodiscard]] std::vector<LayerSchemes> askedOf(const Plan& plan);

/// How the plan's export is run to measure it.
/// ONNX Runtime's optimizations say nothing of other runtimes, and break some of their graphs.
/// Only the CPU provider needs help to compute in float16.
[[nodiscard]] Execution executionOf(const Plan& plan, Provider provider = Provider::Cpu);

} // namespace quantscope
