#include "engine/data/text/unigram.h"

#include "engine/data/text/byte_tokens.h"
#include "engine/data/text/json_file.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>
#include <queue>
#include <utility>

namespace quantscope {
namespace {

/// Returns the score that `tokenizers` reads where a file has this number's shortest digits. Its
/// parser rounds the digits to a double and then divides by a power of ten, which is often one bit
/// off. That bit decides between the orders of the same pieces, as in a row of dots.
double scoreAsParsed(double exact)
{
    std::array<char, 32> buffer{};
    const char* end =
        std::to_chars(buffer.begin(), buffer.end(), std::abs(exact), std::chars_format::scientific)
            .ptr;
    const std::string_view text(buffer.cbegin(), end);
    std::string digits(text.substr(0, text.find('e')));
    std::erase(digits, '.');
    const auto decimals =
        std::ssize(digits) - 1 - std::stoi(std::string(text.substr(text.find('e') + 1)));
    constexpr int mostExactDecimals = 22; // Up to here a power of ten is exactly a double.
    if (decimals <= 0 || decimals > mostExactDecimals)
        return exact;
    return std::copysign(static_cast<double>(std::stoull(digits)) / std::pow(10.0, decimals),
                         exact);
}

} // namespace

/// The Viterbi search along a word. It keeps only the stretch since the last place that every path
/// goes through, which in real text is a few characters.
class Unigram::BestPath {
public:
    struct Step {
        double score = 0;        ///< Of the best path that ends here.
        std::uint32_t bytes = 0; ///< Of its last piece, or zero if no path ends here.
        TokenId id = 0;
    };

    /// Offers a piece that starts at the present place. Of equal paths, the first is kept.
    void offer(std::size_t bytes, TokenId id, double score)
    {
        m_steps.resize(std::max(m_steps.size(), m_place + bytes + 1));
        const double total = m_steps[m_place].score + score;
        if (Step& end = m_steps[m_place + bytes]; end.bytes == 0 || total > end.score)
            end = {.score = total, .bytes = static_cast<std::uint32_t>(bytes), .id = id};
    }

