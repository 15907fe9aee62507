#include "engine/data/recording_source.h"

#include "engine/base/parallel.h"
#include "engine/base/while_unchanged.h"
#include "engine/data/audio/resampled_sound.h"
#include "engine/data/class_folders.h"
#include "engine/data/folder_listing.h"
#include "engine/data/labels.h"
#include "engine/data/recording_draw.h"
#include "engine/data/sample_draw.h"
#include "engine/data/sound_input.h"
#include "engine/data/text_config.h"
#include "engine/data/transcripts.h"

#include <algorithm>
#include <numeric>

namespace quantscope {
namespace {

struct Recording {
    std::size_t place = 0; ///< Among all the files.
    DataFileStamp file;
    std::size_t length = 0; ///< In samples at the model's rate.
    std::size_t window = 1;
    std::string fault; ///< It is empty if the file can be read.

    [[nodiscard]] std::size_t windows() const { return divideRoundingUp(length, window); }
};

/// Holds the recording that a reader has got to. Seeking is not exact in every format, so it only
/// ever decodes onwards.
struct SoundCursor {
    const Recording* recording = nullptr;
    std::optional<ResampledSound> sound;
    std::size_t nextWindow = 0;

    [[nodiscard]] std::vector<float> read(const Recording& wanted, std::size_t window,
                                          std::size_t rate)
    {
        if (recording != &wanted || window < nextWindow) {
            sound.reset();
            nextWindow = 0;
            recording = &wanted;
        }
        if (!sound)
            sound.emplace(wanted.file.stamp.path, rate);
        std::vector<float> samples;
        for (; nextWindow <= window; ++nextWindow)
            samples =
                sound->read(std::min(wanted.window, wanted.length - (nextWindow * wanted.window)));
        return samples;
    }
};

std::vector<Path> transcriptTablesOf(const Path& data, const Job& job)
{
    if (isFolder(data))
        return filesUnder(data, isTranscriptTable, SIZE_MAX, job);
    std::vector<Path> beside = entriesOf(data.has_parent_path() ? data.parent_path() : ".");
    std::erase_if(beside, std::not_fn(isTranscriptTable));
    return beside;
}

Labels labelsOfRecordings(const DataSpec& spec, const std::vector<Path>& files)
{
    // Subfolders are more often speakers than classes, unless the model names its classes.
    if (spec.labels.empty())
        return spec.classNames.empty() || !isFolder(spec.path)
            ? Labels()
            : labelsBySubfolder(spec.path, files, spec.classNames);
    const Labels labels = readLabelsFor(spec, files);
    if (labels.numbers.size() > files.size())
        throw badInput(shown(spec.labels), " has more than one label for each recording.");
    return labels;
}

/// Returns a time such as "1:05".
std::string clockTimeOf(std::size_t seconds)
{
    return concat(seconds / 60, seconds % 60 < 10 ? ":0" : ":", seconds % 60);
}

class RecordingSource final : public SampleSource {
public:
    RecordingSource(const DataSpec& spec, const std::vector<Path>& files,
                    const std::vector<ValueInfo>& inputs, const Job& job)
        : m_input(inputs, soundSettingsOf(spec.model ? modelPathOf(*spec.model) : Path()))
        , m_otherPaths(transcriptTablesOf(spec.path, job))
        , m_transcripts(readTranscripts(m_otherPaths, files, isFolder(spec.path)))
        , m_labels(labelsOfRecordings(spec, files))
    {
        m_otherPaths.insert(m_otherPaths.end(), {m_input.settings().path, spec.labels});
        const std::size_t wanted = spec.samples.value_or(SIZE_MAX);
        checkInTurn(files, drawOverClasses(files, m_labels.numbers), wanted, job);
        if (m_recordings.empty() && !isFolder(spec.path))
            throw badInput("Cannot read the recording ", m_unreadable.front(), '.');
        if (m_recordings.empty())
            throw badInput("No recording in ", shown(spec.path),
                           " can be read: ", listOf(m_unreadable, 3), '.');
        drawWindows(wanted);
    }

    [[nodiscard]] std::size_t sampleCount() const override { return m_windows.size(); }
    [[nodiscard]] std::size_t feedCount() const override { return m_windows.size(); }
    [[nodiscard]] bool hasLabels() const override { return !m_labels.numbers.empty(); }
    [[nodiscard]] LabelFacts labelFacts() const override { return m_labels.facts(); }
    [[nodiscard]] std::vector<std::string> unreadable() const override { return m_unreadable; }

    [[nodiscard]] std::vector<std::string> remarks() const override
    {
        std::vector<std::string> all = m_transcripts.remarks;
        std::ranges::copy(m_labels.remarks, std::back_inserter(all));
        return all;
    }

    [[nodiscard]] std::vector<Path> paths() const override
    {
        std::vector<Path> all = m_otherPaths;
        for (const Recording& recording : m_recordings)
            all.push_back(recording.file.stamp.path);
        return all;
    }

