#include "engine/data/derived_source.h"

#include <algorithm>

namespace quantscope {
namespace {

class SelectedFeeds final : public DerivedSource {
public:
    SelectedFeeds(std::shared_ptr<const SampleSource> source, std::vector<std::size_t> places,
                  bool holds, const Job& job)
        : DerivedSource(std::move(source))
        , m_places(std::move(places))
    {
        const Reader next = readOrigin(job.stop);
        for (std::size_t i = 0; i < m_places.size(); ++i) {
            job.report("Reading the samples", i, m_places.size());
            Feed feed = next();
            m_samples += feed.samples;
            if (holds)
                m_held.push_back(std::move(feed));
        }
    }

    [[nodiscard]] std::size_t sampleCount() const override { return m_samples; }
    [[nodiscard]] std::size_t feedCount() const override { return m_places.size(); }

    [[nodiscard]] Reader read() const override
    {
        if (m_held.empty())
            return readOrigin({});
        return [this, index = std::size_t{0}]() mutable { return m_held.at(index++); };
    }

private:
    [[nodiscard]] Reader readOrigin(const std::stop_token& stop) const
    {
        return [job = Job{{}, stop}, next = origin().read(), wanted = m_places.begin(),
                place = std::size_t{0}]() mutable {
            for (; place < *wanted; ++place) {
                job.throwIfCancelled();
                next();
            }
            ++place;
            ++wanted;
            return next();
        };
    }

    std::vector<std::size_t> m_places;
    std::vector<Feed> m_held;
    std::size_t m_samples = 0;
};

} // namespace

std::shared_ptr<const SampleSource> selectFeeds(std::shared_ptr<const SampleSource> source,
                                                std::vector<std::size_t> places, const Job& job)
{
    return std::make_shared<SelectedFeeds>(std::move(source), std::move(places), false, job);
}

std::shared_ptr<const SampleSource> holdFeeds(std::shared_ptr<const SampleSource> source,
                                              std::size_t count, bool consecutive, const Job& job)
{
    std::vector<std::size_t> places(std::min(count, source->feedCount()));
    for (std::size_t i = 0; i < places.size(); ++i)
        places[i] = consecutive ? i : i * source->feedCount() / places.size();
    return std::make_shared<SelectedFeeds>(std::move(source), std::move(places), true, job);
}

} // namespace quantscope
