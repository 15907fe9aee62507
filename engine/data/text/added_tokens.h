#pragma once

#include "engine/data/text/text_steps.h"
#include "engine/data/text/tokenizer.h"

#include <bitset>
#include <unordered_map>

namespace quantscope {

/// Tokens that are found in the text before it is cut into words. They are kept in a trie, so
/// neither adding one nor looking for one depends on how many there are.
class AddedTokens {
public:
    void add(const nlohmann::json& json, std::string_view content);

    /// Hands the id of each to `onToken`, and what lies between them to `onText`.
    void split(std::string_view text, const TokenSink& onToken, const TextSink& onText) const;

private:
    struct Entry {
        std::size_t bytes = 0;
        TokenId id = 0;
        bool isWholeWord = false;
        bool stripsLeft = false;
        bool stripsRight = false;
    };

    [[nodiscard]] const Entry* longestAtStartOf(std::string_view text) const;

    std::bitset<256> m_firstBytes;
    /// The next node, by 256 times a node plus a byte. The root is node 0.
    std::unordered_map<std::size_t, std::size_t> m_edges;
    std::unordered_map<std::size_t, Entry> m_entries; ///< By the node at which each ends.
};

} // namespace quantscope
