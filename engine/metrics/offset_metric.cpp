#include "engine/metrics/column_sums.h"
#include "engine/metrics/metric.h"
#include "engine/tensor/tensor_ops.h"

#include <utility>

namespace quantscope {
namespace {

/// Estimates of depth count as right within a quarter of the true value.
constexpr double farShare = 0.25;

std::vector<std::int64_t> placesSpreadOver(std::int64_t width)
{
    // The step is odd, so that it visits every column of a picture of the usual sizes.
    const std::int64_t step = (width / mostColumns / 2 * 2) + 1;
    std::vector<std::int64_t> places;
    for (std::int64_t place = 0; place < width; place += step)
        places.push_back(place);
    return places;
}

class OffsetMetric final : public OutputMetric {
public:
    using OutputMetric::OutputMetric;

    void add(const Observation& observation, std::span<SampleResult> /*samples*/) override
    {
        const auto [expected, actual] = judgedParts(observation, task(), place());
        if (expected.shape() != actual.shape() || expected.size() == 0)
            return;
        const bool hasRows = expected.rank() > 1
            && (output().tokenAxis
                || std::cmp_equal(expected.shape()[0], observation.feed.samples));
        const std::int64_t rows = hasRows ? expected.shape()[0] : 1;
        const std::int64_t width = static_cast<std::int64_t>(expected.size()) / rows;
        const std::vector<std::int64_t> places = placesSpreadOver(width);
        const auto valuesOf = [&](const Tensor& all) {
            return toVector<double>(take(all.reshaped({rows, width}), 1, places));
        };
        const std::vector<double> before = valuesOf(expected);
        const std::vector<double> after = valuesOf(actual);
        m_elements.resize(places.size());
        for (std::size_t first = 0; first < before.size(); first += places.size()) {
            ColumnSums sample;
            double farOff = 0;
            for (std::size_t i = 0; i < places.size(); ++i) {
                const double value = before[first + i];
                const double error = after[first + i] - value;
                sample.add(value, error);
                m_elements[i].add(value, error);
                farOff += value > 0 && std::abs(error) > farShare * value ? 1 : 0;
            }
            addSample(sample, farOff);
        }
    }

    void merge(const Metric& later) override
    {
        const auto& other = dynamic_cast<const OffsetMetric&>(later);
        // Elements of different places vary more than those of one, so mixing them accuses no one.
        mergeByPlace(m_elements, other.m_elements);
        for (std::size_t i = 0; i < m_samples.size(); ++i)
            m_samples.at(i) += other.m_samples.at(i);
        m_lostAmounts += other.m_lostAmounts;
    }

    void score(Comparison& result) const override
    {
        // Silence may be lost without harm, so the grade is that of the median sample.
        const auto [good, fair, poor] = m_samples;
        if (fair + poor > good)
            result.task.checks.push_back(
                {.grade = poor > good + fair ? Grade::Poor : Grade::Fair,
                 .sentence = concat("Against its variation within a ",
                                    output().tokenAxis ? "token" : "sample", ", the output ",
                                    inQuotes(output().name), " has less than ",
                                    describe(Figure::Sqnr, limitsOfLostVariation.good), " in ",
                                    fair + poor, " of ", good + fair + poor, '.')});
        // The small values may be a background that nobody reads, so this is never poor.
        if (2 * m_lostAmounts > good + fair + poor)
            result.task.checks.push_back(
                {.grade = Grade::Fair,
                 .sentence = concat("Most values of the output ", inQuotes(output().name),
                                    " are off by over a quarter, which a few large ones hide.")});
        if (m_elements.empty() || m_elements.back().count < fewestInColumn
            || std::ranges::all_of(m_elements, std::bind_front(&OffsetMetric::isAtRest, this)))
            return;
        // The samples may be too much alike, as the frames of a film are, so this is never poor.
        if (const double decibels = decibelsOfVariation(m_elements);
            decibels < limitsOfLostVariation.good)
            result.task.checks.push_back(
                {.grade = Grade::Fair,
                 .sentence = concat("Against what changes from sample to sample, the output ",
                                    inQuotes(output().name), " has an SQNR of ",
                                    describe(Figure::Sqnr, decibels), '.')});
    }

private:
    [[nodiscard]] bool isAtRest(const ColumnSums& sums) const
    {
        return output().canRest && sums.least >= 0 && sums.greatest <= 1
            && sums.worstError <= harmlessAtRest;
    }

    void addSample(const ColumnSums& sample, double farOff)
    {
        if (sample.count < fewestInColumn || !std::isfinite(sample.noise))
            return;
        const bool mayBeChances = output().canRest && sample.greatest <= 1;
        m_lostAmounts += !mayBeChances && sample.least >= 0 && 2 * farOff > sample.count ? 1 : 0;
        const bool hasNothingToLose = sample.isConstant() || isAtRest(sample);
        ++m_samples.at(static_cast<std::size_t>(
            hasNothingToLose ? Grade::Good : limitsOfLostVariation.gradeOf(sample.decibels())));
    }

    std::array<std::size_t, 3> m_samples{}; ///< How many have each grade.
    std::size_t m_lostAmounts = 0;      ///< The samples with no negative value, and most far off.
    std::vector<ColumnSums> m_elements; ///< Evenly spread over a sample.
};

} // namespace

std::unique_ptr<Metric> makeOffsetMetric(const TaskSpec& task, std::size_t output)
{
    return std::make_unique<OffsetMetric>(task, output);
}

} // namespace quantscope
