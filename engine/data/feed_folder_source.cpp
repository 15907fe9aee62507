#include "engine/base/while_unchanged.h"
#include "engine/data/array_sources.h"
#include "engine/data/folder_listing.h"
#include "engine/data/input_matching.h"
#include "engine/data/labels.h"
#include "engine/data/sample_draw.h"
#include "engine/model/onnx_reader.h"

#include <algorithm>

namespace quantscope {
namespace {

/// A feed in the layout of the ONNX model zoo. A tensor feeds the input that it is named after, and
/// otherwise the one of its file's number.
std::vector<NamedTensor> readZooFeed(const Path& folder, const std::vector<ValueInfo>& inputs)
{
    std::vector<NamedTensor> feed;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        const Path path = folder / concat("input_", i, ".pb");
        const auto [name, tensor] = readTensorFile(path);
        const auto named = std::ranges::find(inputs, name, &ValueInfo::name);
        const ValueInfo& input = named != inputs.end() ? *named : inputs[i];
        if (tensor.dtype() != input.dtype || !fitsInput(tensor.shape(), input))
            throw badInput(shown(path), " holds ", nameOf(tensor.dtype()), ' ',
                           toString(tensor.shape()), ", but the model's input ",
                           inQuotes(input.name), " takes ", describeType(input), '.');
        feed.push_back({input.name, tensor});
    }
    return feed;
}

class FeedFolderSource final : public SampleSource {
public:
    FeedFolderSource(const DataSpec& spec, std::vector<Path> files, std::vector<ValueInfo> inputs)
        : m_inputs(std::move(inputs))
        , m_files(std::move(files))
        , m_labelPath(spec.labels)
        , m_classNames(spec.classNames)
    {
        if (!m_labelPath.empty())
            m_labels = readLabelsFor(spec, m_files);
        const bool draws = spec.samples && spec.samples < m_files.size() && !spec.takesFirst;
        for (std::size_t turn = 0; turn < m_files.size() && m_used.size() != spec.samples; ++turn) {
            if (const std::size_t place = draws ? drawnPlace(turn, m_files.size()) : turn;
                opens(m_files[place]))
                m_used.push_back(place);
        }
        std::ranges::sort(m_used);
        for (const std::size_t place : m_used) {
            const Path& file = m_files[place];
            m_stamps.push_back({FileStamp::of(isFolder(file) ? file / "input_0.pb" : file)});
        }
        if (m_used.empty())
            throw badInput(m_unreadable.front(), '.');
        if (const Path& first = m_files[m_used.front()]; m_labelPath.empty() && !isFolder(first))
            learnOfOwnLabels(first);
        // A fault common to all files shows now, before any long job.
        std::ignore = feedAt(m_used.front());
    }

    [[nodiscard]] std::size_t sampleCount() const override { return m_used.size(); }
    [[nodiscard]] std::size_t feedCount() const override { return m_used.size(); }
    [[nodiscard]] std::vector<std::string> unreadable() const override { return m_unreadable; }
    [[nodiscard]] bool hasLabels() const override
    {
        return m_filesHaveLabels || !m_labels.numbers.empty();
    }
    [[nodiscard]] LabelFacts labelFacts() const override { return m_labels.facts(); }
    [[nodiscard]] std::vector<std::string> remarks() const override { return m_labels.remarks; }

    [[nodiscard]] std::vector<Path> paths() const override
    {
        std::vector<Path> all = m_files;
        all.push_back(m_labelPath);
        for (const Path& folder : m_files) {
            if (isFolder(folder))
                std::ranges::copy(entriesOf(folder), std::back_inserter(all));
        }
        return all;
    }

    [[nodiscard]] std::size_t placeInData(std::size_t sample) const override
    {
        return m_used.at(sample);
    }
    [[nodiscard]] std::string fileOf(std::size_t feed) const override
    {
        return m_files[m_used.at(feed)].filename().string();
    }

