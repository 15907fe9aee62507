#pragma once

// Which of the samples a measurement runs on.

#include "engine/data/sample_source.h"

namespace quantscope {

/// Samples to fit to, and others to judge the fit by.
struct SampleSplit {
    std::shared_ptr<const SampleSource> fitting;
    std::shared_ptr<const SampleSource> heldOut;
};

/// Holds out one feed in every `period`, starting with the one at `phase`. Of a stream it holds out
/// the same share at the end, since its feeds only make sense in a row. A single feed is in both.
[[nodiscard]] SampleSplit splitSamples(const std::shared_ptr<const SampleSource>& source,
                                       std::size_t period, std::size_t phase, bool isStream,
                                       const Job& job);

/// The inputs and outputs of the feeds that a search runs again and again may take this much, which
/// is 32 pictures of 224 by 224.
constexpr std::size_t trialBytes = 19'500'000;

/// Keeps from 4 to 256 feeds in memory: as many as fit `trialBytes`, spread evenly, or the first
/// ones of a stream. `bytesOf` is asked for each feed as it arrives, so no one feed sets the count.
[[nodiscard]] std::shared_ptr<const SampleSource> chooseTrialSamples(
    const std::shared_ptr<const SampleSource>& source, bool isStream,
    const std::function<std::size_t(const Feed&)>& bytesOf, const Job& job);

} // namespace quantscope
