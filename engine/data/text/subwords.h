#pragma once

#include "engine/data/text/tokenizer.h"

#include <array>
#include <nlohmann/json_fwd.hpp>
#include <unordered_map>

namespace quantscope {

/// The model of a tokenizer.json, which cuts one word into tokens: WordPiece, or BPE over bytes.
class Subwords {
public:
    /// Throws on any other kind. `isByteLevel` is what the pre-tokenizer says.
    Subwords(const nlohmann::json& model, bool isByteLevel);

    /// Hands over the tokens of a UTF-8 word.
    void encode(std::string_view word, const TokenSink& take) const;

    [[nodiscard]] std::optional<TokenId> find(const std::string& token) const;

    /// Returns the token as the vocabulary spells it, if the vocabulary has the id.
    [[nodiscard]] std::optional<std::string_view> tokenOf(TokenId id) const;

    /// With a space before it if it starts a word, and empty for an id that it does not have.
    [[nodiscard]] std::string textOf(TokenId id) const;

    /// "WordPiece", "BPE" or "Unigram"; older files do not say.
    [[nodiscard]] static std::string kindOf(const nlohmann::json& model);

private:
    struct Merge {
        std::size_t rank;
        TokenId result;
    };

    void readMerges(const nlohmann::json& model);
    void encodeLongestFirst(std::string_view word, const TokenSink& take) const;
    void encodeByMerging(std::string_view word, const TokenSink& take) const;

    /// Merges the tokens in place. A token that has merged into an earlier one becomes negative.
    void merge(TokenIds& ids) const;

    bool m_isBpe;
    std::unordered_map<std::string, TokenId> m_vocabulary;
    std::unordered_map<TokenId, std::string> m_tokens;
    std::optional<TokenId> m_unknown;
    std::string m_prefix; ///< Of a WordPiece that continues a word.
    std::size_t m_longestWord;
    bool m_takesWholeWords;         ///< Whether BPE leaves a word alone that is a token already.
    std::size_t m_longestToken = 0; ///< In bytes.
    std::array<std::optional<TokenId>, 256> m_byteTokens;
    std::unordered_map<std::uint64_t, Merge> m_merges; ///< By the two ids, side by side.
};

} // namespace quantscope