    [[nodiscard]] Reader read() const override
    {
        return [this, index = std::size_t{0}]() mutable { return readFeed(index++); };
    }

    [[nodiscard]] Reader readAt(std::vector<std::size_t> places) const override
    {
        return inTurn(std::move(places), std::bind_front(&FeedFolderSource::readFeed, this));
    }

private:
    [[nodiscard]] Feed readFeed(std::size_t place) const
    {
        return whileUnchanged(m_stamps[place], [&] { return feedAt(m_used[place]); });
    }

    /// One file alone does not show the order of all the classes' names.
    void learnOfOwnLabels(const Path& first)
    {
        m_labels = labelsBesideInputs(ArrayFile(first), m_inputs, 1, m_classNames);
        if (namesUnknownClasses(m_labels))
            m_labels = Labels::unusable(
                "the files give their classes by name, and the model has no list of those names");
        m_filesHaveLabels = !m_labels.numbers.empty();
        m_labels.numbers.clear();
    }

    /// The columns of one-hot rows are named by their numbers.
    [[nodiscard]] static bool namesUnknownClasses(const Labels& labels)
    {
        return !labels.namesInOrder.empty() && !classNumberIn(labels.namesInOrder.back());
    }

    [[nodiscard]] std::vector<std::int64_t> ownLabelsOf(const Path& path) const
    {
        Labels labels = labelsBesideInputs(ArrayFile(path), m_inputs, 1, m_classNames);
        if (labels.numbers.empty() || namesUnknownClasses(labels))
            throw badInput(shown(path),
                           " has no labels of the model's classes, though the first "
                           "file of its folder has.");
        return std::move(labels.numbers);
    }

    /// Notes a file that is empty, cut short or no array at all.
    bool opens(const Path& path)
    {
        try {
            // An archive that is cut short has lost its directory, and does not open.
            if (!isFolder(path) && !ArrayFile(path).isArchive())
                std::ignore = ArrayFile(path).open({});
            return true;
        } catch (const Error& error) {
            const std::string message = error.what();
            m_unreadable.push_back(message.substr(0, message.size() - 1));
            return false;
        }
    }

    [[nodiscard]] Feed feedAt(std::size_t index) const
    {
        const Path& path = m_files[index];
        Feed feed{.names = {path.filename().string()}};
        std::vector<ArrayReader> arrays;
        if (isFolder(path))
            feed.inputs = readZooFeed(path, m_inputs);
        else
            arrays = openInputArrays(ArrayFile(path), path, m_inputs);
        for (std::size_t i = 0; i < arrays.size(); ++i) {
            if (!fitsInput(arrays[i].shape(), m_inputs[i]))
                refuseShape(arrays[i], m_inputs[i], "In a folder, each file is one whole feed.");
            feed.inputs.push_back(asInput(arrays[i].readAll(), arrays[i], m_inputs[i]));
        }
        const std::size_t perFile = m_labels.numbers.size() / m_files.size();
        const auto labels = std::span(m_labels.numbers).subspan(index * perFile, perFile);
        feed.labels =
            m_filesHaveLabels ? ownLabelsOf(path) : std::vector(labels.begin(), labels.end());
        return feed;
    }

    std::vector<ValueInfo> m_inputs;
    std::vector<Path> m_files;
    Path m_labelPath;
    std::vector<std::string> m_classNames;
    std::vector<std::size_t> m_used;     ///< Places in `m_files`.
    std::vector<DataFileStamp> m_stamps; ///< Of those.
    std::vector<std::string> m_unreadable;
    Labels m_labels;
    bool m_filesHaveLabels = false;
};

} // namespace

std::shared_ptr<const SampleSource> openFeedFolder(const DataSpec& spec,
                                                   const std::vector<Path>& feeds,
                                                   const std::vector<ValueInfo>& inputs)
{
    return std::make_shared<FeedFolderSource>(spec, feeds, inputs);
}

} // namespace quantscope
