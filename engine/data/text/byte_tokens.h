#pragma once

#include <array>
#include <optional>
#include <string>

namespace quantscope {

// A vocabulary is text, so it has two ways to write a byte that is no character by itself.

/// For each byte, the printable character that stands for it in a byte-level vocabulary.
[[nodiscard]] const std::array<std::string, 256>& byteSpellings();

/// Returns the bytes that a token of a byte-level vocabulary stands for. An added token may have
/// other characters than those of `byteSpellings()`, and then stands for itself.
[[nodiscard]] std::string bytesSpelledBy(std::string_view token);

/// Returns the token for a byte under SentencePiece's byte fallback, such as "<0x0A>".
[[nodiscard]] std::string fallbackTokenOf(unsigned char byte);

/// Returns the byte that the token stands for, if it is such a token.
[[nodiscard]] std::optional<char> fallbackByteOf(std::string_view token);

} // namespace quantscope
