#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace quantscope {

/// The normalizer "Precompiled", which is SentencePiece's table of replacements. The table has the
/// size of a trie in bytes, that trie as a double array of Darts-clone, and the replacements, each
/// ended by a zero byte.
class CharacterMap {
public:
    /// Throws if the table is damaged, so that no lookup can leave it later.
    explicit CharacterMap(std::string_view base64);

    [[nodiscard]] std::string operator()(std::string_view text) const;

private:
    [[nodiscard]] bool staysInside() const;

    /// Returns the replacement for the shortest key that `text` starts with.
    [[nodiscard]] std::optional<std::string_view> find(std::string_view text) const;

    void appendGrapheme(std::string_view grapheme, std::string& result) const;

    std::vector<std::uint32_t> m_units;
    std::string m_replacements;
};

} // namespace quantscope
