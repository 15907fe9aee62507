#include "engine/data/text/added_tokens.h"

#include "engine/data/text/json_file.h"

#include <QChar>

namespace quantscope {
namespace {

/// Says whether Unicode's `\w` takes the character.
bool isWordCharacter(char32_t c)
{
    const QChar::Category category = QChar::category(c);
    return (QChar::isLetterOrNumber(c) && category != QChar::Number_Other) || QChar::isMark(c)
        || category == QChar::Punctuation_Connector || c == 0x200C || c == 0x200D;
}

Character characterBefore(std::string_view text, std::size_t at)
{
    return characterAt(text, characterStart(text, at - 1));
}

bool touchesWord(std::string_view text, std::size_t start, std::size_t end)
{
    return (start > 0 && isWordCharacter(characterBefore(text, start).code))
        || (end < text.size() && isWordCharacter(characterAt(text, end).code));
}

} // namespace

void AddedTokens::add(const nlohmann::json& json, std::string_view content)
{
    if (content.empty())
        return;
    m_firstBytes.set(static_cast<unsigned char>(content.front()));
    std::size_t node = 0;
    for (const unsigned char byte : content)
        node = m_edges.try_emplace((256 * node) + byte, m_edges.size() + 1).first->second;
    m_entries.try_emplace(node,
                          Entry{.bytes = content.size(),
                                .id = json.at("id").get<TokenId>(),
                                .isWholeWord = valueOr(json, "single_word", false),
                                .stripsLeft = valueOr(json, "lstrip", false),
                                .stripsRight = valueOr(json, "rstrip", false)});
}

const AddedTokens::Entry* AddedTokens::longestAtStartOf(std::string_view text) const
{
    if (!m_firstBytes[static_cast<unsigned char>(text.front())])
        return nullptr;
    const Entry* longest = nullptr;
    std::size_t node = 0;
    for (const unsigned char byte : text) {
        const auto edge = m_edges.find((256 * node) + byte);
        if (edge == m_edges.end())
            break;
        node = edge->second;
        if (const auto entry = m_entries.find(node); entry != m_entries.end())
            longest = &entry->second;
    }
    return longest;
}

void AddedTokens::split(std::string_view text, const TokenSink& onToken,
                        const TextSink& onText) const
{
    std::size_t done = 0;
    const auto flush = [&](std::size_t end) {
        if (end > done)
            onText(text.substr(done, end - done));
    };
    for (std::size_t at = 0; !m_entries.empty() && at < text.size();) {
        const Entry* entry = longestAtStartOf(text.substr(at));
        std::size_t start = at;
        at += entry != nullptr ? entry->bytes : 1;
        if (entry == nullptr || (entry->isWholeWord && touchesWord(text, start, at)))
            continue;
        while (entry->stripsLeft && start > done
               && QChar::isSpace(characterBefore(text, start).code))
            start = characterStart(text, start - 1);
        while (entry->stripsRight && at < text.size() && QChar::isSpace(characterAt(text, at).code))
            at += characterAt(text, at).bytes;
        flush(start);
        onToken(entry->id);
        done = at;
    }
    flush(text.size());
}

} // namespace quantscope
