#pragma once

#include "engine/data/text/json_file.h"
#include "engine/data/text/subwords.h"

#include <QString>
#include <algorithm>
#include <functional>
#include <map>

namespace quantscope {

/// Tokens that are found in the text before it is cut into words.
class AddedTokens {
public:
    void add(const nlohmann::json& json, const QString& content)
    {
        if (content.isEmpty())
            return;
        std::vector<Entry>& entries = m_byFirst[content.front()];
        entries.push_back({content, json.at("id").get<TokenId>(),
                           valueOr(json, "single_word", false), valueOr(json, "lstrip", false),
                           valueOr(json, "rstrip", false)});
        std::ranges::stable_sort(entries, std::greater(),
                                 [](const Entry& entry) { return entry.content.size(); });
    }

    /// Appends the id of each, and hands what lies between them to `onText`.
    void split(const QString& text, TokenIds& ids,
               const std::function<void(const QString&)>& onText) const
    {
        qsizetype done = 0;
        const auto flush = [&](qsizetype end) {
            if (end > done)
                onText(text.mid(done, end - done));
        };
        for (qsizetype at = 0; at < text.size();) {
            const Entry* entry = longestAt(text, at);
            qsizetype start = at;
            at += entry != nullptr ? entry->content.size() : 1;
            if (entry == nullptr
                || (entry->isWholeWord && (isInWord(text, start - 1) || isInWord(text, at))))
                continue;
            while (entry->stripsLeft && start > done && text[start - 1].isSpace())
                --start;
            while (entry->stripsRight && at < text.size() && text[at].isSpace())
                ++at;
            flush(start);
            ids.push_back(entry->id);
            done = at;
        }
        flush(text.size());
    }

private:
    struct Entry {
        QString content;
        TokenId id;
        bool isWholeWord;
        bool stripsLeft;
        bool stripsRight;
    };

    [[nodiscard]] static bool isInWord(const QString& text, qsizetype at)
    {
        return at >= 0 && at < text.size() && (text[at].isLetterOrNumber() || text[at] == '_');
    }

    [[nodiscard]] const Entry* longestAt(const QString& text, qsizetype at) const
    {
        const auto entries = m_byFirst.find(text[at]);
        if (entries == m_byFirst.end())
            return nullptr;
        const auto found = std::ranges::find_if(entries->second, [&](const Entry& entry) {
            return QStringView(text).mid(at).startsWith(entry.content);
        });
        return found != entries->second.end() ? &*found : nullptr;
    }

    std::map<QChar, std::vector<Entry>> m_byFirst;
};

} // namespace quantscope
