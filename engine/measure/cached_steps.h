#pragma once

// In use, a decoder reads a prompt once and then one token at a time, with the keys and values of
// the earlier ones in its cache. Those steps may take another branch and other kernels, so a
// measurement takes the last tokens of each window the same way.

#include "engine/data/sample_source.h"
#include "engine/runtime/state.h"

namespace quantscope {

/// Pairs each input of a decoder's cache with the output that fills it. The result is empty for any
/// other model, and for one that takes a fixed number of tokens.
[[nodiscard]] StateLinks cacheLinksOf(const Graph& graph);

/// Returns how many of the feed's last tokens go through the cache. It is 0 unless the feed is a
/// prompt of several tokens, which does not end in padding.
[[nodiscard]] std::int64_t cachedStepsOf(const Feed& feed);

/// As `Session::run()`, for a feed with `cachedStepsOf()`. An output that has a row for each token
/// is joined from all the steps, and any other is that of the last.
[[nodiscard]] std::vector<Tensor> runThroughCache(const Session& session, const StateLinks& links,
                                                  const Feed& feed,
                                                  const std::vector<std::string>& outputs,
                                                  const Job& job);

/// These return the part of a feed, and of its outputs, that belongs to the cached steps.
[[nodiscard]] Feed cachedPartOf(const Feed& feed);
[[nodiscard]] std::vector<Tensor> cachedPartOf(std::vector<Tensor> outputs, const Feed& feed);

} // namespace quantscope
