#pragma once

#include "engine/data/sample_source.h"

namespace quantscope {

/// Samples that are made from another source's, and are like those in whatever is not overridden.
class DerivedSource : public SampleSource {
public:
    explicit DerivedSource(std::shared_ptr<const SampleSource> origin)
        : m_origin(std::move(origin))
    {
    }

    [[nodiscard]] std::size_t sampleCount() const override { return m_origin->sampleCount(); }
    [[nodiscard]] std::size_t feedCount() const override { return m_origin->feedCount(); }
    [[nodiscard]] bool hasLabels() const override { return m_origin->hasLabels(); }
    [[nodiscard]] bool isRandom() const override { return m_origin->isRandom(); }
    [[nodiscard]] std::vector<std::string> unreadable() const override
    {
        return m_origin->unreadable();
    }
    [[nodiscard]] std::vector<std::string> remarks() const override { return m_origin->remarks(); }
    [[nodiscard]] std::vector<Path> paths() const override { return m_origin->paths(); }
    [[nodiscard]] LabelFacts labelFacts() const override { return m_origin->labelFacts(); }
    [[nodiscard]] bool holdsPictures() const override { return m_origin->holdsPictures(); }
    [[nodiscard]] std::size_t placeInData(std::size_t sample) const override
    {
        return m_origin->placeInData(sample);
    }

    [[nodiscard]] const SampleSource& origin() const { return *m_origin; }

private:
    std::shared_ptr<const SampleSource> m_origin;
};

/// The feeds at `places`, which rise.
[[nodiscard]] std::shared_ptr<const SampleSource> selectFeeds(
    std::shared_ptr<const SampleSource> source, std::vector<std::size_t> places);

/// Feeds of `source` that have been read already, and are kept in memory.
[[nodiscard]] std::shared_ptr<const SampleSource> holdFeeds(
    std::shared_ptr<const SampleSource> source, std::vector<Feed> feeds);

/// Feeds that come from no file.
[[nodiscard]] std::shared_ptr<const SampleSource> holdFeeds(std::vector<Feed> feeds);

/// Returns a clause if so much of the data could not be read that the rest may not stand for it.
[[nodiscard]] std::optional<std::string> whyTooIncomplete(const SampleSource& source);

} // namespace quantscope
