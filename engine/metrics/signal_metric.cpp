#include "engine/metrics/metric.h"

#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <cmath>

namespace quantscope {
namespace {

class SignalMetric final : public Metric {
public:
    explicit SignalMetric(const TaskSpec& task)
        : m_task(task)
        , m_outputs(task.outputs.size())
    {
    }

    void add(const Observation& observation, std::span<SampleResult> samples) override
    {
        const auto& [feed, expected, actual] = observation;
        for (std::size_t i = 0; i < m_outputs.size(); ++i) {
            if (!m_task.outputs[i].isFloat)
                continue;
            const Agreement whole(expected[i], actual[i], feed);
            m_outputs[i].merge(whole);
            for (std::size_t k = 0; k < samples.size(); ++k) {
                const Sqnr sqnr = samples.size() == 1
                    ? whole.sqnr()
                    : Agreement(samplePart(expected[i], feed, k), samplePart(actual[i], feed, k),
                                {})
                          .sqnr();
                if (sqnr.rank() < samples[k].sqnr.rank() && sqnr.status != Sqnr::Status::NoSignal)
                    samples[k].sqnr = sqnr;
            }
        }
    }

    void merge(const Metric& later) override
    {
        const auto& other = dynamic_cast<const SignalMetric&>(later);
        for (std::size_t i = 0; i < m_outputs.size(); ++i)
            m_outputs[i].merge(other.m_outputs[i]);
    }

    void score(Comparison& result) const override
    {
        std::size_t unmatched = 0;
        for (std::size_t i = 0; i < m_outputs.size(); ++i) {
            const ScoredOutput& output = m_task.outputs[i];
            if (!output.isFloat)
                continue;
            Agreement& agreement =
                result.outputs.emplace_back(NamedAgreement{output.name, m_outputs[i]}).agreement;
            if (output.isConstant)
                agreement.markConstant();
            unmatched = std::max(unmatched, agreement.unmatchedSamples());
            const Sqnr cautious = agreement.cautiousSqnr();
            result.loss += cautious.status == Sqnr::Status::Unmatched
                ? 1
                : std::pow(10, -cautious.rank() / 10);
        }
        const std::optional<Sqnr> worst = result.worstSqnr();
        if (!worst)
            return;
        const double share = percentOf(unmatched, result.samples);
        result.task.quality = {
            gradeBy(worst->rank() >= goodSqnrDb && share <= 3, worst->rank() >= 20 && share <= 10),
            concat("The worst output's SQNR is ", toString(*worst),
                   unmatched > 0
                       ? concat(", and shapes differ in ", countOf(unmatched, "sample"), '.')
                       : ".")};
    }

    [[nodiscard]] std::string describeAnswer(const Feed& /*feed*/,
                                             const std::vector<Tensor>& outputs) const override
    {
        const Tensor& lead = outputs[m_task.lead];
        const std::string text = concat("Its output ", inQuotes(m_task.outputs[m_task.lead].name),
                                        " is ", toString(lead.shape()));
        if (lead.size() == 0 || lead.dtype() == DType::String)
            return text + '.';
        const auto [least, greatest] = std::ranges::minmax(toVector<double>(lead));
        return concat(text, ", with values from ", formatBrief(least), " to ",
                      formatBrief(greatest), '.');
    }

private:
    const TaskSpec& m_task;
    std::vector<Agreement> m_outputs; ///< One for each of the task's.
};

} // namespace

std::unique_ptr<Metric> makeSignalMetric(const TaskSpec& task)
{
    return std::make_unique<SignalMetric>(task);
}

} // namespace quantscope
