#include "engine/data/text/subwords.h"

#include "engine/data/text/byte_tokens.h"
#include "engine/data/text/json_file.h"
#include "engine/data/text/text_steps.h"

#include <algorithm>
#include <queue>
#include <utility>

namespace quantscope {
namespace {

bool startsCharacter(char byte)
{
    return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U;
}

std::uint64_t mergeKey(std::uint32_t left, std::uint32_t right)
{
    return (std::uint64_t{left} << 32U) | right;
}

} // namespace

std::string Subwords::kindOf(const nlohmann::json& model)
{
    const char* unnamed = model.at("vocab").is_array() ? "Unigram" : "WordPiece";
    return valueOr<std::string>(model, "type", model.contains("merges") ? "BPE" : unnamed);
}

Subwords::Subwords(const nlohmann::json& model, bool isByteLevel)
    : m_isBpe(kindOf(model) == "BPE")
    , m_vocabulary(model.at("vocab").get<decltype(m_vocabulary)>())
    , m_unknown(find(valueOr<std::string>(model, "unk_token", "")))
    , m_prefix(valueOr<std::string>(model, "continuing_subword_prefix", ""))
    , m_longestWord(valueOr<std::size_t>(model, "max_input_chars_per_word", 100))
    , m_takesWholeWords(valueOr(model, "ignore_merges", false))
{
    if (m_isBpe != isByteLevel)
        refuseTokenizerPart(m_isBpe ? "a BPE model over characters"
                                    : "a WordPiece model over bytes");
    if (!m_isBpe && !m_unknown)
        throw badInput("its vocabulary lacks its own unknown token.");
    for (const auto& [token, id] : m_vocabulary) {
        m_longestToken = std::max(m_longestToken, token.size());
        m_tokens.try_emplace(id, token);
    }
    if (m_isBpe)
        readMerges(model);
}

void Subwords::readMerges(const nlohmann::json& model)
{
    if (!m_prefix.empty() || !valueOr<std::string>(model, "end_of_word_suffix", "").empty()
        || valueOr(model, "dropout", 0.0) > 0)
        refuseTokenizerPart("a BPE model with dropout or with marks on its words");
    // A byte that the vocabulary lacks is dropped, unless there is an unknown token.
    std::ranges::transform(byteSpellings(), m_byteTokens.begin(), [this](const std::string& byte) {
        return m_vocabulary.contains(byte) ? find(byte) : m_unknown;
    });
    for (const nlohmann::json& merge : model.at("merges")) {
        // Older files have the two in one text, with a space between them.
        std::array<std::string, 2> pair;
        if (merge.is_string()) {
            const auto both = merge.get<std::string>();
            pair = {both.substr(0, both.find(' ')), both.substr(both.find(' ') + 1)};
        } else {
            merge.get_to(pair);
        }
        const std::optional<TokenId> left = find(pair[0]);
        const std::optional<TokenId> right = find(pair[1]);
        const std::optional<TokenId> result = find(pair[0] + pair[1]);
        if (!left || !right || !result)
            throw badInput("it merges ", inQuotes(pair[0]), " and ", inQuotes(pair[1]),
                           ", which its vocabulary does not allow.");
        m_merges.try_emplace(mergeKey(*left, *right), Merge{m_merges.size(), *result});
    }
}

std::optional<TokenId> Subwords::find(const std::string& token) const
{
    const auto found = m_vocabulary.find(token);
    return found != m_vocabulary.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<std::string_view> Subwords::tokenOf(TokenId id) const
{
    const auto found = m_tokens.find(id);
    if (found == m_tokens.end())
        return std::nullopt;
    return found->second;
}

std::string Subwords::textOf(TokenId id) const
{
    const std::string token(tokenOf(id).value_or(""));
    if (m_isBpe || token.empty())
        return repairedUtf8(bytesSpelledBy(token));
    return token.starts_with(m_prefix) ? token.substr(m_prefix.size()) : ' ' + token;
}

void Subwords::encode(std::string_view word, const TokenSink& take) const
{
    if (m_isBpe)
        encodeByMerging(word, take);
    else
        encodeLongestFirst(word, take);
}

void Subwords::encodeLongestFirst(std::string_view word, const TokenSink& take) const
{
    TokenIds ids;
    bool isKnown = std::cmp_less_equal(std::ranges::count_if(word, startsCharacter), m_longestWord);
    for (std::size_t start = 0; isKnown && start < word.size();) {
        std::optional<TokenId> piece;
        std::size_t end = std::min(word.size(), start + m_longestToken) + 1;
        while (!piece && --end > start) {
            if (end == word.size() || startsCharacter(word[end]))
                piece = find(
                    std::string(start > 0 ? m_prefix : "").append(word.substr(start, end - start)));
        }
        isKnown = piece.has_value();
        ids.push_back(piece.value_or(0));
        start = end;
    }
    if (!isKnown)
        ids = {m_unknown.value_or(0)};
    for (const TokenId id : ids)
        take(id);
}

void Subwords::encodeByMerging(std::string_view word, const TokenSink& take) const
{
    if (m_takesWholeWords && word.size() <= m_longestToken) {
        std::string spelled;
        for (const unsigned char byte : word)
            spelled += byteSpellings().at(byte);
        if (const std::optional<TokenId> whole = find(spelled)) {
            take(*whole);
            return;
        }
    }
    // Merging takes tens of bytes for each byte, so a huge word is merged in blocks. A block's end
    // can change the few tokens before it, so its last quarter is merged again with the next block.
    const std::size_t block = std::max<std::size_t>(8192, 32 * m_longestToken);
    TokenIds pending;
    while (!word.empty()) {
        for (; !word.empty() && pending.size() < block; word.remove_prefix(1)) {
            if (const auto id = m_byteTokens.at(static_cast<unsigned char>(word.front())))
                pending.push_back(*id);
        }
        TokenIds ids = pending;
        merge(ids);
        const std::size_t settled = word.empty() ? ids.size() : block - (block / 4);
        std::size_t place = 0;
        for (; place < ids.size() && (place < settled || ids[place] < 0); ++place) {
            if (ids[place] >= 0)
                take(ids[place]);
        }
        pending.erase(pending.begin(), pending.begin() + place);
    }
}

void Subwords::merge(TokenIds& ids) const
{
    struct Neighbours {
        std::size_t last; ///< Both are out of range at the word's ends.
        std::size_t next;
    };
    std::vector<Neighbours> links(ids.size());
    for (std::size_t place = 0; place < ids.size(); ++place)
        links[place] = {.last = place - 1, .next = place + 1};
    const auto mergeAt = [&](std::size_t place) -> const Merge* {
        if (place >= ids.size() || links[place].next >= ids.size())
            return nullptr;
        const auto found = m_merges.find(mergeKey(ids[place], ids[links[place].next]));
        return found != m_merges.end() ? &found->second : nullptr;
    };
    using Offer = std::pair<std::size_t, std::size_t>; // A merge's rank, and its place.
    std::priority_queue<Offer, std::vector<Offer>, std::greater<>> offers;
    const auto offer = [&](std::size_t place) {
        if (const Merge* found = mergeAt(place))
            offers.emplace(found->rank, place);
    };
    for (std::size_t place = 0; place < ids.size(); ++place)
        offer(place);
    while (!offers.empty()) {
        const auto [rank, place] = offers.top();
        offers.pop();
        const Merge* found = mergeAt(place);
        if (found == nullptr || found->rank != rank)
            continue;
        Neighbours& own = links[place];
        ids[place] = found->result;
        ids[own.next] = -1;
        own.next = links[own.next].next;
        if (own.next < ids.size())
            links[own.next].last = place;
        offer(own.last);
        offer(place);
    }
}

} // namespace quantscope
