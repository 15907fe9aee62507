#pragma once

// The single quantizers of a model: the places where a plan may round, whether it does or not.

#include "engine/plan/plan.h"

namespace quantscope {

enum class QuantizerKind {
    Weights,
    Input,
    Result, ///< The target rounds it to keep a region on integers, and no layer has asked for that.
};

/// "weights", "input" or "result".
[[nodiscard]] std::string_view nameOf(QuantizerKind kind);

[[nodiscard]] constexpr Role schemeRoleOf(QuantizerKind kind)
{
    return kind == QuantizerKind::Weights ? Role::Weight : Role::Activation;
}

/// It means the same in a model that recovery has rewritten, where the tensor has another name.
struct QuantizerId {
    std::size_t layer = 0;
    QuantizerKind kind = QuantizerKind::Weights;
    std::size_t index = 0; ///< Among the layer's weights, inputs or results.

    bool operator==(const QuantizerId&) const = default;
};

/// Those of the layer at that place: its weights, its inputs, and then its results.
[[nodiscard]] std::vector<QuantizerId> quantizersOf(const Model& model, std::size_t layer);

/// The name of its tensor. It is empty if a rewritten model no longer has that.
[[nodiscard]] std::string tensorOf(const Model& model, const QuantizerId& id);

/// Such as "weights", "second input" or "result of Add".
[[nodiscard]] std::string labelOf(const Model& model, const QuantizerId& id);

/// For an input or a result. It is null where the plan leaves that in float.
[[nodiscard]] const ActivationParams* paramsOf(const Model& model, const Plan& plan,
                                               const QuantizerId& id);

/// It is `none` where the plan leaves the tensor in float.
[[nodiscard]] Scheme schemeOf(const Model& model, const Plan& plan, const QuantizerId& id);

} // namespace quantscope
