#pragma once

// The interface that a target implements. The planner, the writer and the searches ask a profile,
// and never which target it is.

#include "engine/plan/plan.h"

namespace quantscope {

/// How graphs are spelled for a runtime. None of it changes a value.
struct Dialect {
    /// Whether a Sum is used to keep the runtime's optimizer from merging the nodes around it.
    bool hasFences = false;
    /// Whether operators of the domain com.microsoft, such as QGemm, may be used.
    bool hasMicrosoftOperators = false;
    /// Whether any operator may work on stored codes, because constants are folded at load. Without
    /// it, codes only ever go straight into a DequantizeLinear.
    bool foldsConstants = false;
    /// Whether codes of 2 or 4 bits that are made while the model runs are carried in bytes.
    bool carriesCodesInBytes = false;
    /// The runtime's own operator, and its domain, that dequantizes blocks whose scales are powers
    /// of two. It reads their exponents as uint8. Empty: DequantizeLinear does it.
    std::string_view powerOfTwoDequantizer;
    std::string_view ownDomain;
    /// Whether a weight of a single block is still written as blocked, and not as per tensor.
    bool spellsOutSingleBlocks = false;
    /// Whether the body of a Loop or a Scan may change float types.
    bool castsInLoops = true;
    /// The lowest opset for a model with quantized activations.
    std::int64_t activationOpset = 10;
};

/// What a pass may read besides the plan.
struct PassInput {
    const Model& model;
    const Calibration& calibration; ///< Empty where the recipe needs no measured range.
    const Backend& backend;
};

/// One step of planning the whole model. It may add to the plan, but must not change which weights
/// and inputs a layer quantizes: `planLayer()` has settled that, and the plots go by it.
struct Pass {
    std::string_view name;
    void (*run)(const PassInput&, Plan&) = nullptr;
};

/// How a quantized layer is expected to run.
struct ExpectedKernel {
    std::string op;     ///< Empty where only the runtime can tell.
    std::string reason; ///< A sentence.
};

/// All that the engine knows about one runtime. A rule that is null does not apply.
struct TargetProfile {
    std::string_view name;  ///< As in recipes and flags.
    std::string_view title; ///< For people.
    std::vector<Capability> capabilities;
    /// The activations' format when the recipe names none. Unset: the first that is offered.
    std::optional<Format> usualActivations;
    /// The weights' scheme when the recipe names none.
    Scheme usualWeights{.format = Format::Int8, .granularity = Granularity::Channel};
    /// Whether it takes GGUF files and writes them, in place of ONNX models.
    bool isForGguf = false;
    /// The type of whatever is not quantized, when the recipe names none.
    DType usualFloatType = DType::Float32;
    /// How ONNX Runtime runs the export when it is measured.
    Execution execution = Execution::Exact;
    /// Whether its exports may also be run under ONNX Runtime's default settings, which are then
    /// checked too.
    bool isAlsoRunByDefault = false;
    /// Whether it is known to merge 8-bit quantizers with their layer into an integer kernel.
    bool fusesQuantizers = false;
    /// Whether the window offers it once for each TargetCpu.
    bool dependsOnCpu = false;
    Dialect dialect;

    /// The scheme that the layer's weights get when that one is asked for.
    Scheme (*weightsFor)(const Layer&, const Scheme&) = nullptr;
    /// Set for a target that runs every operator on integers, with fixed shapes: why a node cannot
    /// run so, as a clause.
    std::optional<std::string> (*whyNotOnIntegers)(const Node&) = nullptr;
    /// Why the layer's inputs must stay float, as a clause.
    std::optional<std::string> (*whyFloatInputs)(const Layer&) = nullptr;
    /// Why the whole layer must stay float, though the target takes its schemes, as a clause.
    std::optional<std::string> (*whyFloatLayer)(const Layer&, const LayerPlan&) = nullptr;
    /// A sentence to add when the scheme is refused in that form; it may be empty.
    std::string (*adviceOnRefusal)(Form, const Scheme&) = nullptr;
    /// For a quantized layer in the form Qdq, by its place in the model's list.
    ExpectedKernel (*fusedKernel)(const Model&, const Plan&, std::size_t) = nullptr;

    /// The time that a layer is expected to take, by its place in the model's list. The unit is one
    /// multiply-add of a dense float kernel. Null: integers take half of float's time.
    double (*layerTime)(const Model&, const Plan&, std::size_t, const LayerWork&) = nullptr;

    /// Sentences about what to try when the plan's export is slower than float.
    std::string (*adviceWhenSlow)(const Model&, const Plan&) = nullptr;

    /// These choose the quantizers beyond the layers' own. They run before the edges exist.
    std::vector<Pass> placements;
    /// These steer round the runtime's faults, by marking edges, groups and nodes.
    std::vector<Pass> workarounds;
    /// These add to the plan's warnings.
    std::vector<Pass> warnings;

    [[nodiscard]] bool isAllInteger() const { return whyNotOnIntegers != nullptr; }
};

/// In the order of `Target`. The list is in engine/targets/profiles.cpp.
[[nodiscard]] std::span<const TargetProfile> targetProfiles();

[[nodiscard]] inline const TargetProfile& profileOf(Target target)
{
    return targetProfiles()[static_cast<std::size_t>(target)];
}

/// The target that the model is exported for unless another is named.
[[nodiscard]] Target usualTargetOf(const Model& model);

} // namespace quantscope
