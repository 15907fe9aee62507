#pragma once

#include "engine/analysis/layer_analysis.h"
#include "engine/audit/stored_layers.h"

namespace quantscope {

/// A quantized model, of any tool's making, with its layers matched to those of its float model.
///
/// Names are not relied on. A match has the same operator and shape, and lies as many layers deep;
/// among several such, and where fusion has changed the depths, the weights' likeness decides.
class Audit {
public:
    /// Throws if the file does not have the model's inputs and outputs.
    Audit(std::shared_ptr<const Model> model, GraphFile quantized);

    /// For a GGUF model, whose tensors keep their names. Throws if the file is of another model.
    Audit(std::shared_ptr<const Model> model, std::shared_ptr<const GgufFile> quantized);

    /// What a GGUF file has made of the layer's weight; nothing if it has kept that as it was.
    [[nodiscard]] std::optional<QuantizedTensor> blocksOf(std::size_t layer) const;

    /// The quantized model, with whatever nodes `probeFor()` needs.
    [[nodiscard]] const GraphFile& file() const { return m_file; }

    /// The files that the quantized model's tensors are mapped from, for `requireUnchanged()`.
    void watch(std::vector<FileStamp> files) { m_watched = std::move(files); }
    void requireUnchanged() const
    {
        m_model->requireUnchanged();
        for (const FileStamp& stamp : m_watched)
            stamp.requireUnchanged();
    }

    /// What the file has made of the first weight of the model's layer at that place. The scheme
    /// says how it is stored, and nothing of how its ranges were chosen.
    [[nodiscard]] LayerAnalysis analyze(std::size_t layer, Detail detail) const;

    /// Null where the file has no weight that matches the layer's.
    [[nodiscard]] const StoredLayer* stored(std::size_t layer) const;

    /// "rescaled" or "rotated" where the file has so rewritten the weight before quantizing it, and
    /// otherwise empty. `analyze()` then goes by the float weight, rewritten alike.
    [[nodiscard]] std::string_view rewriting(std::size_t layer) const;

    /// What the file's quantizer does to the values that the layer's input has in the float model.
    [[nodiscard]] PartAnalysis analyzeInput(std::size_t layer, const Calibration* calibration,
                                            Detail detail, const Backend& backend) const;

    /// The ids of the layers with weights for which the file has no quantized ones that can be
    /// read.
    [[nodiscard]] std::vector<std::string> unmatched() const;

    /// How many of the file's layers multiply uint8 inputs by int8 weights of more than 7 bits. An
    /// x86 CPU without VNNI adds such products in 16 bits, where they can saturate.
    [[nodiscard]] std::size_t layersThatMaySaturate() const { return m_saturating; }

    /// A value at or just after the layer's result, as each model calls it.
    struct Probe {
        std::string inFloat;
        std::string inQuantized;
    };
    [[nodiscard]] const std::optional<Probe>& probeFor(std::size_t layer) const
    {
        return m_probes.at(layer);
    }

private:
    struct Match {
        StoredLayer stored;
        bool isTransposed = false;
        std::vector<double>
            gains;        ///< Of a BatchNormalization that only the float model has folded.
        Tensor rewritten; ///< If not empty, the float weight as the file has rewritten it.
        bool isRotated = false;
    };

    void matchLayers(const ExpandedWeights& expanded);
    void matchRewritten(const Graph& graph, const std::vector<StoredLayer>& unmatched);
    [[nodiscard]] Probe probeByStructure(const Layer& layer, const Match& match,
                                         const GraphIndex& index, NamePool& names);

    std::shared_ptr<const Model> m_model;
    GraphFile m_file;
    std::shared_ptr<const GgufFile> m_gguf; ///< In place of that, for a GGUF model.
    std::vector<std::optional<Match>> m_matches;
    std::vector<std::optional<Probe>> m_probes;
    std::vector<FileStamp> m_watched;
    std::size_t m_saturating = 0;
};

/// Throws unless `candidate` takes the model's inputs and has its outputs.
void requireSameInterface(const Model& model, const GraphFile& candidate);

} // namespace quantscope
