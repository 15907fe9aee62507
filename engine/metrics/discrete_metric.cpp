#include "engine/metrics/metric.h"

#include <algorithm>

namespace quantscope {
namespace {

std::size_t countEqual(const Tensor& expected, const Tensor& actual)
{
    const std::size_t width = bitWidth(expected.dtype()) / 8;
    std::size_t same = 0;
    for (std::size_t i = 0; i < expected.size(); ++i) {
        const bool isSame = expected.dtype() == DType::String
            ? expected.texts()[i] == actual.texts()[i]
            : std::ranges::equal(expected.bytes().subspan(i * width, width),
                                 actual.bytes().subspan(i * width, width));
        same += isSame ? 1 : 0;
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
        const auto& [feed, expected, actual] = observation;
        for (std::size_t i = 0; i < m_outputs.size(); ++i) {
            if (m_task.outputs[i].isFloat)
                continue;
            if (expected[i].shape() != actual[i].shape()
                || expected[i].dtype() != actual[i].dtype()) {
                m_outputs[i].unmatchedSamples += feed.samples;
                continue;
            }
            const Tensor wanted = withoutPadding(expected[i], feed);
            m_outputs[i].elements += wanted.size();
            m_outputs[i].same += countEqual(wanted, actual[i]);
        }
    }

    void merge(const Metric& later) override
    {
        const auto& other = dynamic_cast<const DiscreteMetric&>(later);
        for (std::size_t i = 0; i < m_outputs.size(); ++i) {
            m_outputs[i].elements += other.m_outputs[i].elements;
            m_outputs[i].same += other.m_outputs[i].same;
            m_outputs[i].unmatchedSamples += other.m_outputs[i].unmatchedSamples;
        }
    }

    /// Its worst output leads the verdict, unless the float outputs fare worse.
    void score(Comparison& result) const override
    {
        TaskResult& task = result.task;
        std::string worst;
        for (std::size_t i = 0; i < m_outputs.size(); ++i) {
            if (m_task.outputs[i].isFloat)
                continue;
            DiscreteAgreement& output = result.discreteOutputs.emplace_back(m_outputs[i]);
            output.name = m_task.outputs[i].name;
            output.isConstant = m_task.outputs[i].isConstant;
            // A sample whose shape differs counts as wrong throughout.
            const double share =
                output.percent() * (1 - (percentOf(output.unmatchedSamples, result.samples) / 100));
            if (!output.isConstant && share < task.agreement.value_or(101)) {
                task.agreement = share;
                worst = output.name;
            }
        }
        if (!task.agreement)
            return;
        const double share = *task.agreement;
        const Grade grade = gradeBy(share >= 97, share >= 90);
        if (!task.quality)
            task.loss = result.loss = 1 - (share / 100);
        if (task.quality && task.quality->grade > grade)
            return;
        task.headline = concat(formatFixed(share, 1), "% agree");
        task.quality = {grade,
                        concat("The output ", inQuotes(worst), " agrees with the float model's in ",
                               formatFixed(share, 1), "% of its elements.")};
    }

    [[nodiscard]] std::string describeAnswer(const Feed& /*feed*/,
                                             const std::vector<Tensor>& /*outputs*/) const override
    {
        return {};
    }

private:
    const TaskSpec& m_task;
    std::vector<DiscreteAgreement> m_outputs =
        decltype(m_outputs)(m_task.outputs.size()); ///< One for each of the task's.
};

} // namespace

std::unique_ptr<Metric> makeDiscreteMetric(const TaskSpec& task)
{
    return std::make_unique<DiscreteMetric>(task);
}

} // namespace quantscope
