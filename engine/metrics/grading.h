#pragma once

#include "engine/metrics/comparison.h"

namespace quantscope {

struct Verdict {
    Grade grade = Grade::Good;
    std::string reason; ///< Sentences.
};

/// Returns the worst of the checks, with the leading ones and those that fail as the reason. It is
/// what the samples show, however they were chosen, so searches rank by it.
[[nodiscard]] Verdict gradeChecks(const std::vector<Check>& checks);

/// Grades the quality. Every page and command shows this grade: the worst check, lowered where the
/// samples may not stand for real inputs. docs/tasks.md has the limits.
[[nodiscard]] Verdict gradeQuality(const std::optional<Comparison>& comparison);

/// Returns sentences on damage that the goal's figure cannot see, if there is any. A goal that
/// accepts a poor value of its own figure accepts such damage too.
[[nodiscard]] std::optional<std::string> damageBehind(const Goal& goal,
                                                      const Comparison& comparison);

/// Returns a sentence for each goal of quality that is missed. Throws if one cannot be judged.
[[nodiscard]] std::vector<std::string> missedGoals(const Comparison& comparison,
                                                   const std::vector<Goal>& goals);

} // namespace quantscope
