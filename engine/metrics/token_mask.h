// Which positions of a text or a recording are padding.
#pragma once

#include "engine/data/input_roles.h"
#include "engine/data/sample_source.h"

namespace quantscope {

/// For an output of `rows` by `length` positions, whether each is text and not padding. A mask says
/// so, or else an input of lengths, or else the zeros that end a row of tokens. With a cache, the
/// mask's last columns are those of the new tokens. A model for sound may give fewer positions than
/// it reads. Where nothing fits, all are text.
[[nodiscard]] std::vector<bool> textPositions(const Feed& feed, std::size_t rows,
                                              std::size_t length);

/// Returns the rows and positions of the input that may be padded, if the feed is sure to mark any
/// padding. Where several axes could hold the positions, one of `likelyLength` is preferred.
[[nodiscard]] std::optional<Shape> paddedShapeOf(const Feed& feed, std::int64_t likelyLength);

} // namespace quantscope
