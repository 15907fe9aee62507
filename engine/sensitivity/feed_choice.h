#pragma once

#include "engine/measure/evaluator.h"
#include "engine/sensitivity/seeds.h"

namespace quantscope {

/// Feeds that go onto one tape: a single one, or consecutive ones of a stream, each with the state
/// that the float model has by then.
struct Episode {
    std::vector<Feed> feeds;
    double weight = 1; ///< The number of feeds that it stands for, but for a common factor.
    Draw draw;
};

struct FeedChoice {
    std::vector<Episode> episodes;
    std::size_t atOnce = 1; ///< How many may be worked on together.
};

/// Chooses the part of the evaluator's samples that the sensitivity is measured on. It goes by the
/// work of a run, and never by a clock.
[[nodiscard]] FeedChoice chooseFeeds(const TapedModel& subject, const Evaluator& evaluator,
                                     const TaskSpec& task, const Job& job);

} // namespace quantscope
