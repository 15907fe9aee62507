#include "engine/metrics/scorecard.h"

#include <algorithm>

namespace quantscope {
namespace {

constexpr std::size_t worstSamplesKept = 8;

} // namespace

Scorecard::Scorecard(const std::vector<std::string>& outputs)
{
    for (const auto make : {makeSignalMetric, makeClassificationMetric})
        m_metrics.push_back(make(outputs));
}

Scorecard::Scorecard(const std::vector<std::string>& outputs, const Observation& observation)
    : Scorecard(outputs)
{
    const Feed& feed = observation.feed;
    m_samples = feed.samples;
    for (std::size_t sample = 0; sample < feed.samples; ++sample) {
        SampleResult result{.index = sample,
                            .name = sample < feed.names.size() ? feed.names[sample] : ""};
        for (const NamedTensor& input : feed.inputs)
            result.inputs.push_back(samplePart(input.tensor, feed, sample));
        m_worst.push_back(std::move(result));
    }
    for (const std::unique_ptr<Metric>& metric : m_metrics)
        metric->add(observation, m_worst);
    keepTheWorst();
}

void Scorecard::keepTheWorst()
{
    std::erase_if(m_worst, [](const SampleResult& sample) {
        return sample.sqnr.status == Sqnr::Status::Exact;
    });
    std::ranges::stable_sort(m_worst, {},
                             [](const SampleResult& each) { return each.sqnr.rank(); });
    m_worst.resize(std::min(m_worst.size(), worstSamplesKept));
}

void Scorecard::merge(const Scorecard& later)
{
    for (std::size_t i = 0; i < m_metrics.size(); ++i)
        m_metrics[i]->merge(*later.m_metrics[i]);
    for (const SampleResult& sample : later.m_worst)
        m_worst.emplace_back(sample).index += m_samples;
    keepTheWorst();
    m_samples += later.m_samples;
}

Comparison Scorecard::result(const SampleSource& source) const
{
    Comparison result{.samples = source.sampleCount(),
                      .hasLabels = source.hasLabels(),
                      .worstSamples = m_worst,
                      .loss = m_metrics.front()->loss()};
    for (const std::unique_ptr<Metric>& metric : m_metrics)
        metric->score(result);
    return result;
}

} // namespace quantscope
