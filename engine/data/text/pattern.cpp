#include "engine/data/text/pattern.h"

#include "engine/base/error.h"
#include "engine/data/text/unicode.h"

#include <array>
#include <oniguruma.h>

namespace quantscope {
namespace {

/// Oniguruma keeps tens of bytes for each character of a match, so one search sees only this many
/// bytes ahead. That is far more than any word of a real text has.
constexpr std::size_t searchWindow = std::size_t{1} << 14U;

std::string_view windowFrom(std::string_view text, std::size_t from)
{
    return text.substr(0, characterStart(text, from + searchWindow));
}

const OnigUChar* onigBytes(std::string_view text, std::size_t at)
{
    return reinterpret_cast<const OnigUChar*>(text.data()) + at;
}

std::string onigComplaint(int code, OnigErrorInfo details)
{
    std::array<OnigUChar, ONIG_MAX_ERROR_MESSAGE_LEN> message{};
    const int length = onig_error_code_to_str(message.data(), code, &details);
    return printable(std::string(message.begin(), message.begin() + length));
}

} // namespace

Pattern::Pattern(std::string source)
    : m_source(std::move(source))
{
    [[maybe_unused]] static const int initialized = [] {
        OnigEncoding encoding = ONIG_ENCODING_UTF8;
        return onig_initialize(&encoding, 1);
    }();
    OnigRegex compiled = nullptr;
    OnigErrorInfo details{};
    const int code =
        onig_new(&compiled, onigBytes(m_source, 0), onigBytes(m_source, m_source.size()),
                 ONIG_OPTION_NONE, ONIG_ENCODING_UTF8, ONIG_SYNTAX_ONIGURUMA, &details);
    if (code != ONIG_NORMAL)
        throw badInput("its pattern ", inQuotes(m_source),
                       " is not valid: ", onigComplaint(code, details), '.');
    m_compiled.reset(compiled, onig_free);
}

std::optional<Pattern::Match> Pattern::search(std::string_view text, std::size_t from) const
{
    OnigRegion region{};
    const OnigUChar* end = onigBytes(text, text.size());
    const int code = onig_search(m_compiled.get(), onigBytes(text, 0), end, onigBytes(text, from),
                                 end, &region, ONIG_OPTION_NONE);
    std::optional<Match> match;
    if (code >= 0)
        match = {.start = static_cast<std::size_t>(region.beg[0]),
                 .end = static_cast<std::size_t>(region.end[0])};
    onig_region_free(&region, 0);
    if (code < ONIG_MISMATCH)
        throw badInput("The tokenizer's pattern ", inQuotes(m_source),
                       " cannot be run on this text: ", onigComplaint(code, {}), '.');
    return match;
}

/// Follows a match that fills its window. A run of one class of characters also matches from any
/// place inside it. Anything else is searched for again without a window.
std::optional<Pattern::Match> Pattern::extended(std::string_view text, Match match) const
{
    constexpr std::size_t overlap = 64; // The rest of the run must be a run too.
    while (match.end < text.size()) {
        const std::size_t from = characterStart(text, match.end - overlap);
        const std::string_view window = windowFrom(text, from);
        const std::optional<Match> rest = search(window, from);
        if (!rest || rest->start != from || rest->end < from + (overlap / 2))
            return search(text, match.start);
        match.end = rest->end;
        if (match.end < window.size())
            break;
    }
    return match;
}

std::optional<Pattern::Match> Pattern::next(std::string_view text, std::size_t from) const
{
    while (true) {
        const std::string_view window = windowFrom(text, from);
        const std::optional<Match> match = search(window, from);
        if (window.size() == text.size())
            return match;
        // What starts in the window's second half may depend on text beyond it.
        const std::size_t middle = characterStart(text, from + (searchWindow / 2));
        if (match && match->start < middle)
            return match->end < window.size() ? match : extended(text, *match);
        from = middle;
    }
}

void Pattern::forEachMatch(std::string_view text, const std::function<void(Match)>& visit) const
{
    for (std::size_t from = 0; from < text.size();) {
        const std::optional<Match> match = next(text, from);
        if (!match)
            return;
        visit(*match);
        from = match->end;
        if (match->start == match->end && from < text.size())
            from += characterAt(text, from).bytes;
    }
}

} // namespace quantscope
