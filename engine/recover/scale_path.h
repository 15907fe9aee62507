#pragma once

#include "engine/recover/layer_matrix.h"

namespace quantscope {

/// The way back from a layer's input to constants that can divide its channels by positive scales,
/// at no cost while the model runs. Nothing else reads the values along it.
struct ScalePath {
    struct Constant {
        GraphIndex::Use use;
        std::size_t innerAxes; ///< Those after its channels.
    };

    /// A Clip from 0 up to `bound`, which becomes a bound for each channel.
    struct Ceiling {
        std::size_t node;
        float bound;
    };

    std::size_t source = 0;           ///< The node where it starts.
    std::optional<std::size_t> layer; ///< That node's, if it is one. Its weight is divided too.
    std::vector<Constant> constants;
    std::vector<Ceiling> ceilings;
    std::size_t innerAxes = 0; ///< Of the values.
};

/// Whether nothing else than the layers at these places reads the values of their common input.
[[nodiscard]] bool isReadOnlyBy(const Model& model, const std::vector<std::size_t>& readers);

/// For the input of a float32 layer that is a matrix, whoever else reads that input. Nothing if the
/// way passes an operator that scaling does not commute with, or a value with another reader.
[[nodiscard]] std::optional<ScalePath> findScalePath(const Model& model, const Layer& reader);

} // namespace quantscope
