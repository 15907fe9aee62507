#pragma once

#include "engine/model/model.h"

namespace quantscope {

/// A layer's weight seen as one matrix for each group of channels: a row for each output channel,
/// and a column for each value that is multiplied, which is an input channel at a place in the
/// kernel.
struct LayerMatrix {
    std::size_t groups = 1;
    std::size_t rows = 0; ///< Of each group.
    std::size_t columns = 0;
    std::size_t kernel = 1;    ///< The places in it.
    std::size_t innerAxes = 0; ///< Those after the channels, in the input and in the result.
    bool isByRow = true;       ///< Whether the weight lies so already.

    /// For a layer that `whyNoMatrix()` accepts.
    LayerMatrix(const Model& model, const Layer& layer);

    [[nodiscard]] std::size_t outputs() const { return groups * rows; }
    [[nodiscard]] std::size_t inputs() const { return groups * columns / kernel; }

    /// `output` counts through all groups.
    [[nodiscard]] std::size_t elementAt(std::size_t output, std::size_t column) const
    {
        return isByRow ? (output * columns) + column : (column * rows) + output;
    }

    /// Calls `visit(element, output channel, input channel)` for every weight, as they lie in
    /// memory.
    template <typename Visitor>
    void forEach(const Visitor& visit) const
    {
        if (!isByRow) {
            for (std::size_t input = 0; input < columns; ++input) {
                for (std::size_t output = 0; output < outputs(); ++output)
                    visit(elementAt(output, input), output, input);
            }
            return;
        }
        const std::size_t channels = columns / kernel;
        for (std::size_t output = 0; output < outputs(); ++output) {
            const std::size_t first = output / rows * channels;
            for (std::size_t channel = 0; channel < channels; ++channel) {
                for (std::size_t place = 0; place < kernel; ++place)
                    visit(elementAt(output, (channel * kernel) + place), output, first + channel);
            }
        }
    }
};

/// Why the layer is no product of an input that can be observed with a constant matrix, as a
/// clause.
[[nodiscard]] std::optional<std::string> whyNoMatrix(const Model& model, const Layer& layer);

/// Whether anything else reads its weight, which would then have to be stored twice.
[[nodiscard]] bool sharesWeight(const Model& model, const Layer& layer);

} // namespace quantscope
