#include "engine/data/images/picture_metadata.h"

#include "engine/base/text.h"

#include <algorithm>
#include <cstdint>

namespace quantscope {
namespace {

using namespace std::string_view_literals;

/// As much of it as there is.
std::string_view slice(std::string_view bytes, std::size_t at, std::size_t length)
{
    return bytes.substr(std::min(at, bytes.size()), length);
}

std::size_t numberAt(std::string_view bytes, std::size_t at, std::size_t width, bool isBigEndian)
{
    const std::string_view digits = slice(bytes, at, width);
    std::size_t value = 0;
    for (std::size_t i = 0; i < digits.size(); ++i)
        value = (value << 8U)
            | static_cast<std::uint8_t>(digits[isBigEndian ? i : digits.size() - 1 - i]);
    return value;
}

std::string_view exifChunk(std::string_view file)
{
    const bool isPng = file.starts_with("\x89PNG");
    if (!isPng && slice(file, 8, 4) != "WEBP")
        return {};
    for (std::size_t at = isPng ? 8 : 12; at + 8 <= file.size();) {
        const std::size_t length = numberAt(file, isPng ? at : at + 4, 4, isPng);
        if (slice(file, isPng ? at + 4 : at, 4) == (isPng ? "eXIf" : "EXIF"))
            return slice(file, at + 8, length);
        at += 8 + length + (isPng ? 4 : length % 2); // A checksum, or padding.
    }
    return {};
}

} // namespace

int orientationOfChunks(std::string_view file)
{
    constexpr std::size_t orientationTag = 0x112;
    constexpr std::size_t entryBytes = 12;
    std::string_view tiff = exifChunk(file);
    if (tiff.starts_with("Exif\0\0"sv))
        tiff.remove_prefix(6);
    const bool isBigEndian = tiff.starts_with("MM");
    const std::size_t directory = numberAt(tiff, 4, 4, isBigEndian);
    for (std::size_t i = 0; i < numberAt(tiff, directory, 2, isBigEndian); ++i) {
        const std::size_t entry = directory + 2 + (i * entryBytes);
        if (const std::size_t value = numberAt(tiff, entry + 8, 2, isBigEndian);
            numberAt(tiff, entry, 2, isBigEndian) == orientationTag && value >= 1 && value <= 8)
            return static_cast<int>(value);
    }
    return 1;
}

bool isCutShortJpeg(std::string_view file)
{
    if (!file.starts_with("\xff\xd8"))
        return false;
    // The segments before the first scan may hold a thumbnail, with an end of its own.
    std::size_t at = 2;
    while (slice(file, at, 1) == "\xff" && slice(file, at, 2) != "\xff\xda")
        at += slice(file, at, 2) == "\xff\xff" ? 1 : 2 + numberAt(file, at + 2, 2, true);
    return file.find("\xff\xd9", at) == std::string_view::npos;
}

NetpbmHeader netpbmHeaderOf(std::string_view file)
{
    constexpr std::string_view blanks = " \t\r\n";
    if (!file.starts_with("P2") && !file.starts_with("P3") && !file.starts_with("P5")
        && !file.starts_with("P6"))
        return {};
    // Comments may lie between the three numbers.
    std::vector<std::int64_t> numbers;
    std::size_t at = 2;
    while (numbers.size() < 3) {
        const std::size_t start = file.find_first_not_of(blanks, at);
        const bool isComment = slice(file, start, 1) == "#";
        at = file.find_first_of(isComment ? "\r\n" : blanks, start);
        if (!isComment)
            numbers.push_back(parseInteger(slice(file, start, at - start)).value_or(0));
    }
    return {numbers[0], numbers[1], numbers[2],
            slice(slice(file, at, file.size()), 1, file.size())};
}

} // namespace quantscope
