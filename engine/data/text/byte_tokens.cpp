#include "engine/data/text/byte_tokens.h"

#include "engine/data/text/unicode.h"

#include <QString>
#include <algorithm>
#include <charconv>

namespace quantscope {

const std::array<std::string, 256>& byteSpellings()
{
    static const std::array<std::string, 256> spellings = [] {
        std::array<std::string, 256> all;
        char16_t spare = 256;
        for (char16_t byte = 0; byte < 256; ++byte) {
            const bool isPrintable = (byte > ' ' && byte < 127) || (byte > 160 && byte != 173);
            all.at(byte) = QString(QChar(isPrintable ? byte : spare++)).toStdString();
        }
        return all;
    }();
    return spellings;
}

std::string bytesSpelledBy(std::string_view token)
{
    std::string bytes;
    for (std::size_t at = 0; at < token.size();) {
        const std::string_view character = token.substr(at, characterAt(token, at).bytes);
        const auto* found = std::ranges::find(byteSpellings(), character);
        if (found == byteSpellings().end())
            return std::string(token);
        bytes += static_cast<char>(found - byteSpellings().begin());
        at += character.size();
    }
    return bytes;
}

std::string fallbackTokenOf(unsigned char byte)
{
    return QString::asprintf("<0x%02X>", byte).toStdString();
}

std::optional<char> fallbackByteOf(std::string_view token)
{
    unsigned char byte = 0;
    if (token.size() == 6 && token.starts_with("<0x") && token.ends_with('>')
        && std::from_chars(&token[3], &token[5], byte, 16).ptr == &token[5])
        return static_cast<char>(byte);
    return std::nullopt;
}

} // namespace quantscope
