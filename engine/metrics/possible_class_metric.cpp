#include "engine/metrics/class_scores.h"
#include "engine/metrics/evidence.h"
#include "engine/metrics/metric.h"
#include "engine/metrics/token_mask.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <cmath>

namespace quantscope {
namespace {

/// The output may not be meant this way, so only a large change counts. For this one, a logit must
/// move by 1.6 or more, which is several times the noise of a sound export.
constexpr double clearChange = 0.4;

/// Where logits are huge, so is a sound export's noise. It stays below this share of a row's range.
constexpr double noiseOfRange = 0.1;

/// An answer that was less sure than this may have been a tie between amounts.
constexpr double sureAnswer = 0.8;

/// Wider outputs are rarely tags, and each column takes memory in every batch.
constexpr std::size_t mostTags = 32768;

/// Counts the answers that the float model is sure of, each as `number` or else as its own class.
void countTops(const FloatAndQuantized<Tensor>& scores, const Feed& feed, const ScoredOutput& spec,
               std::optional<std::int64_t> number, ClassTally& tally)
{
    const Feed unlabelled{.inputs = feed.inputs, .samples = feed.samples, .padding = feed.padding};
    const ScoreRows before(scores[0], unlabelled, spec);
    const ScoreRows after(scores[1], unlabelled, spec);
    for (const std::size_t row : before.counted()) {
        const std::int64_t top = before.top(row);
        if (const double was = top < 0 ? 0 : before.chances(row)[top]; was > sureAnswer)
            tally.add(number.value_or(top),
                      after.top(row) == top || was - after.chances(row)[top] < clearChange);
    }
}

class PossibleClassMetric final : public OutputMetric {
public:
    using OutputMetric::OutputMetric;

    void add(const Observation& observation, std::span<SampleResult> /*samples*/) override
    {
        const auto& [feed, expected, actual] = observation;
        const FloatAndQuantized<Tensor> scores{expected[place()], actual[place()]};
        const Shape& shape = scores[0].shape();
        if (shape != scores[1].shape() || shape.size() > 3 || scores[0].size() == 0)
            return;
        addTags(judgedParts(observation, task(), place()));
        const ScoredOutput spec{.tokenAxis = output().tokenAxis, .scores = output().possibleScores};
        if (shape.size() > 1 && shape.back() > 1 && output().coverage == Coverage::None)
            countTops(scores, feed, spec, std::nullopt, m_classes);
        if (shape.size() < 3 || shape[2] != 2 || output().tokenAxis != 1)
            return;
        for (const std::int64_t end : {0, 1}) {
            const auto column = [&](const Tensor& all) {
                return take(all, 2, {end}).reshaped({shape[0], shape[1]});
            };
            countTops({column(scores[0]), column(scores[1])}, feed, spec, end, m_ends);
        }
    }

    void merge(const Metric& later) override
    {
        const auto& other = dynamic_cast<const PossibleClassMetric&>(later);
        mergeByPlace(m_sides, other.m_sides);
        m_classes.merge(other.m_classes);
        m_ends.merge(other.m_ends);
    }

    void score(Comparison& result) const override
    {
        const auto add = [&](const ClassTally& tally, const char* meaning, const Namer& nameOf) {
            std::vector<Check> checks;
            tally.addChecks("answers", nameOf, checks);
            if (!checks.empty() && checks.front().grade != Grade::Good)
                result.task.checks.push_back(
                    {.grade = Grade::Fair,
                     .sentence = concat("The output ", inQuotes(output().name), " may score ",
                                        meaning, ". ", checks.front().sentence)});
        };
        ClassTally tags;
        for (std::size_t i = 0; i < m_sides.size(); ++i) {
            if (m_sides[i].all > 0)
                tags.add(static_cast<std::int64_t>(i), m_sides[i]);
        }
        add(tags, "tags", [](std::int64_t side) {
            return concat(side % 2 == 1 ? "" : "the lack of ", "tag ", side / 2);
        });
        add(m_classes, "classes", [](std::int64_t number) { return concat("class ", number); });
        add(m_ends, "the ends of a span",
            [](std::int64_t end) { return std::string(end == 0 ? "its start" : "its end"); });
    }

private:
    void addTags(const FloatAndQuantized<Tensor>& parts)
    {
        const std::size_t width = parts[0].rank() > 1 ? parts[0].shape().back() : 1;
        if (width == 0 || width > mostTags)
            return;
        const bool isLogit = output().possibleScores == Scores::Logits;
        const auto chanceOf = [isLogit](double x) { return isLogit ? 1 / (1 + std::exp(-x)) : x; };
        const float threshold = isLogit ? 0 : 0.5F;
        const std::vector<float> before = toVector<float>(parts[0]);
        const std::vector<float> after = toVector<float>(parts[1]);
        m_sides.resize(2 * width);
        for (std::size_t first = 0; first < before.size(); first += width) {
            const std::span<const float> was = std::span(before).subspan(first, width);
            const auto [least, greatest] = std::ranges::minmax(was);
            for (std::size_t tag = 0; tag < width; ++tag) {
                const float is = after[first + tag];
                const bool wasOn = was[tag] > threshold;
                const bool isKept = wasOn == (is > threshold)
                    || std::abs(is - was[tag]) < noiseOfRange * (greatest - least)
                    || std::abs(chanceOf(was[tag]) - chanceOf(is)) < clearChange;
                m_sides[(2 * tag) + (wasOn ? 1 : 0)].add(isKept);
            }
        }
    }

    std::vector<ClassTally::Count> m_sides; ///< For each tag, where it is off and where it is on.
    ClassTally m_classes;
    ClassTally m_ends;
};

} // namespace

std::unique_ptr<Metric> makePossibleClassMetric(const TaskSpec& task, std::size_t output)
{
    return std::make_unique<PossibleClassMetric>(task, output);
}

} // namespace quantscope
