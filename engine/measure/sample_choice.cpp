#include "engine/measure/sample_choice.h"

#include "engine/data/derived_source.h"
#include "engine/data/sample_draw.h"
#include "engine/model/checksum.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <cmath>
#include <set>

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

/// Returns the feed whose float inputs reach furthest from zero, unless all reach equally far.
std::optional<std::size_t> loudestFeedOf(const SampleSource& source)
{
    std::vector<float> peaks(source.feedCount());
    const SampleSource::Reader next = source.read();
    for (float& peak : peaks) {
        for (const NamedTensor& input : next().inputs) {
            for (const float value : isFloating(input.tensor.dtype())
                     ? toVector<float>(input.tensor)
                     : std::vector<float>())
                peak = std::max(peak, std::abs(value));
        }
    }
    const auto [least, greatest] = std::ranges::minmax_element(peaks);
    return *least < *greatest ? std::optional<std::size_t>(greatest - peaks.begin()) : std::nullopt;
}

SampleSplit splitAs(const std::shared_ptr<const SampleSource>& source,
                    const std::vector<bool>& isHeld)
{
    std::vector<std::size_t> fitting;
    std::vector<std::size_t> heldOut;
    for (std::size_t i = 0; i < isHeld.size(); ++i)
        (isHeld[i] ? heldOut : fitting).push_back(i);
    return {selectFeeds(source, fitting), selectFeeds(source, heldOut)};
}

std::uint32_t checksumOfFeed(const Feed& feed)
{
    std::uint32_t sum = 0;
    for (const auto& [name, tensor] : feed.inputs) {
        if (tensor.dtype() != DType::String) {
            sum = checksumOf(tensor.bytes(), sum);
            continue;
        }
        for (const std::string& text : tensor.texts())
            sum = checksumOf(std::as_bytes(std::span(text)), sum);
    }
    return sum;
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
    std::vector<bool> isHeld = chooseHeldOut(sourcesOf(*source));
    for (std::size_t i = 0; i < feeds && isStream; ++i)
        isHeld[i] = i >= 2 * feeds / 3;
    return splitAs(source, isHeld);
}

SampleSplit splitForVerdict(const std::shared_ptr<const SampleSource>& source, bool isStream)
{
    // From here on eight are held out, and new samples seldom lie beyond all the others.
    constexpr std::size_t enoughSamples = 24;
    const std::optional<std::size_t> loudest =
        isStream || source->sampleCount() >= enoughSamples ? std::nullopt : loudestFeedOf(*source);
    if (!loudest)
        return splitSamples(source, isStream);
    std::vector<bool> isHeld = chooseHeldOut(sourcesOf(*source));
    if (!isHeld[*loudest]) {
        *std::ranges::find(isHeld, true) = false;
        isHeld[*loudest] = true;
    }
    return splitAs(source, isHeld);
}

bool isMostlyAmong(const SampleSource& some, const SampleSource& others, const Job& job)
{
    constexpr std::size_t feedsLookedFor = 16;
    const std::vector<std::size_t> places = drawnPlaces(feedsLookedFor, some.feedCount());
    // A set, since any two recordings share their frames of silence, however many those are.
    std::set<std::uint32_t> missing;
    const SampleSource::Reader nextOfSome = some.readAt(places);
    for (std::size_t i = 0; i < places.size(); ++i)
        missing.insert(checksumOfFeed(nextOfSome()));
    const std::size_t sought = missing.size();
    const SampleSource::Reader next = others.read();
    for (std::size_t i = 0; i < others.feedCount() && !missing.empty(); ++i) {
        job.report("Reading the samples", i, others.feedCount());
        missing.erase(checksumOfFeed(next()));
    }
    return 2 * missing.size() < sought;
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
