#pragma once

#include <array>
#include <string_view>

namespace quantscope {

/// The operators that an export is written with.
enum class Form { Qdq, QOperator, NBits, Storage };

/// All that the planner knows about a form. The writer has its lowering; see export/lowerings.h.
struct FormInfo {
    std::string_view name;  ///< As in recipes and flags.
    std::string_view title; ///< For people.
    /// Whether the layer keeps its float operator, and gets its weights back as floats. Such a form
    /// fits every layer.
    bool keepsOperator = false;
    /// Whether quantizers stand as nodes around that operator. They can round any float type, in
    /// several stages, and the runtime may fuse them into a kernel.
    bool marksOperands = false;
    /// Whether the weights are expanded once, at load, so that a run is as in float.
    bool expandsAtLoad = false;
    /// Whether its operators take the activations as codes. With static scales they give codes too.
    bool readsCodes = false;
    /// Whether its kernel takes a float input and rounds it by itself, so that no node does.
    bool roundsInKernel = false;
    /// Whether its kernel reads weights in packed blocks along the axis that the layer sums over.
    bool packsBlocks = false;
};

/// In the order of `Form`.
inline constexpr std::array formTable{
    FormInfo{.name = "qdq",
             .title = "QuantizeLinear and DequantizeLinear",
             .keepsOperator = true,
             .marksOperands = true},
    FormInfo{.name = "qoperator", .title = "QLinear and Integer operators", .readsCodes = true},
    FormInfo{.name = "nbits", .title = "MatMulNBits", .roundsInKernel = true, .packsBlocks = true},
    FormInfo{.name = "storage",
             .title = "weights that are expanded at load",
             .keepsOperator = true,
             .expandsAtLoad = true}};

inline constexpr auto allForms = [] {
    std::array<Form, formTable.size()> forms{};
    for (std::size_t i = 0; i < forms.size(); ++i)
        forms.at(i) = static_cast<Form>(i);
    return forms;
}();

[[nodiscard]] constexpr const FormInfo& traitsOf(Form form)
{
    return formTable.at(static_cast<std::size_t>(form));
}

} // namespace quantscope
