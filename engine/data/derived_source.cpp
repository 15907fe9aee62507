#include "engine/data/derived_source.h"

#include <algorithm>

namespace quantscope {
namespace {

class SelectedFeeds final : public DerivedSource {
public:
    SelectedFeeds(std::shared_ptr<const SampleSource> source, std::vector<std::size_t> places)
        : DerivedSource(std::move(source))
        , m_places(std::move(places))
        , m_batch(origin().read()().samples)
    {
    }

    /// Only a source's last feed can have fewer samples than its first.
    [[nodiscard]] std::size_t sampleCount() const override
    {
        return ((m_places.size() - 1) * m_batch)
            + std::min(m_batch, origin().sampleCount() - (m_places.back() * m_batch));
    }
    [[nodiscard]] std::size_t feedCount() const override { return m_places.size(); }

    [[nodiscard]] std::size_t placeInData(std::size_t sample) const override
    {
        return origin().placeInData((m_places.at(sample / m_batch) * m_batch) + (sample % m_batch));
    }
    [[nodiscard]] std::string fileOf(std::size_t feed) const override
    {
        return origin().fileOf(m_places.at(feed));
    }

    [[nodiscard]] Reader read() const override { return origin().readAt(m_places); }

    [[nodiscard]] Reader readAt(std::vector<std::size_t> places) const override
    {
        for (std::size_t& place : places)
            place = m_places.at(place);
        return origin().readAt(std::move(places));
    }

private:
    std::vector<std::size_t> m_places;
    std::size_t m_batch;
};

class NoFiles final : public SampleSource {
public:
    [[nodiscard]] std::size_t sampleCount() const override { return 0; }
    [[nodiscard]] std::size_t feedCount() const override { return 0; }
    [[nodiscard]] bool hasLabels() const override { return false; }
    [[nodiscard]] std::vector<Path> paths() const override { return {}; }
    [[nodiscard]] Reader read() const override { return {}; }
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

    /// Where the feeds came from is not kept.
    [[nodiscard]] std::size_t placeInData(std::size_t sample) const override { return sample; }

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
                                                std::vector<std::size_t> places)
{
    return std::make_shared<SelectedFeeds>(std::move(source), std::move(places));
}

std::shared_ptr<const SampleSource> holdFeeds(std::shared_ptr<const SampleSource> source,
                                              std::vector<Feed> feeds)
{
    return std::make_shared<HeldFeeds>(std::move(source), std::move(feeds));
}

std::shared_ptr<const SampleSource> holdFeeds(std::vector<Feed> feeds)
{
    return holdFeeds(std::make_shared<NoFiles>(), std::move(feeds));
}

std::optional<std::string> whyTooIncomplete(const SampleSource& source)
{
    if (const auto* derived = dynamic_cast<const DerivedSource*>(&source))
        return whyTooIncomplete(derived->origin());
    // Files seldom fail at random: a whole class or a whole download is missing. One stray file,
    // or one in twenty, is what real sets have.
    const std::size_t unread = source.unreadable().size();
    const std::size_t all = unread + source.sampleCount();
    if (unread <= std::max<std::size_t>(1, all / 20))
        return std::nullopt;
    return concat(unread, " of ", all, " samples could not be read, such as ",
                  source.unreadable().front());
}

} // namespace quantscope
