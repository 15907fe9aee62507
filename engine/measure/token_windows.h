#pragma once

#include "engine/data/sample_source.h"

namespace quantscope {

/// Cuts text into windows for a GGUF model, with the file's own tokenizer and as llama-perplexity
/// does. The first half of each window is only read, and the second is judged.
[[nodiscard]] std::shared_ptr<const SampleSource> openTokenWindows(const DataSpec& spec,
                                                                   const Job& job);

/// All the tokens of such a feed, as [1, tokens].
[[nodiscard]] Tensor wholeWindowOf(const Feed& feed);

} // namespace quantscope
