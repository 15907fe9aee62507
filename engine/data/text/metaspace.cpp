#include "engine/data/text/metaspace.h"

#include "engine/data/text/json_file.h"
#include "engine/data/text/replacement.h"

namespace quantscope {

Metaspace::Metaspace(const nlohmann::json& json)
    : m_mark(json.at("replacement").get<std::string>())
    , m_splits(valueOr(json, "split", true))
{
    if (m_mark.empty() || characterAt(m_mark, 0).bytes != m_mark.size())
        throw badInput("its mark for a space, ", inQuotes(m_mark), ", is not one character.");
    // Older files have only the switch.
    const auto scheme = valueOr<std::string>(
        json, "prepend_scheme", valueOr(json, "add_prefix_space", true) ? "always" : "never");
    if (scheme != "always" && scheme != "first" && scheme != "never")
        refuseTokenizerPart("the prepend_scheme " + inQuotes(scheme));
    m_marksFirst = scheme != "never";
    m_marksOthers = scheme == "always";
}

void Metaspace::operator()(std::string_view text, bool isFirst, const TextSink& take) const
{
    std::string word;
    for (std::size_t at = 0; at < text.size();) {
        const std::string_view character = text.substr(at, characterAt(text, at).bytes);
        const bool isMark = character == " " || character == m_mark;
        if (isMark && m_splits) {
            take(word);
            word.clear();
        }
        if (at == 0 && !isMark && (isFirst ? m_marksFirst : m_marksOthers))
            word = m_mark;
        word += isMark ? std::string_view(m_mark) : character;
        at += character.size();
    }
    take(word);
}

std::string Metaspace::decoded(std::string_view token, bool isFirst) const
{
    return withReplaced(token, m_mark, isFirst && m_marksFirst ? "" : " ");
}

} // namespace quantscope
