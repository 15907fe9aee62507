#pragma once

#include <string>
#include <string_view>

namespace quantscope {

/// Says what a file is that did not parse as a model, and what to do: the rest of a sentence that
/// starts with the file's name.
[[nodiscard]] std::string whyNotOnnx(std::string_view content);

} // namespace quantscope
