#pragma once

#include "engine/base/job.h"
#include "engine/model/outlet.h"
#include "engine/model/seq2seq.h"

namespace quantscope {

class GgufFile;
struct GgufWeights;

/// A float model, normalized and with its layers found. Immutable, so threads can share it.
class Model {
public:
    /// An .onnx or .gguf file, or a safetensors checkpoint.
    [[nodiscard]] static std::shared_ptr<const Model> load(const Path& path, const Job& job = {});

    /// The files of an encoder-decoder model in `folder`, joined into one graph.
    [[nodiscard]] static std::shared_ptr<const Model> load(const Path& folder,
                                                           std::vector<ModelPart> parts,
                                                           const Job& job = {});

    /// For a graph that was built in memory. Throws as `load()` does.
    explicit Model(GraphFile file);

    /// With `expands`, the tensors that are quantized already become layers too.
    Model(std::shared_ptr<const GgufFile> file, bool expands);

    /// This model with another graph that has the same layers, and stands for the same files. Nodes
    /// that the new graph adds are no layers, and stay float.
    [[nodiscard]] std::shared_ptr<const Model> rewritten(GraphFile file) const;

    [[nodiscard]] const GraphFile& file() const { return m_file; }
    [[nodiscard]] const Graph& graph() const { return m_file.graph; }
    [[nodiscard]] const GraphIndex& index() const { return m_index; }
    [[nodiscard]] const std::vector<Layer>& layers() const { return m_layers; }

    /// The place in `layers()` of the layer at `node`, if that node is one.
    [[nodiscard]] std::optional<std::size_t> layerAt(std::size_t node) const;

    /// The layer's own node, which may lie in a subgraph.
    [[nodiscard]] const Node& nodeOf(const Layer& layer) const;

    /// By name, each weight that is a lookup table transposed, with the name of that table.
    [[nodiscard]] const std::map<std::string, std::string>& tiedWeights() const { return m_tied; }

    /// Sizeable float weights that belong to no layer.
    [[nodiscard]] const std::vector<Skipped>& otherWeights() const { return m_otherWeights; }

    /// What ONNX's checker dislikes. ONNX Runtime runs many such files, so it is only a warning.
    [[nodiscard]] const std::optional<std::string>& checkerWarning() const
    {
        return m_checkerWarning;
    }

    /// Whether it is only weights, with no graph to run or to export.
    [[nodiscard]] bool isCheckpoint() const { return m_isCheckpoint; }

    /// Whether its file has tensors or nodes of the kinds that quantized files have.
    [[nodiscard]] bool mayHoldCodes() const { return m_mayHoldCodes; }

    /// For a checkpoint: sentences that say why it cannot be run, and how to export it to ONNX.
    [[nodiscard]] std::string whyNoGraph() const;

    /// Throws for a checkpoint, and says why.
    void requireGraph() const;

    /// What its graph was joined from; null for a model of one file.
    [[nodiscard]] const Seq2Seq* seq2seq() const { return m_seq2seq.get(); }

    /// Null unless it is a GGUF file. Its graph then only holds the weights, and llama.cpp runs it.
    [[nodiscard]] const std::shared_ptr<const GgufFile>& gguf() const { return m_gguf; }

    /// Whether the layer runs once for each token of an answer that the model generates.
    [[nodiscard]] bool isStepped(const Layer& layer) const;

    /// What opens it again: its file, or the folder of its parts. Empty for one built in memory.
    [[nodiscard]] Path path() const;

    /// The .onnx file, then its external data. Empty for a model built in memory.
    [[nodiscard]] std::vector<Path> paths() const;
    [[nodiscard]] std::uint64_t bytesOnDisk() const;

    /// The size and CRC-32 of each of its files; empty if one is no longer the file that was read.
    [[nodiscard]] std::string fingerprint(const Job& job = {}) const;

    /// Throws if external data was overwritten in place: reading it could now crash.
    void requireUnchanged() const;

private:
    explicit Model(GgufWeights weights);

    GraphFile m_file;
    GraphIndex m_index;
    std::vector<Layer> m_layers;
    std::map<std::string, std::string> m_tied;
    std::vector<Skipped> m_otherWeights;
    std::optional<std::string> m_checkerWarning;
    std::vector<FileStamp> m_stamps;
    std::shared_ptr<const Seq2Seq> m_seq2seq;
    std::shared_ptr<const GgufFile> m_gguf;
    bool m_isCheckpoint = false;
    bool m_mayHoldCodes = false;
};

} // namespace quantscope
