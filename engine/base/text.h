#pragma once

#include <cstdint>
#include <locale>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace quantscope {

/// Joins anything that can be streamed. Numbers do not follow the user's locale.
template <typename... Parts>
[[nodiscard]] std::string concat(const Parts&... parts)
{
    std::ostringstream stream;
    stream.imbue(std::locale::classic());
    (stream << ... << parts);
    return std::move(stream).str();
}

/// Spells out control characters and those that change the direction of text, so that a name from
/// a file cannot steer a terminal or pass for another.
[[nodiscard]] std::string printable(std::string_view text);

/// A name as messages show it: printable, in single quotes.
[[nodiscard]] std::string inQuotes(std::string_view text);

/// "a, b, c"; past `limit` items, "a, b and 7 more".
[[nodiscard]] std::string listOf(const std::vector<std::string>& items, std::size_t limit = 8);

/// "1 layer", "3 layers".
[[nodiscard]] std::string countOf(std::size_t count, std::string_view noun);

[[nodiscard]] std::string lowerCase(std::string_view text);
[[nodiscard]] std::string_view trimmed(std::string_view text);
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, char separator);

/// The whole of `text` as a number, or nothing.
[[nodiscard]] std::optional<std::int64_t> parseInteger(std::string_view text);
[[nodiscard]] std::optional<double> parseReal(std::string_view text);

/// The shortest decimal text that reads back as `value`.
[[nodiscard]] std::string formatReal(double value);
[[nodiscard]] std::string formatFixed(double value, int decimals);

/// Three significant digits.
[[nodiscard]] std::string formatBrief(double value);

/// "640 B", "13.6 MB": powers of 1000.
[[nodiscard]] std::string formatBytes(std::uint64_t bytes);

/// Reads "1500", "2MB" or "1.5 GiB". Throws on anything else.
[[nodiscard]] std::uint64_t parseBytes(std::string_view text);

/// "8 s" or "3 min".
[[nodiscard]] std::string formatDuration(double seconds);

/// Up to three of `names` that are closest to `wanted`, best first.
[[nodiscard]] std::vector<std::string> nearestNames(std::string_view wanted,
                                                    const std::vector<std::string>& names);

} // namespace quantscope
