#include "engine/metrics/class_scores.h"
#include "engine/metrics/evidence.h"
#include "engine/metrics/metric.h"

#include <algorithm>
#include <cmath>

namespace quantscope {
namespace {

/// An answer that changes while its probability moves by less than this was a close call.
constexpr double closeCall = 0.2;

/// For the mean change in the probability of the float model's answer.
constexpr Limits limitsOfConfidence{.good = 0.1, .fair = 0.2};

/// With labels, changes that cost no accuracy matter less.
constexpr Limits limitsBesideLabels{.good = 90, .fair = 80};

/// From `good` on, scores are so near that whatever changed was a close call. Below `fair`, other
/// samples would change more answers than a few happen to show.
constexpr Limits limitsOfFewScores{.good = 25, .fair = 20};

class ClassMetric final : public OutputMetric {
public:
    using OutputMetric::OutputMetric;

    void add(const Observation& observation, std::span<SampleResult> /*samples*/) override
    {
        const Tensor& expected = observation.expected[place()];
        const Tensor& actual = observation.actual[place()];
        if (expected.shape() != actual.shape())
            return;
        const ScoreRows before(expected, observation.feed, output());
        const ScoreRows after(actual, observation.feed, output());
        for (const std::size_t row : before.counted()) {
            const std::vector<double> was = before.chances(row);
            const std::vector<double> is = after.chances(row);
            const auto count = [&](std::int64_t number, bool isSame) {
                m_classes.add(number, isSame || std::abs(was[number] - is[number]) < closeCall);
            };
            const std::int64_t top = std::max<std::int64_t>(before.top(row), 0);
            const std::int64_t newTop = std::max<std::int64_t>(after.top(row), 0);
            if (output().scores != Scores::Tags) {
                addAnswer(top == newTop, was[top] - is[top]);
                count(top, top == newTop);
                if (top != newTop)
                    count(newTop, false);
                continue;
            }
            for (std::int64_t tag = 0; tag < std::ssize(was); ++tag) {
                if (const bool isSame = (was[tag] > 0.5) == (is[tag] > 0.5);
                    !isSame || was[tag] > 0.5) {
                    addAnswer(isSame, was[tag] - is[tag]);
                    count(tag, isSame);
                }
            }
        }
    }

    void merge(const Metric& later) override
    {
        const auto& other = dynamic_cast<const ClassMetric&>(later);
        m_answers += other.m_answers;
        m_same += other.m_same;
        m_shift += other.m_shift;
        m_classes.merge(other.m_classes);
    }

    void score(Comparison& result) const override
    {
        TaskResult& found = result.task;
        // A transcription leads with its words, and the tokens of its steps are a further check.
        const bool isLead = place() == task().lead && task().kind != TaskKind::Transcription;
        const char* answers = task().kind == TaskKind::Transcription ? "top tokens" : "answers";
        const std::string things = concat(output().scores == Scores::Tags ? "tags" : answers,
                                          isLead ? "" : " in " + inQuotes(output().name));
        if (m_answers == 0) {
            if (output().scores == Scores::Tags)
                found.checks.push_back({.sentence = concat("Neither model gives any ", things,
                                                           ", so only the scores are judged."),
                                        .isLeading = true});
            return;
        }
        const double agreement = percentOf(m_same, m_answers);
        found.lowerAgreement(agreement);
        if (isLead) {
            found.details.emplace(found.details.begin(), "agreement", agreement);
            found.headline = concat(formatFixed(agreement, 1), "% agree");
        }
        found.checks.push_back(checkAgreement(result, things));
        found.checks.back().isLeading = isLead;

        const double shift = m_shift / static_cast<double>(m_answers);
        found.checks.push_back(
            {.grade = limitsOfConfidence.gradeOf(shift),
             .sentence = concat("The confidence in the ", things, " changes by ",
                                formatFixed(100 * shift, 1), " points on average.")});
        m_classes.addChecks(
            things,
            [&](std::int64_t number) {
                return place() == task().lead ? task().classText(number) : concat("class ", number);
            },
            found.checks);
    }

private:
    void addAnswer(bool isSame, double shift)
    {
        ++m_answers;
        m_same += isSame ? 1 : 0;
        m_shift += std::abs(shift);
    }

    [[nodiscard]] Check checkAgreement(const Comparison& result, const std::string& things) const
    {
        const double agreement = percentOf(m_same, m_answers);
        const bool isLabelled = place() == task().lead && result.top1;
        const bool goesByLabels = isLabelled && result.doubtOfLabels.empty();
        std::string sentence =
            concat(formatFixed(agreement, 1), "% of the ", things, " are the float model's");
        if (goesByLabels)
            sentence += concat(", and top-1 goes from ", formatFixed(result.top1->floatModel, 2),
                               "% to ", formatFixed(result.top1->quantized, 2), '%');
        else if (isLabelled)
            sentence += ". Top-1 is not judged: " + result.doubtOfLabels;

        const Sqnr sqnr = std::ranges::find(result.outputs, output().name, &NamedAgreement::name)
                              ->agreement.sqnr();
        const Grade ofScores = limitsOfFewScores.gradeOf(sqnr.rank());
        const Limits limits = infoOf(Figure::Agreement).limits;
        Check check =
            checkShare(m_same, m_answers, limits, sentence + '.', ofScores == Grade::Good);
        const bool isFew = m_answers < enoughAnswers;
        if (goesByLabels) {
            const Grade byLabels = std::max(infoOf(Figure::Drop).limits.gradeOf(result.top1->drop),
                                            limitsBesideLabels.gradeOf(agreement));
            const bool mayBeChance = isFew && (m_answers - m_same <= 1 || ofScores == Grade::Good);
            check.grade = mayBeChance ? std::min(check.grade, byLabels) : byLabels;
            check.isLenient = check.isLenient && check.grade != byLabels;
        }
        if (isFew && check.grade == Grade::Good && ofScores == Grade::Poor) {
            check.grade = Grade::Fair;
            check.sentence +=
                concat(" So few answers do not vouch for scores of only ", toString(sqnr), '.');
        }
        return check;
    }

    std::size_t m_answers = 0;
    std::size_t m_same = 0;
    double m_shift = 0;
    ClassTally m_classes;
};

} // namespace

std::unique_ptr<Metric> makeClassMetric(const TaskSpec& task, std::size_t output)
{
    return std::make_unique<ClassMetric>(task, output);
}

} // namespace quantscope
