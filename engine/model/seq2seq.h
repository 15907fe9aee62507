#pragma once

// An encoder-decoder model comes as several files, and its decoder as two graphs: one reads the
// start of the answer, and the other each later token, with the key-value cache. Both have the same
// layers, and differ only in what lies between them.
//
// So the engine joins them into one graph, in which each layer stands once, and a small If chooses
// each value that differs. Run on a whole answer at once, that graph gives every layer the values
// that it sees in generation. Whatever is done to it is split into the same files again.

#include "engine/model/onnx_reader.h"

#include <unordered_set>

namespace quantscope {

/// Names in the joined graph.
constexpr const char* cacheSwitchName = "use_cache_branch";
constexpr const char* answerTokensName = "decoder_input_ids";
constexpr const char* logitsName = "logits";
constexpr const char* encoderStatesName = "encoder_hidden_states";

/// One file of such a model.
struct ModelPart {
    enum class Role { Encoder, MergedDecoder, FirstDecoder, CachedDecoder };

    Role role = Role::Encoder;
    Path path;
    GraphFile file;

    /// Returns the name that one of its inputs has in the joined graph.
    [[nodiscard]] std::string joinedNameOf(const std::string& input) const;
};

/// What a joined graph was made of.
struct Seq2Seq {
    Path folder;
    /// The encoder comes first. Each keeps only its inputs, outputs and metadata.
    std::vector<ModelPart> parts;
    /// The names of the nodes that run once for each token.
    std::unordered_set<std::string> steppedNodes;

    // These take the name of a node, which is also a layer's id.

    [[nodiscard]] static bool isInEncoder(std::string_view node);
    [[nodiscard]] static const char* partOf(std::string_view node)
    {
        return isInEncoder(node) ? "encoder" : "decoder";
    }
    [[nodiscard]] std::size_t filesHolding(const std::string& node) const;
};

/// Fills in each part's file, and returns the stamps of all that was read.
std::vector<FileStamp> readParts(std::vector<ModelPart>& parts);

/// Joins float parts, and describes them in `seq2seq`.
[[nodiscard]] GraphFile joinParts(std::vector<ModelPart> parts, Seq2Seq& seq2seq);

/// Joins the encoder and the first pass of the decoder as they are, for reading their quantizers.
[[nodiscard]] GraphFile joinFirstPass(std::vector<ModelPart> parts);

/// Returns `parts` with the graphs that a joined file, or any export of it, gives them.
[[nodiscard]] std::vector<ModelPart> splitParts(const GraphFile& joined,
                                                std::vector<ModelPart> parts);

} // namespace quantscope
