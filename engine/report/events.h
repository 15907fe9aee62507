#pragma once

// What a command tells the program that has started it. Each event is one line of JSON, without its
// line break. docs/python.md lists the keys.

#include "engine/base/job.h"

namespace quantscope {

[[nodiscard]] std::string messageEvent(std::string_view text);

/// `text` is the same progress as a line for people.
[[nodiscard]] std::string progressEvent(const Progress& progress, std::string_view text);

/// The result for people, as plain text and as a fragment of HTML.
[[nodiscard]] std::string summaryEvent(std::string_view text, std::string_view html);

} // namespace quantscope
