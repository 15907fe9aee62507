#pragma once

#include "engine/gguf/gguf_file.h"
#include "engine/model/graph.h"

namespace quantscope {

/// The lookup of a table that also serves as the output head has the table's name and this ending.
constexpr std::string_view lookupEnding = " lookup";

/// A clause, for a model with experts or an architecture that has no row.
[[nodiscard]] std::optional<std::string> whyNoDecoderGraph(const GgufFile& file);

/// Lays a dense decoder out in ONNX's operators and in float32, from `input_ids` of so many tokens
/// to their `logits`. Each layer's node has the name of its tensor. Throws a clause as
/// above, and for a file that lacks what its row needs.
[[nodiscard]] GraphFile decoderGraphOf(const GgufFile& file, std::int64_t tokens);

} // namespace quantscope
