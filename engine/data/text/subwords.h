#pragma once

#include "engine/data/text/unigram.h"

#include <array>
#include <nlohmann/json_fwd.hpp>
#include <unordered_map>

namespace quantscope {

/// The model of a tokenizer.json, which cuts one word into tokens: WordPiece, Unigram, or BPE
/// over bytes or characters.
class Subwords {
public:
    /// Throws on any other kind. `isByteLevel` is what the pre-tokenizer says.
    Subwords(const nlohmann::json& model, bool isByteLevel);

    /// Hands over the tokens of a UTF-8 word. Returns what `Unigram::encode()` does, or zero for
    /// the other kinds, whose choices are local.
    [[nodiscard]] std::size_t encode(std::string_view word, const TokenSink& take) const;

    [[nodiscard]] std::optional<TokenId> find(const std::string& token) const;

    /// Returns the token as the vocabulary spells it, if the vocabulary has the id.
    [[nodiscard]] std::optional<std::string_view> tokenOf(TokenId id) const;

    /// With a space before it if it starts a word, and empty for an id that it does not have.
    [[nodiscard]] std::string textOf(TokenId id) const;

private:
    struct Merge {
        std::size_t rank;
        TokenId result;
    };

    void readMerges(const nlohmann::json& model);
    void encodeLongestFirst(std::string_view word, const TokenSink& take) const;
    void encodeByMerging(std::string_view word, const TokenSink& take) const;

    /// Appends the tokens that BPE starts from for the first byte or character, and removes that.
    /// `owesUnknown` says that an unknown token is still to be appended.
    void moveFirstSymbol(std::string_view& word, TokenIds& ids, bool& owesUnknown) const;

    /// Merges the tokens in place. A token that has merged into an earlier one becomes negative.
    void merge(TokenIds& ids) const;

    std::optional<Unigram> m_unigram; ///< If there is one, it does all the work.
    bool m_isBpe;
    bool m_isByteLevel;
    bool m_fusesUnknown; ///< Whether BPE makes one token of a run of unknown characters.
    std::unordered_map<std::string, TokenId> m_vocabulary;
    std::unordered_map<TokenId, std::string> m_tokens;
    std::optional<TokenId> m_unknown;
    std::string m_prefix; ///< Of a WordPiece that continues a word.
    std::size_t m_longestWord;
    bool m_takesWholeWords;         ///< Whether BPE leaves a word alone that is a token already.
    std::size_t m_longestToken = 0; ///< In bytes.
    /// The token of each byte, at byte level or under byte fallback.
    std::array<std::optional<TokenId>, 256> m_byteTokens;
    std::unordered_map<std::uint64_t, Merge> m_merges; ///< By the two ids, side by side.
};

} // namespace quantscope
