// Checks of counts, which must allow for chance.
#pragma once

#include "engine/metrics/task_spec.h"

namespace quantscope {

/// Fewer answers than this cannot tell an agreement of 96% from one of 90%.
constexpr std::size_t enoughAnswers = 200;

/// Grades the share `kept` of `total`. Of too few answers, a single change lowers the grade only if
/// chance cannot explain it, and the sentence then says that the evidence is thin. With
/// `areCloseCalls`, that holds for any number of changes.
[[nodiscard]] Check checkShare(std::size_t kept, std::size_t total, Limits limits,
                               const std::string& sentence, bool areCloseCalls = false);

/// Judges classes one by one, since a share of all answers hides the loss of a rare class.
class ClassTally {
public:
    struct Count {
        std::size_t all = 0;
        std::size_t kept = 0;

        void add(bool isKept) { merge({.all = 1, .kept = isKept ? 1U : 0U}); }
        void merge(const Count& other)
        {
            all += other.all;
            kept += other.kept;
        }
    };

    /// Counts an answer. A close call counts as kept.
    void add(std::int64_t number, bool isKept) { m_counts[number].add(isKept); }
    void add(std::int64_t number, Count count) { m_counts[number].merge(count); }
    void merge(const ClassTally& other);

    /// Adds a check of the class that fares worst, and one of all but the commonest together.
    /// `things` is what was counted, such as "answers of 'logits'".
    void addChecks(const std::string& things, const Namer& nameOf,
                   std::vector<Check>& checks) const;

private:
    std::map<std::int64_t, Count> m_counts;
};

} // namespace quantscope