    /// Moves on. If no piece reaches further, it returns the stretch's pieces, and otherwise none.
    std::span<const Step> advance(std::size_t bytes)
    {
        m_place += bytes;
        if (m_place + 1 < m_steps.size())
            return {};
        m_chosen.clear();
        for (; m_place > 0; m_place -= m_steps[m_place].bytes)
            m_chosen.push_back(m_steps[m_place]);
        std::ranges::reverse(m_chosen);
        // The total carries over, since its rounding can decide between two paths.
        m_steps = {m_chosen.back()};
        return m_chosen;
    }

private:
    std::vector<Step> m_steps{Step()}; ///< One for each byte of the stretch.
    std::vector<Step> m_chosen;
    std::size_t m_place = 0;
};

Unigram::Unigram(const nlohmann::json& model)
{
    for (const nlohmann::json& entry : model.at("vocab"))
        m_pieces.push_back({.text = entry.at(0).get<std::string>(),
                            .score = scoreAsParsed(entry.at(1).get<double>())});
    if (m_pieces.empty())
        throw badInput("its vocabulary is empty.");
    if (const nlohmann::json& id = partOf(model, "unk_id"); !id.is_null()) {
        if (!id.is_number_unsigned() || id.get<std::size_t>() >= m_pieces.size())
            throw badInput("its vocabulary lacks its own unknown token.");
        m_unknown = id.get<TokenId>();
    }
    constexpr double unknownPenalty = 10; // This is SentencePiece's.
    m_unknownScore = std::ranges::min_element(m_pieces, {}, &Piece::score)->score - unknownPenalty;
    buildTrie();
    if (valueOr(model, "byte_fallback", false)) {
        for (int byte = 0; byte < 256; ++byte)
            m_byteTokens.push_back(find(fallbackTokenOf(byte)).value_or(-1));
    }
}

void Unigram::buildTrie()
{
    TokenIds sorted(m_pieces.size());
    std::iota(sorted.begin(), sorted.end(), 0);
    const auto textOf = [this](TokenId id) -> const std::string& { return m_pieces[id].text; };
    std::ranges::stable_sort(sorted, {}, textOf);
    // Each node stands for the sorted pieces that share their first `depth` bytes.
    struct Branch {
        std::span<const TokenId> ids;
        std::size_t depth = 0;
    };
    std::queue<Branch> waiting;
    m_labels = " "; // No byte leads to the root.
    for (waiting.push({.ids = sorted}); !waiting.empty(); waiting.pop()) {
        std::span<const TokenId> ids = waiting.front().ids;
        const std::size_t depth = waiting.front().depth;
        Node& node =
            m_nodes.emplace_back(Node{.firstChild = static_cast<std::uint32_t>(m_labels.size())});
        // Of a piece that is listed twice, the later one counts.
        for (; !ids.empty() && textOf(ids[0]).size() == depth; ids = ids.subspan(1))
            node.piece = ids[0];
        while (!ids.empty()) {
            const char label = textOf(ids[0])[depth];
            const auto end = std::ranges::partition_point(
                ids, [&](TokenId id) { return textOf(id)[depth] == label; });
            m_labels += label;
            waiting.push({.ids = {ids.begin(), end}, .depth = depth + 1});
            ids = {end, ids.end()};
        }
    }
    m_nodes.push_back({.firstChild = static_cast<std::uint32_t>(m_labels.size())});
}

std::size_t Unigram::childOf(std::size_t node, char byte) const
{
    const std::size_t child = std::string_view(m_labels)
                                  .substr(0, m_nodes[node + 1].firstChild)
                                  .find(byte, m_nodes[node].firstChild);
    return child != std::string_view::npos ? child : 0;
}

std::optional<TokenId> Unigram::find(std::string_view token) const
{
    std::size_t node = 0;
    for (const char byte : token) {
        node = childOf(node, byte);
        if (node == 0)
            return std::nullopt;
    }
    return m_nodes[node].piece >= 0 ? std::optional(m_nodes[node].piece) : std::nullopt;
}

std::optional<std::string_view> Unigram::tokenOf(TokenId id) const
{
    if (id < 0 || std::cmp_greater_equal(id, m_pieces.size()))
        return std::nullopt;
    return m_pieces[id].text;
}

void Unigram::offerPieces(std::string_view rest, BestPath& path) const
{
    const std::size_t firstBytes = characterAt(rest, 0).bytes;
    bool isKnown = false;
    std::size_t node = 0;
    for (std::size_t bytes = 1; bytes <= rest.size(); ++bytes) {
        node = childOf(node, rest[bytes - 1]);
        if (node == 0)
            break;
        if (const TokenId id = m_nodes[node].piece; id >= 0) {
            path.offer(bytes, id, m_pieces[id].score);
            isKnown = isKnown || bytes == firstBytes;
        }
    }
    if (!isKnown)
        path.offer(firstBytes, m_unknown.value_or(-1), m_unknownScore);
}

/// A run of unknown characters is one token, unless byte fallback has a token for each byte.
void Unigram::encodeUnknown(std::string_view text, const TokenSink& take) const
{
    if (text.empty())
        return;
    if (!m_unknown)
        throw badInput("The tokenizer has no unknown token, and no piece for ",
                       inQuotes(std::string(text.substr(0, characterAt(text, 0).bytes))), '.');
    const std::optional<TokenId> whole = find(text);
    if (whole || m_byteTokens.empty() || std::ranges::any_of(text, [this](unsigned char byte) {
            return m_byteTokens[byte] < 0;
        })) {
        take(whole.value_or(*m_unknown));
        return;
    }
    for (const unsigned char byte : text)
        take(m_byteTokens[byte]);
}

std::size_t Unigram::encode(std::string_view word, const TokenSink& take) const
{
    BestPath path;
    std::size_t mostTogether = 0;
    std::size_t handedOver = 0; // From here to `settled`, the word is unknown.
    std::size_t settled = 0;
    for (std::size_t at = 0; at < word.size();) {
        offerPieces(word.substr(at), path);
        const std::size_t bytes = characterAt(word, at).bytes;
        at += bytes;
        const std::span<const BestPath::Step> chosen = path.advance(bytes);
        mostTogether = std::max(mostTogether, chosen.size());
        for (const BestPath::Step& step : chosen) {
            if (step.id != m_unknown.value_or(-1)) {
                encodeUnknown(word.substr(handedOver, settled - handedOver), take);
                take(step.id);
                handedOver = settled + step.bytes;
            }
            settled += step.bytes;
        }
    }
    encodeUnknown(word.substr(handedOver), take);
    return mostTogether;
}

} // namespace quantscope
