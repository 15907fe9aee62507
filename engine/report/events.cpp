#include "engine/report/events.h"

#include "engine/report/result_parts.h"

namespace quantscope {
namespace {

std::string asLine(const Json& event)
{
    return event.dump(-1, ' ', false, Json::error_handler_t::replace);
}

} // namespace

std::string messageEvent(std::string_view text)
{
    return asLine({{"event", "message"}, {"text", text}});
}

std::string progressEvent(const Progress& progress, std::string_view text)
{
    return asLine({{"event", "progress"},
                   {"stage", progress.stage},
                   {"done", progress.done},
                   {"total", progress.total},
                   {"seconds_left", progress.secondsLeft ? Json(*progress.secondsLeft) : Json()},
                   {"text", text}});
}

std::string summaryEvent(std::string_view text, std::string_view html)
{
    return asLine({{"event", "summary"}, {"text", text}, {"html", html}});
}

} // namespace quantscope
