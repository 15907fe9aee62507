#include "engine/metrics/metric.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <cmath>

namespace quantscope {
namespace {

/// Rounding such values to 0 or 1 changes them by about a quarter.
constexpr Limits limitsOfSoftValues{.good = 0.1, .fair = 0.2};

/// A few undecided answers move that far in a sound model too.
constexpr double fewestSoftValues = 20;

/// A picture has at most this many channels, of which the last may be its opacity.
constexpr std::int64_t mostChannels = 4;

class SoftValueMetric final : public OutputMetric {
public:
    using OutputMetric::OutputMetric;

    void add(const Observation& observation, std::span<SampleResult> /*samples*/) override
    {
        const auto [expected, actual] = judgedParts(observation, task(), place());
        const Shape& shape = expected.shape();
        if (shape != actual.shape())
            return;
        const std::size_t axis = output().channelAxis.value_or(0);
        const std::size_t channels =
            axis > 0 && axis < shape.size() && shape[axis] <= mostChannels ? shape[axis] : 1;
        const std::size_t run =
            channels > 1 ? elementCount({shape.begin() + axis + 1, shape.end()}) : 1;
        const std::vector<float> before = toVector<float>(expected);
        const std::vector<float> after = toVector<float>(actual);
        for (std::size_t i = 0; i < before.size(); ++i) {
            m_isInUnit = m_isInUnit && before[i] >= 0 && before[i] <= 1;
            if (before[i] > 0.1F && before[i] < 0.9F) {
                Sums& sums = m_channels.at(i / run % channels);
                ++sums.count;
                sums.error += std::abs(after[i] - before[i]);
            }
        }
    }

    void merge(const Metric& later) override
    {
        const auto& other = dynamic_cast<const SoftValueMetric&>(later);
        m_isInUnit = m_isInUnit && other.m_isInUnit;
        for (std::size_t i = 0; i < m_channels.size(); ++i) {
            m_channels.at(i).count += other.m_channels.at(i).count;
            m_channels.at(i).error += other.m_channels.at(i).error;
        }
    }

    void score(Comparison& result) const override
    {
        double change = 0;
        for (const Sums& sums : m_channels)
            change = std::max(change, sums.count < fewestSoftValues ? 0 : sums.error / sums.count);
        if (m_isInUnit && change > 0)
            result.task.checks.push_back(
                {.grade = limitsOfSoftValues.gradeOf(change),
                 .sentence = concat("The values of ", inQuotes(output().name),
                                    " between 0.1 and 0.9, such as soft edges or doubtful answers, "
                                    "change by ",
                                    formatFixed(change, 2), " on average.")});
    }

private:
    struct Sums {
        double count = 0;
        double error = 0;
    };

    bool m_isInUnit = true; ///< Whether all of the float model's values lie between 0 and 1.
    std::array<Sums, mostChannels> m_channels{};
};

} // namespace

std::unique_ptr<Metric> makeSoftValueMetric(const TaskSpec& task, std::size_t output)
{
    return std::make_unique<SoftValueMetric>(task, output);
}

} // namespace quantscope
