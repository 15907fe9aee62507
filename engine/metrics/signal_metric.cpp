#include "engine/metrics/metric.h"

#include <cmath>

namespace quantscope {
namespace {

class SignalMetric final : public Metric {
public:
    explicit SignalMetric(const std::vector<std::string>& outputs)
    {
        for (const std::string& name : outputs)
            m_outputs.push_back({name, {}});
    }

    void add(const Observation& observation, std::span<SampleResult> samples) override
    {
        const auto& [feed, expected, actual] = observation;
        for (std::size_t i = 0; i < m_outputs.size(); ++i) {
            const Agreement whole(expected[i], actual[i], feed);
            m_outputs[i].agreement.merge(whole);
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
            m_outputs[i].agreement.merge(other.m_outputs[i].agreement);
    }

    void score(Comparison& result) const override { result.outputs = m_outputs; }

    /// The noise as a share of the signal, with a margin for chance, summed over the outputs.
    [[nodiscard]] double loss() const override
    {
        double noise = 0;
        for (const NamedAgreement& output : m_outputs)
            noise += std::pow(10, -output.agreement.cautiousSqnr().rank() / 10);
        return noise;
    }

private:
    std::vector<NamedAgreement> m_outputs;
};

} // namespace

std::unique_ptr<Metric> makeSignalMetric(const std::vector<std::string>& outputs)
{
    return std::make_unique<SignalMetric>(outputs);
}

} // namespace quantscope
