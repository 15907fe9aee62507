#pragma once

#include "engine/base/input_file.h"

#include <string>

namespace quantscope {

/// The file as UTF-8, with a line feed for every line ending and no byte order mark. Throws unless
/// it is UTF-8, or UTF-16 with a byte order mark.
[[nodiscard]] std::string readTextFile(const Path& path);

struct Character {
    char32_t code = 0;
    std::size_t bytes = 1;
};

/// Returns the character that starts at byte `at` of valid UTF-8.
[[nodiscard]] Character characterAt(std::string_view text, std::size_t at);

/// Returns the start of the character that byte `at` belongs to, or the text's end if it is past
/// that.
[[nodiscard]] std::size_t characterStart(std::string_view text, std::size_t at);

/// Returns the bytes with U+FFFD for each maximal part of an ill-formed sequence, as the Unicode
/// Standard recommends. Qt would replace each byte of a character that is cut short.
[[nodiscard]] std::string repairedUtf8(std::string_view bytes);

[[nodiscard]] std::string fromUtf32(std::string_view bytes, bool isBigEndian);

} // namespace quantscope
