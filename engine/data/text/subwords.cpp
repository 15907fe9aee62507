#include "engine/data/text/subwords.h"

#include "engine/data/text/byte_tokens.h"
#include "engine/data/text/json_file.h"
#include "engine/data/text/metaspace.h"
#include "engine/data/text/replacement.h"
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

/// Returns "WordPiece", "BPE" or "Unigram", and throws on any other kind. Older files do not say.
std::string modelKindOf(const nlohmann::json& model)
{
    const char* unnamed = model.at("vocab").is_array() ? "Unigram" : "WordPiece";
    auto kind = valueOr<std::string>(model, "type", model.contains("merges") ? "BPE" : unnamed);
    if (kind != "WordPiece" && kind != "BPE" && kind != "Unigram")
        refuseTokenizerPart("a model of the kind " + inQuotes(kind));
    return kind;
}

} // namespace

Subwords::Subwords(const nlohmann::json& model, bool isByteLevel)
    : m_isBpe(modelKindOf(model) == "BPE")
    , m_isByteLevel(isByteLevel)
    , m_fusesUnknown(valueOr(model, "fuse_unk", false))
    , m_prefix(valueOr<std::string>(model, "continuing_subword_prefix", ""))
    , m_longestWord(valueOr<std::size_t>(model, "max_input_chars_per_word", 100))
    , m_takesWholeWords(valueOr(model, "ignore_merges", false))
{
    if (isByteLevel && !m_isBpe)
        refuseTokenizerPart(concat("a ", modelKindOf(model), " model over bytes"));
    if (modelKindOf(model) == "Unigram") {
        m_unigram.emplace(model);
        return;
    }
    model.at("vocab").get_to(m_vocabulary);
    m_unknown = find(valueOr<std::string>(model, "unk_token", ""));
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
    const bool fallsBack = valueOr(model, "byte_fallback", false);
    if (m_isByteLevel && fallsBack)
        refuseTokenizerPart("a byte-level BPE model with byte fallback");
    for (int byte = 0; (m_isByteLevel || fallsBack) && byte < 256; ++byte)
        m_byteTokens.at(byte) = find(fallsBack ? fallbackTokenOf(byte) : byteSpellings().at(byte));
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
    if (m_unigram)
        return m_unigram->find(token);
    const auto found = m_vocabulary.find(token);
    return found != m_vocabulary.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<std::string_view> Subwords::tokenOf(TokenId id) const
{
    if (m_unigram)
        return m_unigram->tokenOf(id);
    const auto found = m_tokens.find(id);
    if (found == m_tokens.end())
        return std::nullopt;
    return found->second;
}

std::string Subwords::textOf(TokenId id) const
{
    const std::string token(tokenOf(id).value_or(""));
    if (m_isByteLevel || token.empty())
        return repairedUtf8(bytesSpelledBy(token));
    if (!m_isBpe && !m_unigram)
        return token.starts_with(m_prefix) ? token.substr(m_prefix.size()) : ' ' + token;
    if (const std::optional<char> byte = fallbackByteOf(token))
        return repairedUtf8(std::string(1, *byte));
    return withReplaced(token, Metaspace::usualMark, " ");
}

std::size_t Subwords::encode(std::string_view word, const TokenSink& take) const
{
    if (m_unigram)
        return m_unigram->encode(word, take);
    if (m_isBpe)
        encodeByMerging(word, take);
    else
        encodeLongestFirst(word, take);
    return 0;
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
        if (const std::optional<TokenId> whole =
                find(m_isByteLevel ? spelled : std::string(word))) {
            take(*whole);
            return;
        }
    }
    // Merging takes tens of bytes for each byte, so a huge word is merged in blocks. A block's end
    // can change the few tokens before it, so its last quarter is merged again with the next block.
    const std::size_t block = std::max<std::size_t>(8192, 32 * m_longestToken);
    TokenIds pending;
    bool owesUnknown = false;
    while (!word.empty()) {
        while (!word.empty() && pending.size() < block)
            moveFirstSymbol(word, pending, owesUnknown);
        if (word.empty() && owesUnknown && m_unknown)
            pending.push_back(*m_unknown);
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

void Subwords::moveFirstSymbol(std::string_view& word, TokenIds& ids, bool& owesUnknown) const
{
    const auto tokenOfByte = [this](unsigned char byte) { return m_byteTokens.at(byte); };
    const std::string_view symbol = word.substr(0, m_isByteLevel ? 1 : characterAt(word, 0).bytes);
    word.remove_prefix(symbol.size());
    const std::optional<TokenId> known =
        m_isByteLevel ? tokenOfByte(symbol[0]) : find(std::string(symbol));
    if (!known
        && std::ranges::all_of(symbol, [&](char byte) { return tokenOfByte(byte).has_value(); })) {
        // As in `tokenizers`, these go before an unknown token that is still owed.
        for (const char byte : symbol)
            ids.push_back(tokenOfByte(byte).value_or(0));
        return;
    }
    // What the vocabulary lacks is dropped, unless there is an unknown token.
    if (owesUnknown && m_unknown && (known || !m_fusesUnknown))
        ids.push_back(*m_unknown);
    owesUnknown = !known;
    if (known)
        ids.push_back(*known);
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
