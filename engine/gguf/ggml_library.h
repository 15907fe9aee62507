#pragma once

// What the callers of ggml share.

#include "engine/quant/format.h"

#include <ggml.h>

#include <string>

namespace quantscope {

/// Keeps ggml's log off the terminal, and turns its failed assertions into exceptions. It also
/// forgets this thread's earlier complaints.
void listenToGgml();

/// The first error that ggml or llama.cpp has logged on this thread since then, as a clause.
[[nodiscard]] std::string ggmlComplaint();

/// For libraries that log as ggml does.
void recordGgmlMessage(ggml_log_level level, const char* text, void* unused);

[[nodiscard]] ggml_type ggmlTypeOf(Format format);

/// `None` for a type that is not among `ggmlFormats()`.
[[nodiscard]] Format formatOfGgml(ggml_type type);

} // namespace quantscope