    [[nodiscard]] Reader read() const override
    {
        std::vector<std::size_t> all(m_windows.size());
        std::iota(all.begin(), all.end(), 0);
        return readAt(std::move(all));
    }

    [[nodiscard]] Reader readAt(std::vector<std::size_t> places) const override
    {
        return inTurn(std::move(places),
                      [this, cursor = std::make_shared<SoundCursor>()](std::size_t place) {
                          return feedOf(m_windows.at(place), *cursor);
                      });
    }

    [[nodiscard]] std::string fileOf(std::size_t feed) const override
    {
        return m_windows.at(feed).recording->file.stamp.path.filename().string();
    }

private:
    struct Window {
        const Recording* recording;
        std::size_t number; ///< Within the recording.
    };

    [[nodiscard]] Recording check(const Path& path, std::size_t place, const Job& job) const
    try {
        Recording recording{.place = place, .file = {FileStamp::of(path)}};
        SoundFile file(path);
        const std::size_t rate = file.rate();
        recording.length =
            resampledLength(std::move(file).check(job), rate, m_input.settings().rate);
        recording.window = m_input.windowFor(recording.length);
        return recording;
    } catch (const Error& error) {
        job.throwIfCancelled();
        return {.place = place, .fault = concat(shown(path), " (", error.what(), ')')};
    }

    /// Keeps readable recordings in the given order until they suffice for `wanted` windows.
    void checkInTurn(const std::vector<Path>& files, std::span<const std::size_t> order,
                     std::size_t wanted, const Job& job)
    {
        std::map<std::size_t, std::string> faults;
        for (std::size_t found = 0; !order.empty() && found < wanted;) {
            job.report("Checking the recordings", m_recordings.size(),
                       std::min(wanted, files.size()));
            std::vector<Recording> wave(std::min({order.size(), wanted - found, std::size_t{16}}));
            parallelFor(wave.size(),
                        [&](std::size_t i) { wave[i] = check(files[order[i]], order[i], job); });
            order = order.subspan(wave.size());
            for (const Recording& recording : wave) {
                found += std::min(recording.windows(), mostWindowsDrawn(wanted));
                if (recording.fault.empty())
                    m_recordings.push_back(recording);
                else
                    faults[recording.place] = recording.fault;
            }
        }
        for (const auto& [place, fault] : faults)
            m_unreadable.push_back(fault);
    }

    void drawWindows(std::size_t wanted)
    {
        std::vector<std::size_t> counts(m_recordings.size());
        std::ranges::transform(m_recordings, counts.begin(), &Recording::windows);
        const std::vector<std::size_t> shares = shareWindows(counts, wanted);
        for (std::size_t i = 0; i < shares.size(); ++i) {
            for (const std::size_t number : drawnPlaces(shares[i], counts[i]))
                m_windows.push_back({&m_recordings[i], number});
        }
        std::ranges::stable_sort(m_windows, {},
                                 [](const Window& window) { return window.recording->place; });
    }

    [[nodiscard]] Feed feedOf(const Window& window, SoundCursor& cursor) const
    {
        const Recording& recording = *window.recording;
        const Path& path = recording.file.stamp.path;
        const std::size_t rate = m_input.settings().rate;
        std::vector<float> sound = whileUnchanged(recording.file, [&] {
            return about(shown(path), [&] { return cursor.read(recording, window.number, rate); });
        });
        Feed feed{.inputs = m_input.inputsOf(std::move(sound)),
                  .padding = m_input.batch() - 1,
                  .names = {path.filename().string()},
                  .continuesRecording = window.number > 0,
                  .windowsToFollow = recording.windows() - 1 - window.number,
                  .recording = recording.place};
        if (feed.continuesRecording)
            feed.names.front() += " from " + clockTimeOf(window.number * recording.window / rate);
        if (const std::string& text = m_transcripts.texts[recording.place]; !text.empty())
            feed.transcripts = {feed.continuesRecording ? "" : text};
        if (hasLabels())
            feed.labels = {m_labels.numbers[recording.place]};
        return feed;
    }

    SoundInput m_input;
    std::vector<Path> m_otherPaths; ///< The tables, the settings and the labels.
    Transcripts m_transcripts;
    Labels m_labels;
    std::vector<Recording> m_recordings; ///< In the order of the draw.
    std::vector<Window> m_windows;       ///< In the order of the files.
    std::vector<std::string> m_unreadable;
};

} // namespace

std::shared_ptr<const SampleSource> openRecordings(const DataSpec& spec,
                                                   const std::vector<Path>& files,
                                                   const std::vector<ValueInfo>& inputs,
                                                   const Job& job)
{
    return std::make_shared<RecordingSource>(spec, files, inputs, job);
}

} // namespace quantscope
