#pragma once

// Which of the samples a measurement runs on.

#include "engine/data/sample_source.h"

namespace quantscope {

/// Samples to fit to, and others to judge the fit by.
struct SampleSplit {
    std::shared_ptr<const SampleSource> fitting;
    std::shared_ptr<const SampleSource> heldOut;
};

/// Returns where each feed comes from, by its file's name without the number at its end:
/// 'take2_007.npz' is from 'take2_'. It is empty for a feed without a file of its own.
[[nodiscard]] std::vector<std::string> sourcesOf(const SampleSource& samples);

/// For feeds from these sources, which to judge by: about a third. Samples of one source, and
/// neighbours, are alike and would flatter a fit. So it takes whole sources where that leaves a
/// fair share on both sides, and otherwise runs of neighbours. Of fewer than twelve feeds a
/// fit needs most, and gives up only every fourth, or the last.
[[nodiscard]] std::vector<bool> chooseHeldOut(const std::vector<std::string>& sources);

/// By `chooseHeldOut()`. Of a stream it holds out the last third, since its feeds only make sense
/// in a row. A single feed is in both.
[[nodiscard]] SampleSplit splitSamples(const std::shared_ptr<const SampleSource>& source,
                                       bool isStream);

/// The same, but of a small set the loudest sample is among those that are held out. Ranges from a
/// few samples are often too narrow for new ones, which a few others would show only by luck.
[[nodiscard]] SampleSplit splitForVerdict(const std::shared_ptr<const SampleSource>& source,
                                          bool isStream);

/// Whether over half of the feeds of `some` are also among `others`, judging by a few of them. It
/// reads `others` once.
[[nodiscard]] bool isMostlyAmong(const SampleSource& some, const SampleSource& others,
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
