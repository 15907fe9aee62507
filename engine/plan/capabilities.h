#pragma once

// What each target runs, in each form. The window's choices, the Plan and the tests all go by this
// table.

#include "engine/plan/destination.h"

namespace quantscope {

/// A family of schemes: every combination of these.
struct Offer {
    std::vector<Format> formats;
    std::vector<Granularity> granularities;
    std::vector<std::int64_t> blockSizes; ///< Empty: any.
    std::optional<bool> symmetric;        ///< Unset: either.
    bool dynamic = false;
    bool allCodes = false; ///< Whether only the format's whole code range will do.
};

/// Any of `weights` can be exported together with any of `activations`.
struct Capability {
    Target target;
    Form form;
    std::vector<std::string> operators; ///< Written in this form. Other layers get Storage or Qdq.
    std::vector<Offer> weights;
    std::vector<Offer> activations;
    bool floatActivations = true; ///< Whether quantized weights may meet a float input.
};

[[nodiscard]] std::span<const Capability> capabilities();

/// A scheme for each format, granularity and symmetry of the row, and for each block size that it
/// names.
[[nodiscard]] std::vector<Scheme> examplesOf(const Capability& row, Role role);

/// Why a target has no such form, as a sentence; nothing if it has.
[[nodiscard]] std::optional<std::string> whyNoForm(Target target, Form form);

/// Whether layers of this operator are written in the destination's form.
[[nodiscard]] bool takesForm(const Destination& destination, const std::string& op);

struct Refusal {
    Role role;
    Scheme nearest;      ///< What would work in place of that role's scheme.
    std::string message; ///< Sentences, with the reason and the nearest scheme.
};

/// Why a layer cannot be exported so; nothing if it can. Its activations are unset where it has
/// none, or to ask about the weights alone. The target must have the form.
[[nodiscard]] std::optional<Refusal> whyUnsupported(const Destination& destination,
                                                    const Scheme& weights,
                                                    const std::optional<Scheme>& activations);

/// What the activations get where there is data and the recipe does not say.
[[nodiscard]] Scheme usualActivations(const Destination& destination, const Scheme& weights);

/// Whether ONNX Runtime has no kernel for the scheme, so that it is evaluated in float operators.
[[nodiscard]] bool needsEmulation(const Scheme& scheme, Role role);
[[nodiscard]] bool needsEmulation(const Scheme& scheme, Role role, Form form);

} // namespace quantscope
