#include "engine/metrics/evidence.h"
#include "engine/metrics/metric.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

namespace quantscope {
namespace {

constexpr Limits limitsOfElements{.good = 97, .fair = 90};

/// Higher integers are more likely to be amounts than classes.
constexpr std::int64_t mostClasses = 1024;

/// Returns numbers that are equal where the elements are, whatever type each model gives them.
FloatAndQuantized<std::vector<std::int64_t>> numbersOf(const FloatAndQuantized<Tensor>& parts)
{
    FloatAndQuantized<std::vector<std::int64_t>> numbers;
    std::unordered_map<std::string, std::int64_t> known;
    for (std::size_t model = 0; model < parts.size(); ++model) {
        const Tensor& part = parts.at(model);
        if (part.dtype() == DType::String) {
            for (const std::string& text : part.texts())
                numbers.at(model).push_back(
                    known.try_emplace(text, mostClasses + known.size()).first->second);
        } else if (part.dtype() == DType::Int64) {
            numbers.at(model) = toVector<std::int64_t>(part);
        } else {
            for (const double value : toVector<double>(part))
                numbers.at(model).push_back(std::llround(value));
        }
    }
    return numbers;
}

/// Counts the items that are still listed. Near ties change places, so an item may move by a
/// quarter of the list. A list of all items would otherwise pass in any order.
std::size_t countListed(const std::vector<std::int64_t>& before,
                        const std::vector<std::int64_t>& after, std::size_t length)
{
    const std::size_t reach = std::max<std::size_t>(length / 4, 4);
    std::size_t same = 0;
    for (std::size_t first = 0; first < before.size(); first += length) {
        // A list of the items' categories repeats its values, and each place is matched once.
        std::set<std::pair<std::int64_t, std::size_t>> free;
        for (std::size_t i = first; i < first + length; ++i)
            free.emplace(after[i], i);
        for (std::size_t i = first; i < first + length; ++i) {
            const auto match = free.lower_bound({before[i], i - std::min(i, reach)});
            if (match != free.end() && match->first == before[i] && match->second <= i + reach) {
                ++same;
                free.erase(match);
            }
        }
    }
    return same;
}

class DiscreteMetric final : public Metric {
public:
    explicit DiscreteMetric(const TaskSpec& task)
        : m_task(task)
    {
    }

    void add(const Observation& observation, std::span<SampleResult> /*samples*/) override
    {
        for (std::size_t i = 0; i < m_outputs.size(); ++i) {
            const ScoredOutput& output = m_task.outputs[i];
            if (output.isFloat && !output.isRanking)
                continue;
            const FloatAndQuantized<Tensor> parts = judgedParts(observation, m_task, i);
            if (parts[0].shape() != parts[1].shape()) {
                m_outputs[i].unmatchedSamples += observation.feed.samples;
                continue;
            }
            const auto [before, after] = numbersOf(parts);
            m_outputs[i].elements += before.size();
            if (output.isRanking) {
                m_outputs[i].same += countListed(before, after, parts[0].shape().back());
                continue;
            }
            const auto tally = [&](std::int64_t number, bool isSame) {
                if (std::abs(number) < mostClasses && output.coverage == Coverage::None)
                    m_classes[i].add(number, isSame);
            };
            for (std::size_t k = 0; k < before.size(); ++k) {
                tally(before[k], before[k] == after[k]);
                if (before[k] == after[k])
                    ++m_outputs[i].same;
                else
                    tally(after[k], false);
            }
        }
    }

    void merge(const Metric& later) override
    {
        const auto& other = dynamic_cast<const DiscreteMetric&>(later);
        for (std::size_t i = 0; i < m_outputs.size(); ++i) {
            m_outputs[i].elements += other.m_outputs[i].elements;
            m_outputs[i].same += other.m_outputs[i].same;
            m_outputs[i].unmatchedSamples += other.m_outputs[i].unmatchedSamples;
            m_classes[i].merge(other.m_classes[i]);
        }
    }

    void score(Comparison& result) const override
    {
        TaskResult& task = result.task;
        for (std::size_t i = 0; i < m_outputs.size(); ++i) {
            const ScoredOutput& spec = m_task.outputs[i];
            if (spec.isFloat && !spec.isRanking)
                continue;
            DiscreteAgreement& output = result.discreteOutputs.emplace_back(m_outputs[i]);
            output.name = spec.name;
            output.isConstant = spec.isConstant;
            if (spec.isConstant || spec.coverage != Coverage::None)
                continue;
            // A sample whose shape differs counts as wrong throughout.
            const double share =
                output.percent() * (1 - (percentOf(output.unmatchedSamples, result.samples) / 100));
            task.lowerAgreement(share);
            const std::string sentence = concat(
                "The output ", inQuotes(spec.name), " agrees with the float model's in ",
                formatFixed(share, 1), spec.isRanking ? "% of its items." : "% of its elements.");
            task.checks.push_back(
                output.unmatchedSamples == 0 && output.elements > 0
                    ? checkShare(output.same, output.elements, limitsOfElements, sentence)
                    : Check{.grade = limitsOfElements.gradeOf(share),
                            .sentence = sentence,
                            .isLeading = true});
            m_classes[i].addChecks(
                "elements of " + inQuotes(spec.name),
                [](std::int64_t number) { return concat("the value ", number); }, task.checks);
        }
        if (!task.figures.contains(Figure::Agreement))
            return;
        const double least = task.figures.at(Figure::Agreement);
        task.headline = concat(formatFixed(least, 1), "% agree");
        if (!result.worstSqnr())
            task.loss = result.loss = 1 - (least / 100);
    }

private:
    const TaskSpec& m_task;
    std::vector<DiscreteAgreement> m_outputs =
        decltype(m_outputs)(m_task.outputs.size()); ///< One for each of the task's.
    std::vector<ClassTally> m_classes = decltype(m_classes)(m_task.outputs.size());
};

} // namespace

std::unique_ptr<Metric> makeDiscreteMetric(const TaskSpec& task)
{
    return std::make_unique<DiscreteMetric>(task);
}

} // namespace quantscope
