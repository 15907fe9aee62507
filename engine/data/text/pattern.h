#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct re_pattern_buffer;

namespace quantscope {

/// A regular expression of a tokenizer.json. It is run by Oniguruma, as in `tokenizers`, since
/// other engines read the same pattern otherwise. Copies are cheap, and threads may share one.
class Pattern {
public:
    struct Match {
        std::size_t start = 0;
        std::size_t end = 0;
    };

    /// Throws if Oniguruma does not accept it.
    explicit Pattern(std::string source);

    /// Visits the matches in UTF-8 `text` in order. Throws if Oniguruma gives up on the text.
    void forEachMatch(std::string_view text, const std::function<void(Match)>& visit) const;

private:
    [[nodiscard]] std::optional<Match> search(std::string_view text, std::size_t from) const;
    [[nodiscard]] std::optional<Match> next(std::string_view text, std::size_t from) const;
    [[nodiscard]] std::optional<Match> extended(std::string_view text, Match match) const;

    std::string m_source;
    std::shared_ptr<re_pattern_buffer> m_compiled;
};

} // namespace quantscope
