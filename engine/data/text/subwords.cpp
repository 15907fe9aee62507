#include "engine/data/text/subwords.h"

#include "engine/data/text/json_file.h"
#include "engine/data/text/text_steps.h"

#include <algorithm>
#include <queue>
#include <utility>

namespace quantscope {
namespace {

/// For each byte, the printable character that stands for it in a byte-level vocabulary.
const std::array<std::string, 256>& byteSpellings()
{
    static const std::array<std::string, 256> spellings = [] {
        std::array<std::string, 256> all;
        char16_t spare = 256;
        for (char16_t byte = 0; byte < 256; ++byte) {
            const bool isPrintable = (byte > ' ' && byte < 127) || (byte > 160 && byte != 173);
            all.at(byte) = QString(QChar(isPrintable ? byte : spare++)).toStdString();
        }
        return all;
    }();
    return spellings;
}

bool startsCharacter(char byte)
{
    return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U;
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
    if (m_isBpe)
        readMerges(model);
}

void Subwords::readMerges(const nlohmann::json& model)
{
    if (!m_prefix.empty() || !valueOr<std::string>(model, "end_of_word_suffix", "").empty()
        || valueOr(model, "dropout", 0.0) > 0)
        refuseTokenizerPart("a BPE model with dropout or with marks on its words");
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
        m_merges.try_emplace({*left, *right}, Merge{m_merges.size(), *result});
    }
}

std::optional<TokenId> Subwords::find(const std::string& token) const
{
    const auto found = m_vocabulary.find(token);
    return found != m_vocabulary.end() ? std::optional(found->second) : std::nullopt;
}

std::string Subwords::textOf(TokenId id) const
{
    const auto found =
        std::ranges::find(m_vocabulary, id, [](const auto& entry) { return entry.second; });
    if (found == m_vocabulary.end())
        return {};
    if (const std::string& piece = found->first; !m_isBpe)
        return piece.starts_with(m_prefix) ? piece.substr(m_prefix.size()) : ' ' + piece;
    QByteArray bytes;
    for (const QChar c : QString::fromStdString(found->first))
        bytes += static_cast<char>(std::ranges::find(byteSpellings(), QString(c).toStdString())
                                   - byteSpellings().begin());
    return QString::fromUtf8(bytes).toStdString();
}

void Subwords::encode(const std::string& word, TokenIds& ids) const
{
    if (m_isBpe)
        encodeByMerging(word, ids);
    else
        encodeLongestFirst(word, ids);
}

void Subwords::encodeLongestFirst(const std::string& word, TokenIds& ids) const
{
    const std::size_t before = ids.size();
    bool isKnown = std::cmp_less_equal(std::ranges::count_if(word, startsCharacter), m_longestWord);
    for (std::size_t start = 0; isKnown && start < word.size();) {
        std::optional<TokenId> piece;
        std::size_t end = word.size() + 1;
        while (!piece && --end > start) {
            if (end == word.size() || startsCharacter(word[end]))
                piece = find((start > 0 ? m_prefix : "") + word.substr(start, end - start));
        }
        isKnown = piece.has_value();
        ids.push_back(piece.value_or(0));
        start = end;
    }
    if (!isKnown) {
        ids.resize(before);
        ids.push_back(m_unknown.value_or(0));
    }
}

void Subwords::encodeByMerging(const std::string& word, TokenIds& ids) const
{
    struct Symbol {
        TokenId id;       ///< Negative once it has merged into the one before it.
        std::size_t last; ///< The places of its neighbours, out of range at the word's ends.
        std::size_t next;
    };
    std::vector<Symbol> symbols;
    std::string spelled;
    for (const unsigned char byte : word) {
        spelled += byteSpellings().at(byte);
        // A byte that the vocabulary lacks is dropped, unless there is an unknown token.
        const std::optional<TokenId> own = find(byteSpellings().at(byte));
        if (const std::optional<TokenId> id = own ? own : m_unknown)
            symbols.push_back({*id, symbols.size() - 1, symbols.size() + 1});
    }
    if (const std::optional<TokenId> whole = m_takesWholeWords ? find(spelled) : std::nullopt) {
        ids.push_back(*whole);
        return;
    }

    const auto mergeAt = [&](std::size_t place) -> const Merge* {
        if (place >= symbols.size() || symbols[place].next >= symbols.size())
            return nullptr;
        const auto found = m_merges.find({symbols[place].id, symbols[symbols[place].next].id});
        return found != m_merges.end() ? &found->second : nullptr;
    };
    using Offer = std::pair<std::size_t, std::size_t>; // A merge's rank, and its place.
    std::priority_queue<Offer, std::vector<Offer>, std::greater<>> offers;
    const auto offer = [&](std::size_t place) {
        if (const Merge* merge = mergeAt(place))
            offers.emplace(merge->rank, place);
    };
    for (std::size_t place = 0; place < symbols.size(); ++place)
        offer(place);
    while (!offers.empty()) {
        const auto [rank, place] = offers.top();
        offers.pop();
        const Merge* merge = mergeAt(place);
        if (merge == nullptr || merge->rank != rank)
            continue;
        Symbol& left = symbols[place];
        symbols[left.next].id = -1;
        left = {merge->result, left.last, symbols[left.next].next};
        if (left.next < symbols.size())
            symbols[left.next].last = place;
        offer(left.last);
        offer(place);
    }
    for (const Symbol& symbol : symbols) {
        if (symbol.id >= 0)
            ids.push_back(symbol.id);
    }
}

} // namespace quantscope
