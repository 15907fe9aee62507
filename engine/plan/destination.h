#pragma once

#include "engine/model/input_shapes.h"
#include "engine/plan/forms.h"
#include "engine/quant/convention.h"

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace quantscope {

/// The runtime that an export is made for; `Onnx` is the plain standard.
enum class Target { Ort, TensorRt, Onnx, Qnn, Gguf };

constexpr Target defaultTarget = Target::Ort;

/// The CPUs that the export must be right on; see targets/ort/saturation.h.
enum class TargetCpu { This, Any, Vnni };

/// "ort", "tensorrt", "onnx", "qnn" or "gguf".
[[nodiscard]] Target parseTarget(std::string_view name);
[[nodiscard]] std::string_view nameOf(Target target);

/// "qdq", "qoperator", "nbits" or "storage".
[[nodiscard]] Form parseForm(std::string_view name);
[[nodiscard]] std::string_view nameOf(Form form);

/// "this", "any" or "vnni".
[[nodiscard]] TargetCpu parseTargetCpu(std::string_view name);
[[nodiscard]] std::string_view nameOf(TargetCpu cpu);

/// For people: "ONNX Runtime", "QLinear and Integer operators".
[[nodiscard]] std::string_view titleOf(Target target);
[[nodiscard]] std::string_view titleOf(Form form);

/// "float32" or "float16".
[[nodiscard]] DType parseFloatType(std::string_view name);

/// Sets the float type of the nodes that a pattern matches; see `matchesNode()`.
struct TypeRule {
    std::string match;
    DType type = DType::Float32;

    bool operator==(const TypeRule&) const = default;
};

/// All that a recipe says besides its schemes.
struct Destination {
    Target target = defaultTarget;
    Form form = Form::Qdq;
    Convention convention =
        Convention::Onnx; ///< Of the weights. The runtime rounds the activations.
    TargetCpu cpu = TargetCpu::Any;

    /// Whether a MatMul stays float unless its second input is constant. Unset: only where its
    /// activations are dynamic, in the form QOperator, as in ONNX Runtime's quantizer.
    std::optional<bool> constantBOnly;

    /// Of whatever is not quantized. Unset: the target's usual one.
    std::optional<DType> floatType;
    std::vector<TypeRule> typeRules; ///< For a float16 export. The last match wins.
    InputShapes shapes;              ///< Those that the export's inputs are fixed to.

    [[nodiscard]] bool isFloat16() const;

    bool operator==(const Destination&) const = default;
};

} // namespace quantscope
