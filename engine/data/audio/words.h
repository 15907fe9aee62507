#pragma once

#include <string>
#include <vector>

namespace quantscope {

/// A word of a text, or all that lies between two words.
struct TextPiece {
    std::string text; ///< As it is written.
    std::string word; ///< In lower case. It is empty between words.
};

/// Cuts UTF-8 text into runs of Unicode letters, numbers and underscores, and the rest. The words
/// are those of Python's `re.findall(r"\w+", text.lower())`.
[[nodiscard]] std::vector<TextPiece> piecesOf(std::string_view text);

} // namespace quantscope
