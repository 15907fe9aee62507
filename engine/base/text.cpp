#include "engine/base/text.h"

#include "engine/base/error.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <iomanip>
#include <tuple>

namespace quantscope {
namespace {

template <typename Number>
std::optional<Number> parseNumber(std::string_view text)
{
    Number value{};
    const char* end = std::to_address(text.end());
    const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, value);
    if (error != std::errc() || stop != end)
        return std::nullopt;
    return value;
}

/// The fewest edits that turn `wanted` into some part of `name`: people type fragments.
std::size_t editsToPartOf(std::string_view wanted, std::string_view name)
{
    std::vector<std::size_t> row(name.size() + 1, 0);
    for (const char letter : wanted) {
        std::size_t diagonal = row[0]++;
        for (std::size_t i = 1; i < row.size(); ++i) {
            const std::size_t replaced = diagonal + (letter == name[i - 1] ? 0 : 1);
            diagonal = row[i];
            row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
        }
    }
    return std::ranges::min(row);
}

/// The first character of `text` and its length in bytes. A byte that starts no UTF-8 sequence
/// stands for itself, as it does on a terminal of eight bits.
std::pair<std::uint32_t, std::size_t> firstCharacterOf(std::string_view text)
{
    const auto lead = static_cast<unsigned char>(text.front());
    const auto length = static_cast<std::size_t>(std::countl_one(lead));
    if (length < 2 || length > 4 || length > text.size())
        return {lead, 1};
    std::uint32_t code = lead & (0x7fU >> length);
    for (const char next : text.substr(1, length - 1)) {
        if (std::countl_one(static_cast<unsigned char>(next)) != 1)
            return {lead, 1};
        code = (code << 6U) | (static_cast<unsigned char>(next) & 0x3fU);
    }
    return {code, length};
}

/// Unicode's controls, its bidirectional controls, and its separators of lines and paragraphs.
bool steersText(std::uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x61c || code == 0x200e
        || code == 0x200f || (code >= 0x2028 && code <= 0x202e)
        || (code >= 0x2066 && code <= 0x2069);
}

} // namespace

std::string printable(std::string_view text)
{
    std::string result;
    while (!text.empty()) {
        const auto [code, length] = firstCharacterOf(text);
        if (steersText(code))
            result += concat(length == 1 ? "\\x" : "\\u", std::hex, std::setfill('0'),
                             std::setw(length == 1 ? 2 : 4), code);
        else
            result += text.substr(0, length);
        text.remove_prefix(length);
    }
    return result;
}

std::string inQuotes(std::string_view text)
{
    return concat('\'', printable(text), '\'');
}

std::string listOf(const std::vector<std::string>& items, std::size_t limit)
{
    std::string result;
    for (std::size_t i = 0; i < std::min(items.size(), limit); ++i)
        result += concat(i > 0 ? ", " : "", printable(items[i]));
    if (items.size() > limit)
        result += concat(" and ", items.size() - limit, " more");
    return result;
}

std::string countOf(std::size_t count, std::string_view noun)
{
    return concat(count, ' ', noun, count == 1 ? "" : "s");
}

std::string lowerCase(std::string_view text)
{
    std::string result(text);
    for (char& letter : result) {
        if (letter >= 'A' && letter <= 'Z')
            letter = static_cast<char>(letter - 'A' + 'a');
    }
    return result;
}

std::string_view trimmed(std::string_view text)
{
    constexpr std::string_view blanks = " \t\r\n";
    const std::size_t first = text.find_first_not_of(blanks);
    if (first == std::string_view::npos)
        return {};
    return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator)
{
    std::vector<std::string_view> parts;
    for (std::size_t end = 0; end != std::string_view::npos; text = text.substr(end + 1)) {
        end = text.find(separator);
        parts.push_back(text.substr(0, end));
    }
    return parts;
}

std::optional<std::int64_t> parseInteger(std::string_view text)
{
    return parseNumber<std::int64_t>(text);
}

std::optional<double> parseReal(std::string_view text)
{
    return parseNumber<double>(text);
}

std::string formatReal(double value)
{
    std::array<char, 32> buffer{};
    const auto result = std::to_chars(buffer.data(), buffer.data() + buffer.size(), value);
    return {buffer.data(), result.ptr};
}

std::string formatFixed(double value, int decimals)
{
    return concat(std::fixed, std::setprecision(decimals), value);
}

std::string formatBrief(double value)
{
    return concat(std::setprecision(3), value);
}

std::string formatBytes(std::uint64_t bytes)
{
    if (bytes < 1000)
        return concat(bytes, " B");
    constexpr std::array units{"kB", "MB", "GB", "TB"};
    double amount = static_cast<double>(bytes) / 1000;
    std::size_t unit = 0;
    for (; amount >= 999.5 && unit + 1 < units.size(); ++unit)
        amount /= 1000;
    return concat(formatFixed(amount, amount < 99.95 ? 1 : 0), ' ', units[unit]);
}

std::vector<std::string> nearestNames(std::string_view wanted,
                                      const std::vector<std::string>& names)
{
    std::string fragment = lowerCase(wanted.substr(0, 200));
    std::erase(fragment, '*');
    std::vector<std::tuple<std::size_t, std::size_t, std::size_t>> ranked;
    ranked.reserve(names.size());
    for (std::size_t i = 0; i < names.size(); ++i)
        ranked.emplace_back(editsToPartOf(fragment, lowerCase(names[i])), names[i].size(), i);
    std::ranges::sort(ranked);

    std::vector<std::string> nearest;
    for (const auto& [edits, length, index] : ranked) {
        if (nearest.size() < 3 && std::ranges::find(nearest, names[index]) == nearest.end())
            nearest.push_back(names[index]);
    }
    return nearest;
}

std::uint64_t parseBytes(std::string_view text)
{
    const std::string lower = lowerCase(trimmed(text));
    const std::size_t end = lower.find_last_of("0123456789.") + 1;
    const std::string_view unit = trimmed(std::string_view(lower).substr(end));
    double bytes = parseReal(lower.substr(0, end)).value_or(NAN);
    if (!unit.empty() && unit != "b") {
        const std::size_t power = std::string_view("kmgt").find(unit.front()) + 1;
        const std::string_view rest = unit.substr(1);
        const bool isKnown = power > 0 && (rest.empty() || rest == "b" || rest == "ib");
        bytes *= isKnown ? std::pow(rest == "ib" ? 1024 : 1000, power) : NAN;
    }
    if (std::isnan(bytes) || bytes < 1 || bytes > 1e18)
        throw badInput(inQuotes(text),
                       " is not a size. Give bytes, or a number with a unit, as in 2MB.");
    return std::llround(bytes);
}

std::string formatDuration(double seconds)
{
    return seconds < 100 ? formatFixed(std::ceil(seconds), 0) + " s"
                         : formatFixed(seconds / 60, 0) + " min";
}

} // namespace quantscope
