#pragma once

// For a target that runs every operator on integers. The layers' quantizers are planned as for any
// other, and this plans those between them.

#include "engine/model/model.h"
#include "engine/plan/activation_params.h"

namespace quantscope {

struct Plan;

/// What masks shrink to. A Softmax leaves nothing of a score that is so much lower, and the scores
/// themselves keep most of the range.
constexpr float maskOnIntegers = 100;

/// What runs of the float model have shown, whatever the recipe.
struct GraphFacts {
    Graph graph; ///< With its masks shrunk, its patterns fused, and `constants` in place.
    std::unordered_map<std::string, Range> ranges; ///< Of its float32 values that were finite.
    std::unordered_set<std::string> notFinite;
    std::unordered_set<std::string> infiniteConstants;

    /// These two are empty unless the model's inputs have fixed shapes.
    std::vector<NamedTensor> constants; ///< See `valuesFixedByShapes()`.
    std::vector<ValueInfo> outputs;
};

struct IntegerGraph {
    std::shared_ptr<const GraphFacts> facts;
    /// The quantizer of each value that no other decision rounds.
    std::unordered_map<std::string, ActivationParams> values;
    /// By their first outputs, the nodes that get no further quantizers.
    std::unordered_set<std::string> floatNodes;
    /// The nodes that will run in float or on the CPU, in running order, with the cause.
    std::vector<Skipped> fallbacks;
};

/// Whether each element of its result is one of its operands'. Its constants are clamped to the
/// result's range, and so may be infinite.
[[nodiscard]] inline bool selectsOperands(const Node& node)
{
    return node.isAnyOf({"Max", "Min", "Where"});
}

/// Per tensor, with all of the format's codes.
[[nodiscard]] ActivationParams paramsForRange(Range range, Format format);

/// Gives the plan its `integerGraph`. No sensitivity covers the values between the layers, so they
/// get the widest format that any layer reads.
void planIntegerGraph(const Model& model, std::shared_ptr<const GraphFacts> facts, Plan& plan);

} // namespace quantscope
