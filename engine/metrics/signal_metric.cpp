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
            const auto [wanted, got] = judgedParts(observation, m_task, i);
            const Agreement whole(wanted, got, {.samples = feed.samples});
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
        for (std::size_t i = 0; i < m_outputs.size(); ++i) {
            const ScoredOutput& output = m_task.outputs[i];
            if (!output.isFloat)
                continue;
            Agreement& agreement =
                result.outputs.emplace_back(NamedAgreement{output.name, m_outputs[i]}).agreement;
            if (output.isConstant)
                agreement.markConstant();
            else
                addCheck(output, agreement, result);
            const Sqnr cautious = agreement.cautiousSqnr();
            result.loss += cautious.status == Sqnr::Status::Unmatched
                ? 1
                : std::pow(10, -cautious.rank() / 10);
        }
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
    void addCheck(const ScoredOutput& output, const Agreement& agreement, Comparison& result) const
    {
        const Sqnr sqnr = agreement.sqnr();
        const std::string subject = "The output " + inQuotes(output.name);
        if (sqnr.status == Sqnr::Status::NonFinite) {
            result.task.checks.push_back(
                {.grade = Grade::Poor, .sentence = subject + " holds NaN or infinity."});
            return;
        }
        // The number of a detector's boxes may change, and they are matched one by one.
        const std::size_t unmatched =
            output.isSelected && m_task.boxes ? 0 : agreement.unmatchedSamples();
        constexpr Limits limitsOfShapes{.good = 3, .fair = 10};
        if (unmatched > 0)
            result.task.checks.push_back(
                {.grade = limitsOfShapes.gradeOf(percentOf(unmatched, result.samples)),
                 .sentence =
                     concat(subject, " has another shape in ", countOf(unmatched, "sample"), '.'),
                 .isLeading = true});
        if (output.coverage == Coverage::None && !output.isRanking)
            result.task.checks.push_back(
                {.grade = infoOf(Figure::Sqnr).limits.gradeOf(sqnr.rank()),
                 .sentence = concat(subject, " has an SQNR of ", toString(sqnr), '.'),
                 .isLeading = &output == &m_task.outputs[m_task.lead]});
    }

    const TaskSpec& m_task;
    std::vector<Agreement> m_outputs; ///< One for each of the task's.
};

} // namespace

std::unique_ptr<Metric> makeSignalMetric(const TaskSpec& task)
{
    return std::make_unique<SignalMetric>(task);
}

} // namespace quantscope
