#include "engine/measure/sample_choice.h"

#include "engine/data/derived_source.h"

#include <algorithm>

namespace quantscope {
namespace {

constexpr std::size_t fewestTrialFeeds = 4;
constexpr std::size_t mostTrialFeeds = 256;

/// The bits of `turn` in reverse. The turns whose results lie below any bound are spread evenly.
std::size_t spreadingRank(std::size_t turn)
{
    std::size_t rank = 0;
    for (std::size_t bit = 1; bit < mostTrialFeeds; bit *= 2)
        rank = (2 * rank) + (turn / bit % 2);
    return rank;
}

struct WeighedFeed {
    std::size_t rank; ///< Those of the highest rank are the first to go.
    std::size_t bytes;
    Feed feed;
};

} // namespace

std::vector<std::string> sourcesOf(const SampleSource& samples)
{
    std::vector<std::string> sources(samples.feedCount());
    for (std::size_t i = 0; i < sources.size(); ++i) {
        const std::string stem = Path(samples.fileOf(i)).stem().string();
        sources[i] = stem.substr(0, stem.find_last_not_of("0123456789") + 1);
    }
    return sources;
}

std::vector<bool> chooseHeldOut(const std::vector<std::string>& sources)
{
    const std::size_t feeds = sources.size();
    std::vector<bool> isHeld(feeds);
    std::map<std::string, std::size_t> numbers;
    for (std::size_t i = 0; i < feeds; ++i)
        isHeld[i] = numbers.emplace(sources[i], numbers.size()).first->second % 3 == 1;
    const auto held = static_cast<std::size_t>(std::ranges::count(isHeld, true));
    if (2 * numbers.size() <= feeds && 6 * held >= feeds && 3 * held <= 2 * feeds)
        return isHeld;
    const std::size_t run = feeds / 12;
    const std::size_t last = std::clamp<std::size_t>(feeds - 1, 1, 3);
    for (std::size_t i = 0; i < feeds; ++i)
        isHeld[i] = run > 0 ? i / run % 3 == 1 : i % 4 == last;
    return isHeld;
}

SampleSplit splitSamples(const std::shared_ptr<const SampleSource>& source, bool isStream)
{
    const std::size_t feeds = source->feedCount();
    if (feeds == 1)
        return {source, source};
    const std::vector<bool> isHeld = chooseHeldOut(sourcesOf(*source));
    std::vector<std::size_t> fitting;
    std::vector<std::size_t> heldOut;
    for (std::size_t i = 0; i < feeds; ++i) {
        const bool isOut = isStream ? i >= 2 * feeds / 3 : isHeld[i];
        (isOut ? heldOut : fitting).push_back(i);
    }
    return {selectFeeds(source, fitting), selectFeeds(source, heldOut)};
}

bool startAlike(const SampleSource& one, const SampleSource& other)
{
    const auto isSame = [](const Feed& a, const Feed& b) {
        return std::ranges::equal(a.inputs, b.inputs, [](const auto& x, const auto& y) {
            return std::ranges::equal(x.tensor.bytes(), y.tensor.bytes());
        });
    };
    // Any two recordings may start with silence, so only a start that varies counts.
    constexpr std::size_t mostCompared = 4;
    const SampleSource::Reader next = one.read();
    const SampleSource::Reader nextOfOther = other.read();
    Feed earlier;
    for (std::size_t i = 0; i < std::min({mostCompared, one.feedCount(), other.feedCount()}); ++i) {
        Feed feed = next();
        if (!isSame(feed, nextOfOther()))
            return false;
        if (i > 0 && !isSame(feed, earlier))
            return true;
        earlier = std::move(feed);
    }
    return false;
}

std::shared_ptr<const SampleSource> chooseTrialSamples(
    const std::shared_ptr<const SampleSource>& source, bool isStream,
    const std::function<std::size_t(const Feed&)>& bytesOf, const Job& job)
{
    const SampleSource::Reader next = source->read();
    Feed feed = next();
    std::size_t total = bytesOf(feed);
    // The first feed only suggests how many to try.
    const std::size_t count =
        std::min(std::clamp(trialBytes / (total + 1), fewestTrialFeeds, mostTrialFeeds),
                 source->feedCount());
    std::vector<WeighedFeed> held{{0, total, feed}};
    std::size_t droppedRank = SIZE_MAX;
    for (std::size_t turn = 1, place = 0; turn < count; ++turn) {
        const std::size_t rank = isStream ? turn : spreadingRank(turn);
        if (rank >= droppedRank)
            continue;
        for (; place < (isStream ? turn : turn * source->feedCount() / count); ++place) {
            job.report("Reading the samples", turn, count);
            feed = next();
        }
        total += held.emplace_back(WeighedFeed{rank, bytesOf(feed), feed}).bytes;
        while (total > trialBytes && held.size() > fewestTrialFeeds) {
            const auto last = std::ranges::max_element(held, {}, &WeighedFeed::rank);
            droppedRank = last->rank;
            total -= last->bytes;
            held.erase(last);
        }
    }
    std::vector<Feed> feeds(held.size());
    std::ranges::transform(held, feeds.begin(), &WeighedFeed::feed);
    return holdFeeds(source, std::move(feeds));
}

} // namespace quantscope
