#include "engine/data/text/tokenizer.h"

#include "engine/data/text/added_tokens.h"
#include "engine/data/text/json_file.h"
#include "engine/data/text/subwords.h"
#include "engine/data/text/text_steps.h"
#include "engine/data/text/token_decoder.h"
#include "engine/data/text/token_frame.h"

#include <algorithm>
#include <deque>
#include <set>
#include <tuple>

namespace quantscope {
namespace {

/// Returns how many tokens each text keeps, so that they fit `room` together. Where a strategy that
/// cuts only one text cannot make them fit, the longer one is cut first.
std::array<std::size_t, 2> keptLengths(std::array<std::size_t, 2> lengths, std::size_t room,
                                       std::string_view strategy)
{
    std::size_t spared = strategy == "OnlyFirst" ? 1 : 0;
    if (strategy == "LongestFirst" || lengths.at(spared) >= room) {
        spared = lengths[0] > lengths[1] ? 1 : 0;
        if (lengths[0] + lengths[1] > room)
            lengths.at(spared) = std::min(lengths.at(spared), room / 2);
    }
    lengths.at(1 - spared) = std::min(lengths.at(1 - spared), room - lengths.at(spared));
    return lengths;
}

void applySwitches(nlohmann::json& json, const std::map<std::string, bool>& switches)
{
    for (const auto& [step, type] :
         {std::pair{"normalizer", "BertNormalizer"}, {"pre_tokenizer", "ByteLevel"}}) {
        if (partOf(partOf(json, step), "type") == type)
            json[step].update(switches);
    }
}

Tokenizer::Padding paddingOf(const nlohmann::json& json, const Subwords& subwords,
                             const TokenizerOverrides& overrides)
{
    const auto find = [&](const std::string& content) {
        for (const nlohmann::json& token : partOf(json, "added_tokens")) {
            if (token.at("content") == content)
                return std::optional(token.at("id").get<TokenId>());
        }
        return subwords.find(content);
    };
    const nlohmann::json& own = partOf(json, "padding");
    const TokenId usual = find("[PAD]").value_or(find("<pad>").value_or(0));
    return {.id = find(overrides.paddingToken).value_or(valueOr(own, "pad_id", usual)),
            .type = valueOr(own, "pad_type_id", 0),
            .isLeft = overrides.padsLeft.value_or(partOf(own, "direction") == "Left")};
}

} // namespace

struct Tokenizer::Parts {
    Parts(const nlohmann::json& json, const TokenizerOverrides& overrides)
        : normalizer(readNormalizer(partOf(json, "normalizer"), overrides.lowersCase))
        , words(readPreTokenizer(partOf(json, "pre_tokenizer")))
        , subwords(json.at("model"), words.isByteLevel)
        , frame(partOf(json, "post_processor"))
        , decoder(partOf(json, "decoder"))
        , padding(paddingOf(json, subwords, overrides))
    {
        for (const nlohmann::json& token : partOf(json, "added_tokens")) {
            auto content = token.at("content").get<std::string>();
            if (valueOr(token, "special", false))
                specialTexts.insert(content);
            const bool isNormalized = valueOr(token, "normalized", false);
            if (isNormalized)
                normalizer.apply(std::string(content),
                                 [&](std::string_view text) { content = text; });
            (isNormalized ? inNormalized : inOriginal).add(token, content);
            addedTexts.try_emplace(token.at("id").get<TokenId>(), content);
        }
        const nlohmann::json& truncation = partOf(json, "truncation");
        limit = valueOr(truncation, "max_length", limit);
        strategy = valueOr(truncation, "strategy", strategy);
        truncatesLeft = overrides.truncatesLeft.value_or(partOf(truncation, "direction") == "Left");
    }

    /// Returns the most tokens that the model chose together.
    [[nodiscard]] std::size_t encode(std::string_view text, const TokenSink& take) const
    {
        std::size_t mostTogether = 0;
        const TextSink onWord = [&](std::string_view word) {
            mostTogether = std::max(mostTogether, subwords.encode(word, take));
        };
        inOriginal.split(text, take, [&](std::string_view stretch) {
            normalizer.apply(stretch, [&](std::string_view normalized) {
                inNormalized.split(normalized, take, [&](std::string_view plain) {
                    const bool isFirst =
                        stretch.data() == text.data() && plain.data() == normalized.data();
                    words.split(plain, isFirst, onWord);
                });
            });
        });
        return mostTogether;
    }

