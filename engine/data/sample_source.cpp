#include "engine/data/sample_source.h"

#include "engine/base/parallel.h"
#include "engine/data/array_sources.h"
#include "engine/data/cache_sizes.h"
#include "engine/data/derived_source.h"
#include "engine/data/folder_listing.h"
#include "engine/data/image_folder.h"
#include "engine/data/recording_source.h"
#include "engine/data/sound_settings.h"
#include "engine/data/text/text_records.h"
#include "engine/data/text_config.h"

#include <mutex>
#include <numeric>
#include <utility>

namespace quantscope {
namespace {

/// Feeds are read ahead in waves, so that threads seldom wait for each other.
constexpr std::size_t maxWaveFeeds = 128;
constexpr std::size_t maxWaveBytes = std::size_t{16} << 20U;

/// Text, pictures and recordings are always drawn, so for their first samples all are opened.
std::shared_ptr<const SampleSource> openInOrderIfAsked(
    DataSpec spec, const std::function<std::shared_ptr<const SampleSource>(const DataSpec&)>& open)
{
    if (!spec.takesFirst || !spec.samples)
        return open(spec);
    const std::size_t wanted = *spec.samples;
    spec.samples.reset();
    const std::shared_ptr<const SampleSource> all = open(spec);
    std::vector<std::size_t> places(
        std::min(divideRoundingUp(wanted, all->read()().samples), all->feedCount()));
    std::iota(places.begin(), places.end(), 0);
    return selectFeeds(all, std::move(places));
}

/// Returns the folder's pictures or its recordings. If it has both, the model's settings decide.
std::vector<Path> picturesOrRecordingsIn(const DataSpec& spec, std::size_t limit, const Job& job)
{
    const bool takesSound = spec.model && hasSoundSettings(modelPathOf(*spec.model));
    for (const bool isSound : {takesSound, !takesSound}) {
        if (std::vector<Path> files = isSound
                ? filesUnder(spec.path, isNamedAsRecording, limit, job)
                : picturesIn(spec.path, limit, job);
            !files.empty())
            return files;
    }
    return {};
}

std::shared_ptr<const SampleSource> openPicturesOrRecordings(const DataSpec& spec,
                                                             const std::vector<Path>& files,
                                                             const std::vector<ValueInfo>& inputs,
                                                             const Job& job)
{
    const auto open = isNamedAsRecording(files.front()) ? openRecordings : openPictures;
    return openInOrderIfAsked(spec,
                              [&](const DataSpec& each) { return open(each, files, inputs, job); });
}

std::shared_ptr<const SampleSource> openFolder(const DataSpec& spec,
                                               const std::vector<ValueInfo>& inputs, const Job& job)
{
    std::vector<Path> feeds = entriesOf(spec.path);
    std::erase_if(feeds, [&](const Path& entry) {
        std::error_code ignored;
        if (isFolder(entry))
            return !entry.filename().string().starts_with("test_data_set_");
        return !hasExtension(entry, {".npy", ".npz"})
            || std::filesystem::equivalent(entry, spec.labels, ignored);
    });
    // A few arrays among the pictures, such as their labels, are not the samples.
    if (!feeds.empty()
        && (isFolder(feeds.front())
            || picturesOrRecordingsIn(spec, feeds.size() + 1, job).size() <= feeds.size()))
        return openFeedFolder(spec, feeds, inputs);
    if (const std::vector<Path> files = picturesOrRecordingsIn(spec, SIZE_MAX, job); !files.empty())
        return openPicturesOrRecordings(spec, files, inputs, job);
    throw badInput("The folder ", shown(spec.path),
                   " holds no .npy or .npz files, no test_data_set folders, no pictures, such as "
                   "JPEG, PNG or TIFF, and no recordings, such as WAV, FLAC or MP3.");
}

/// Returns the inputs for a source that has to fill in the caches itself.
std::vector<ValueInfo> inputsToFill(const DataSpec& spec, const std::vector<ValueInfo>& inputs)
{
    const std::vector<ValueInfo> sized = spec.model ? withCacheSizes(inputs, *spec.model) : inputs;
    requireCacheSizes(sized);
    return sized;
}

} // namespace

SampleSource::Reader SampleSource::readAt(std::vector<std::size_t> places) const
{
    return inTurn(std::move(places),
                  [next = read(), done = std::size_t{0}](std::size_t place) mutable {
                      for (; done < place; ++done)
                          next();
                      ++done;
                      return next();
                  });
}

SampleSource::Reader SampleSource::inTurn(std::vector<std::size_t> places,
                                          std::function<Feed(std::size_t)> feedAt)
{
    return [all = std::move(places), read = std::move(feedAt), turn = std::size_t{0}]() mutable {
        return read(all.at(turn++));
    };
}

std::shared_ptr<const SampleSource> openSamples(const DataSpec& spec,
                                                const std::vector<ValueInfo>& inputs,
                                                const Job& job)
{
    if (inputs.empty())
        throw badInput("The model has no inputs, so it takes no data.");
    if (spec.samples == 0)
        throw badInput("The number of samples must be 1 or more.");
    if (spec.path == "random")
        return openRandom(spec, inputsToFill(spec, inputs));
    if (isTextFile(spec.path) && !isFolder(spec.path))
        return openInOrderIfAsked(spec, [&](const DataSpec& each) {
            return openText(each, inputsToFill(each, inputs), job);
        });
    if (isNamedAsRecording(spec.path) && !isFolder(spec.path))
        return openPicturesOrRecordings(spec, {FileStamp::of(spec.path).path}, inputs, job);
    return isFolder(spec.path) ? openFolder(spec, inputs, job) : openArrayFile(spec, inputs);
}

void forEachFeed(const SampleSource& source, const std::string& stage, const Job& job,
                 const std::function<std::function<void()>(std::size_t, const Feed&)>& work)
{
    const SampleSource::Reader next = source.read();
    std::mutex mutex;
    std::size_t samplesDone = 0;
    job.report(stage, 0, source.sampleCount());
    for (std::size_t first = 0; first < source.feedCount();) {
        std::vector<Feed> wave;
        std::size_t bytes = 0;
        while (first + wave.size() < source.feedCount() && wave.size() < maxWaveFeeds
               && (bytes < maxWaveBytes
                   || wave.size() % std::min(threadCount(), maxFeedsInFlight) != 0)) {
            wave.push_back(next());
            for (const NamedTensor& input : wave.back().inputs)
                bytes += input.tensor.byteSize();
        }

        std::vector<std::function<void()>> steps(wave.size());
        const auto run = [&](std::size_t i) {
            job.throwIfCancelled();
            steps[i] = work(first + i, wave[i]);
            const std::scoped_lock lock(mutex);
            samplesDone += wave[i].samples;
            job.report(stage, samplesDone, source.sampleCount());
        };
        parallelFor(wave.size(), run, maxFeedsInFlight);
        for (const std::function<void()>& step : steps) {
            if (step)
                step();
        }
        first += wave.size();
    }
}

} // namespace quantscope
