#include "engine/gguf/ggml_library.h"

#include "engine/base/error.h"

#include <algorithm>
#include <map>
#include <mutex>

namespace quantscope {
namespace {

std::string& firstComplaint()
{
    thread_local std::string text;
    return text;
}

} // namespace

void recordGgmlMessage(ggml_log_level level, const char* text, void* /*unused*/)
{
    if (level == GGML_LOG_LEVEL_ERROR && firstComplaint().empty())
        firstComplaint() = text;
}

void listenToGgml()
{
    static std::once_flag once;
    std::call_once(once, [] {
        ggml_log_set(recordGgmlMessage, nullptr);
        ggml_set_abort_callback([](const char* message) {
            // What comes before is a place in ggml's source.
            const std::string_view text(message);
            throw badInput("ggml cannot work on this model:",
                           printable(text.substr(std::min(text.find(' '), text.size()))), '.');
        });
    });
    firstComplaint().clear();
}

std::string ggmlComplaint()
{
    std::string_view text = trimmed(firstComplaint());
    // A message starts with the name of a function.
    if (const std::size_t colon = text.find(": "); colon < text.find(' '))
        text.remove_prefix(colon + 2);
    if (text.ends_with('.'))
        text.remove_suffix(1);
    return text.empty() ? "it gives no reason" : printable(text);
}

Format formatOfGgml(ggml_type type)
{
    const char* name = ggml_type_name(type);
    const auto found =
        std::ranges::find(ggmlFormats(), lowerCase(name != nullptr ? name : ""), &FormatInfo::name);
    return found != ggmlFormats().end() ? found->format : Format::None;
}

ggml_type ggmlTypeOf(Format format)
{
    static const std::map<Format, ggml_type> types = [] {
        std::map<Format, ggml_type> all;
        for (int type = 0; type < GGML_TYPE_COUNT; ++type)
            all.emplace(formatOfGgml(static_cast<ggml_type>(type)), static_cast<ggml_type>(type));
        return all;
    }();
    const auto found = types.find(format);
    if (found == types.end())
        throw badInput("This ggml has no type ", infoOf(format).name, '.');
    return found->second;
}

} // namespace quantscope
