#pragma once

#include "engine/model/model.h"

namespace quantscope {

struct Plan;

/// What masks are clamped to in float16. The sum of several still fits.
constexpr float maskInFloat16 = 1e4F;

/// The type in which one float32 node of the model computes, in a float16 export.
struct NodeType {
    /// Why it stays in float32. A rule can overturn those from `Range` on.
    enum class Cause { None, Operator, Quantizers, Rule, Range, Pattern, Neighbours };

    std::string id;
    std::string op;
    Cause cause = Cause::None;
    std::string reason; ///< A clause.

    [[nodiscard]] bool isFloat16() const { return cause == Cause::None; }

    /// The first cause stands.
    void keep(Cause why, std::string clause)
    {
        if (isFloat16())
            std::tie(cause, reason) = std::pair(why, std::move(clause));
    }
};

struct FloatTypes {
    /// By its first output, each node that computes on float32 values. A value has the type of the
    /// node that makes it, and is cast for readers of the other type.
    std::unordered_map<std::string, NodeType> nodes;
    std::vector<std::string> warnings; ///< Sentences on what could not be checked.
    std::vector<Skipped> kept; ///< In a plan: the nodes that stay in float32, in running order.

    /// A sentence on how many nodes have each type.
    [[nodiscard]] std::string summary() const;

    /// Null for a node that computes on no floats.
    [[nodiscard]] const NodeType* find(const std::string& firstOutput) const;
};

/// Gives the plan its `floatTypes`: those of `safe`, after the destination's rules, and with the
/// quantized layers in float32 so that their scales stay exact. It gives none if that leaves
/// nothing in float16. Throws if a rule matches no node.
void planFloatTypes(const Model& model, FloatTypes safe, Plan& plan);

} // namespace quantscope
