#include "engine/metrics/evidence.h"

#include "engine/base/text.h"
#include "engine/metrics/metric.h"

#include <algorithm>

namespace quantscope {

Check checkShare(std::size_t kept, std::size_t total, Limits limits, const std::string& sentence,
                 bool areCloseCalls)
{
    Check check{
        .grade = limits.gradeOf(percentOf(kept, total)), .sentence = sentence, .isLeading = true};
    if (total >= enoughAnswers)
        return check;
    const auto [lower, upper] = confidenceInterval(kept, total);
    if (total - kept <= 1 || areCloseCalls) {
        check.isLenient = !areCloseCalls && limits.gradeOf(upper) != check.grade;
        check.grade = limits.gradeOf(upper);
    }
    if (limits.gradeOf(lower) == Grade::Poor && limits.gradeOf(upper) == Grade::Good)
        check.sentence +=
            concat(" That is too little evidence to be sure: the true share may be from ",
                   formatFixed(lower, 0), "% to ", formatFixed(upper, 0), "%.");
    return check;
}

void ClassTally::merge(const ClassTally& other)
{
    for (const auto& [number, count] : other.m_counts)
        add(number, count);
}

void ClassTally::addChecks(const std::string& things, const Namer& nameOf,
                           std::vector<Check>& checks) const
{
    if (m_counts.size() < 2)
        return;
    // Among many classes some are unlucky, so each gets the upper end of a 99% interval. It then
    // takes three answers, all of them changed, to lower the grade.
    const auto atBest = [](const Count& count) {
        constexpr double z = 2.576;
        return confidenceInterval(count.kept, count.all, z).upper;
    };
    const auto add = [&](const Count& count, const std::string& which) {
        constexpr Limits limits{.good = 75, .fair = 55};
        checks.push_back(
            {.grade = limits.gradeOf(atBest(count)),
             .sentence = concat("Of the ", things, " for ", which, ", at least ",
                                count.all - count.kept, " of ", count.all, " differ.")});
    };
    const auto worst = std::ranges::min_element(
        m_counts, {}, [&](const auto& entry) { return atBest(entry.second); });
    add(worst->second, nameOf(worst->first));
    if (m_counts.size() == 2)
        return;
    const auto commonest =
        std::ranges::max_element(m_counts, {}, [](const auto& entry) { return entry.second.all; });
    Count others;
    for (const auto& [number, count] : m_counts) {
        if (number != commonest->first)
            others.merge(count);
    }
    add(others, "anything but " + nameOf(commonest->first));
}

} // namespace quantscope
