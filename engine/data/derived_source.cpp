#include "engine/data/derived_source.h"

#include <algorithm>

namespace quantscope {
namespace {

class SelectedFeeds final : public DerivedSource {
public:
    SelectedFeeds(std::shared_ptr<const SampleSource> source, std::vector<std::size_t> places,
                  const Job& job)
        : DerivedSource(std::move(source))
        , m_places(std::move(places))
    {
        const Reader next = readOrigin(job.stop);
        for (std::size_t i = 0; i < m_places.size(); ++i) {
            job.report("Reading the samples", i, m_places.size());
            m_samples += next().samples;
        }
    }

    [[nodiscard]] std::size_t sampleCount() const override { return m_samples; }
    [[nodiscard]] std::size_t feedCount() const override { return m_places.size(); }

    [[nodiscard]] Reader read() const override { return readOrigin({}); }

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

    std::size_t m_samples = 0;
};

class HeldFeeds final : public DerivedSource {
public:
    HeldFeeds(std::shared_ptr<const SampleSource> source, std::vector<Feed> feeds)
        : DerivedSource(std::move(source))
        , m_feeds(std::move(feeds))
    {
        for (const Feed& feed : m_feeds)
            m_samples += feed.samples;
    }

    [[nodiscard]] std::size_t sampleCount() const override { return m_samples; }
    [[nodiscard]] std::size_t feedCount() const override { return m_feeds.size(); }

    [[nodiscard]] Reader read() const override
    {
        return [this, index = std::size_t{0}]() mutable { return m_feeds.at(index++); };
    }

private:
    std::vector<Feed> m_feeds;
    std::size_t m_samples = 0;
};

} // namespace

std::shared_ptr<const SampleSource> selectFeeds(std::shared_ptr<const SampleSource> source,
                                                std::vector<std::size_t> places, const Job& job)
{
    return std::make_shared<SelectedFeeds>(std::move(source), std::move(places), job);
}

std::shared_ptr<const SampleSource> holdFeeds(std::shared_ptr<const SampleSource> source,
                                              std::vector<Feed> feeds)
{
    return std::make_shared<HeldFeeds>(std::move(source), std::move(feeds));
}

} // namespace quantscope
