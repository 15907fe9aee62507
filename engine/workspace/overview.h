#pragma once

#include "engine/workspace/workspace.h"

namespace quantscope {

/// One tensor of a layer, in a few numbers.
struct TensorGlance {
    Magnitudes magnitudes;
    Range reach; ///< From the finest step of its codes to their greatest magnitude; all zero where
                 ///< it stays float.
    std::optional<Sqnr> sqnr;
    double bitsPerElement = 0;
};

/// One layer's column in a picture of the whole model.
struct LayerGlance {
    TensorGlance weight;
    TensorGlance input;
    std::vector<std::optional<Sqnr>>
        cards; ///< As `LayerAnalysis::sqnr()`; unset where a card does not suit the layer.
    std::uint64_t floatBytes = 0;
    std::uint64_t storedBytes = 0;
};

/// What the export does to one layer's own tensors.
struct LayerFigures {
    std::string whyFloat; ///< A clause, where nothing of the layer is quantized.
    /// In the order of `quantizersOf()`. It is unset for what stays float.
    std::vector<std::optional<Sqnr>> sqnr;
    std::uint64_t storedBytes = 0;
};

/// `planned` are the schemes that the plan gives the layer's quantizers. Only those of its results
/// are read, since they depend on other layers.
[[nodiscard]] LayerFigures measureLayer(const Workspace& workspace, std::size_t layer,
                                        const LayerSchemes& schemes,
                                        const std::vector<Scheme>& planned,
                                        const Destination& destination, const Job& job = {});

/// The layer as the plan has it when it is asked for `schemes`. It leaves `cards` empty.
[[nodiscard]] LayerGlance glanceAt(const Workspace& workspace, std::size_t layer,
                                   const LayerSchemes& schemes, const Destination& destination,
                                   const Job& job = {});

/// The figures for `LayerGlance::cards`.
[[nodiscard]] std::vector<std::optional<Sqnr>> sqnrUnderCards(
    const Workspace& workspace, std::size_t layer, const std::vector<LayerSchemes>& cards,
    const Destination& destination, const Job& job = {});

/// What one weight scheme gives, and what it costs with its scales counted.
struct SweepPoint {
    Scheme scheme;
    double bitsPerWeight = 0;
    double sqnrDb = 0;
    std::string obstacle; ///< Why the destination cannot take it; empty if it can.
    bool isBest = false;  ///< Whether no scheme that it can take gives more for as few bits.
};

/// Tries `own` and every sensible scheme on the layer's first weight. By bits, ascending; empty if
/// it has none.
[[nodiscard]] std::vector<SweepPoint> sweepLayer(const Workspace& workspace, std::size_t layer,
                                                 const std::vector<Scheme>& own,
                                                 const Destination& destination,
                                                 const Job& job = {});

} // namespace quantscope
