#include "engine/base/error.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <typeinfo>
#include <variant>

namespace quantscope {
namespace {

template <typename... Types>
bool isOneOf(const std::exception& exception)
{
    return ((dynamic_cast<const Types*>(&exception) != nullptr) || ...);
}

/// Such as "/build/onnx/checker.cc:120:".
bool isSourcePlace(std::string_view word)
{
    word = word.substr(0, word.find_last_not_of(":0123456789,()[]") + 1);
    return std::ranges::any_of(std::array{".c", ".cc", ".cpp", ".h", ".hpp"},
                               [word](const char* ending) { return word.ends_with(ending); })
        && word.find('/') != std::string_view::npos;
}

/// Drops all that comes before the message of an assertion, and the tag of a JSON error.
std::string_view withoutPreamble(std::string_view text)
{
    constexpr std::string_view failed = "` failed";
    if (const std::size_t end = text.find(failed); end != std::string_view::npos)
        text.remove_prefix(std::min(end + failed.size() + 1, text.size()));
    if (text.starts_with("[json.exception"))
        text.remove_prefix(text.find(']') + 1);
    return trimmed(text);
}

} // namespace

std::string complaintOf(const std::exception& exception)
{
    if (isOneOf<std::bad_alloc, std::length_error>(exception))
        return "there is not enough memory";
    if (isOneOf<std::out_of_range, std::bad_optional_access, std::bad_variant_access,
                std::bad_cast>(exception))
        return "a name or value that was looked up is missing";
    if (const auto* error = dynamic_cast<const std::filesystem::filesystem_error*>(&exception))
        return concat(inQuotes(error->path1().string()), " cannot be used (",
                      error->code().message(), ')');
    const std::string_view text = withoutPreamble(exception.what());
    std::string clause;
    for (const std::string_view word : split(text.substr(0, text.find('\n')), ' ')) {
        if (!word.empty() && !isSourcePlace(word))
            clause.append(clause.empty() ? "" : " ").append(word);
    }
    clause.erase(clause.find_last_not_of(".!:") + 1);
    return clause.empty() ? "an internal check failed" : printable(clause);
}

Error Error::from(const std::exception& exception)
{
    if (const auto* error = dynamic_cast<const Error*>(&exception))
        return *error;
    if (isOneOf<std::bad_alloc, std::length_error>(exception))
        return {Kind::Failure, "There is not enough memory."};
    return failure("The work stopped at an unexpected fault: ", complaintOf(exception), '.');
}

} // namespace quantscope