    Normalizer normalizer;
    PreTokenizer words;
    Subwords subwords;
    TokenFrame frame;
    TokenDecoder decoder;
    Padding padding;
    AddedTokens inOriginal;
    AddedTokens inNormalized;
    std::unordered_map<TokenId, std::string> addedTexts; ///< Normalized, where a token says so.
    std::set<std::string, std::less<>> specialTexts;
    std::size_t limit = 0;
    std::string strategy = "LongestFirst";
    bool truncatesLeft = false;
};

Tokenizer::Tokenizer(const Path& path, const TokenizerOverrides& overrides)
    : m_path(fileAt(path))
    , m_parts(readJsonFile(m_path, [&overrides](nlohmann::json json) {
        applySwitches(json, overrides.switches);
        return std::make_shared<const Parts>(json, overrides);
    }))
{
}

Path Tokenizer::fileAt(const Path& path)
{
    return std::filesystem::is_directory(path) ? path / "tokenizer.json" : path;
}

void Tokenizer::encode(std::string_view text, const TokenSink& take) const
{
    std::ignore = m_parts->encode(text, take);
}

TokenIds Tokenizer::firstTokens(std::string_view text, std::size_t count) const
{
    // Cutting a text short changes only its last tokens. Beyond those that the model chose
    // together, it is never as many as this.
    constexpr std::size_t margin = 1024;
    for (std::size_t bytes = 8 * (std::min(count, text.size()) + margin);; bytes *= 4) {
        TokenIds ids;
        std::size_t total = 0;
        const std::size_t together =
            m_parts->encode(text.substr(0, characterStart(text, bytes)), [&](TokenId id) {
                if (total++ < count)
                    ids.push_back(id);
            });
        if (bytes >= text.size() || total - ids.size() >= margin + together)
            return ids;
    }
}

Encoding Tokenizer::sampleOf(std::span<const std::string> texts, std::size_t room) const
{
    const bool keepsEnd = m_parts->truncatesLeft;
    std::vector<TokenIds> kept;
    std::array<std::size_t, 2> lengths{};
    if (texts.size() == 1 && !keepsEnd) {
        lengths[0] = kept.emplace_back(firstTokens(texts[0], room + 1)).size();
    } else {
        for (const std::string& text : texts) {
            std::deque<TokenId> ids;
            encode(text, [&, &length = lengths.at(kept.size())](TokenId id) {
                if (++length <= room || keepsEnd)
                    ids.push_back(id);
                if (ids.size() > room)
                    ids.pop_front();
            });
            kept.emplace_back(ids.begin(), ids.end());
        }
    }
    const std::array<std::size_t, 2> wanted = keptLengths(lengths, room, m_parts->strategy);
    for (std::size_t i = 0; i < kept.size(); ++i) {
        if (keepsEnd)
            kept[i].erase(kept[i].begin(), kept[i].end() - wanted.at(i));
        kept[i].resize(wanted.at(i));
    }
    Encoding result = framed(kept);
    result.isTruncated = wanted != lengths;
    return result;
}

Encoding Tokenizer::framed(std::span<const TokenIds> texts) const
{
    return m_parts->frame.around(texts);
}

Tokenizer::Padding Tokenizer::padding() const
{
    return m_parts->padding;
}

std::optional<std::size_t> Tokenizer::limit() const
{
    return m_parts->limit > 0 ? std::optional(m_parts->limit) : std::nullopt;
}

std::string Tokenizer::decode(std::span<const TokenId> ids) const
{
    TokenDecoder::Tokens tokens;
    for (const TokenId id : ids) {
        const auto added = m_parts->addedTexts.find(id);
        const std::optional<std::string_view> token = added != m_parts->addedTexts.end()
            ? std::optional<std::string_view>(added->second)
            : m_parts->subwords.tokenOf(id);
        if (token && !m_parts->specialTexts.contains(*token))
            tokens.emplace_back(*token);
    }
    return m_parts->decoder.joined(std::move(tokens));
}

std::string Tokenizer::textOf(TokenId id) const
{
    return m_parts->subwords.textOf(id);
}

} // namespace quantscope
