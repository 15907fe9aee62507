#pragma once

#include "engine/data/text/tokenizer.h"

#include <nlohmann/json_fwd.hpp>

namespace quantscope {

/// SentencePiece's Unigram model, which cuts a word into the pieces with the highest total score.
class Unigram {
public:
    explicit Unigram(const nlohmann::json& model);

    /// Hands over the tokens of a UTF-8 word, and returns the most that were chosen together. That
    /// many can all depend on the text after them. Throws if it needs an unknown token and has
    /// none.
    [[nodiscard]] std::size_t encode(std::string_view word, const TokenSink& take) const;

    [[nodiscard]] std::optional<TokenId> find(std::string_view token) const;
    [[nodiscard]] std::optional<std::string_view> tokenOf(TokenId id) const;

private:
    struct Piece {
        std::string text;
        double score = 0;
    };

    /// A node of the trie. Its children lie side by side, up to those of the next node.
    struct Node {
        std::uint32_t firstChild = 0;
        TokenId piece = -1; ///< The piece that ends here, if it is not negative.
    };

    class BestPath;

    void buildTrie();

    /// Returns zero, which is the root, if the node has no such child.
    [[nodiscard]] std::size_t childOf(std::size_t node, char byte) const;

    /// Offers each piece that `rest` starts with, or else its first character as unknown.
    void offerPieces(std::string_view rest, BestPath& path) const;

    void encodeUnknown(std::string_view text, const TokenSink& take) const;

    std::vector<Piece> m_pieces;
    std::vector<Node> m_nodes;
    std::string m_labels; ///< The byte that leads to each node.
    std::optional<TokenId> m_unknown;
    double m_unknownScore = 0;
    std::vector<TokenId> m_byteTokens; ///< Empty without byte fallback, and negative if missing.
};

} // namespace quantscope
