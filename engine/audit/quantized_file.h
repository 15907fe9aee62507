#pragma once

#include "engine/analysis/channel_series.h"
#include "engine/model/model.h"
#include "engine/quant/histogram.h"

namespace quantscope {

/// What a quantized file alone tells of one of its layers.
struct FileLayer {
    Layer layer;    ///< Its weight holds the codes, if it is quantized.
    Scheme weights; ///< It says how they are stored, and is `none` for a float layer.
    std::optional<QuantParams> input; ///< These two are as in StoredLayer.
    bool hasDynamicInput = false;
    bool maySaturate = false; ///< See `Audit::layersThatMaySaturate()`.

    std::optional<std::uint64_t> bytes; ///< Of a GGUF tensor, whose weight has only the shape.
    bool isSampled = false; ///< Whether the figures below are from a part of the tensor.

    /// A float format's are counted from zero outwards. It is empty for a type of ggml's whose
    /// values have no codes of their own, and the figures below are then unknown.
    Histogram codes;
    double codesInUse = 0; ///< As a share of the format's.
    double atLimits = 0;   ///< The share of the weights that have its least or its greatest code.
    std::size_t scaleCount = 0;
    Range scaleRange;     ///< Of their magnitudes.
    ChannelSeries scales; ///< The same, in the order in which they are stored.

    [[nodiscard]] bool hasCodes() const { return !codes.counts.empty(); }
    [[nodiscard]] std::uint64_t storedBytes() const { return bytes.value_or(layer.weightBytes()); }

    /// "uint8", "dynamic" or "float".
    [[nodiscard]] std::string inputText() const;
};

/// Returns every layer of the model's file, in running order, if any of them is quantized already.
/// It is empty for a float model.
[[nodiscard]] std::vector<FileLayer> readQuantizedLayers(const Model& model, const Job& job = {});

/// One tensor of a GGUF file. Unless it is read whole, that takes no longer for a larger one.
[[nodiscard]] FileLayer describeGgufTensor(const Model& model, const std::string& name,
                                           bool isWhole);

/// Sentences on how many of them are quantized, and how many may saturate.
[[nodiscard]] std::string describeQuantizedLayers(const std::vector<FileLayer>& layers);

} // namespace quantscope
