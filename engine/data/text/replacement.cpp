#include "engine/data/text/replacement.h"

#include <nlohmann/json.hpp>

namespace quantscope {

std::string withReplaced(std::string_view text, std::string_view literal, std::string_view content)
{
    std::string result;
    for (std::size_t at = text.find(literal); !literal.empty() && at != std::string_view::npos;
         at = text.find(literal)) {
        result.append(text.substr(0, at)).append(content);
        text.remove_prefix(at + literal.size());
    }
    result += text;
    return result;
}

Replacement::Replacement(const nlohmann::json& json)
    : m_content(json.at("content").get<std::string>())
{
    const nlohmann::json& pattern = json.at("pattern");
    if (pattern.contains("Regex"))
        m_pattern.emplace(pattern["Regex"].get<std::string>());
    else
        pattern.at("String").get_to(m_literal);
}

std::string Replacement::operator()(std::string_view text) const
{
    if (!m_pattern)
        return withReplaced(text, m_literal, m_content);
    std::string result;
    std::size_t done = 0;
    m_pattern->forEachMatch(text, [&](Pattern::Match match) {
        result.append(text.substr(done, match.start - done)).append(m_content);
        done = match.end;
    });
    result += text.substr(done);
    return result;
}

} // namespace quantscope
