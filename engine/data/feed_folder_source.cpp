#include "engine/data/array_sources.h"
#include "engine/data/folder_listing.h"
#include "engine/data/input_matching.h"
#include "engine/data/labels.h"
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
        , m_samples(std::min(m_files.size(), spec.samples.value_or(m_files.size())))
    {
        if (!m_labelPath.empty())
            m_labels = readLabelsFor(m_labelPath, spec.path, m_files);
        else if (!isFolder(m_files.front()))
            m_filesHaveLabels = hasLabelArray(ArrayFile(m_files.front()), m_inputs);
        // A fault common to all files shows now, before any long job.
        std::ignore = feedAt(0);
    }

    [[nodiscard]] std::size_t sampleCount() const override { return m_samples; }
    [[nodiscard]] std::size_t feedCount() const override { return m_samples; }
    [[nodiscard]] bool hasLabels() const override { return m_filesHaveLabels || !m_labels.empty(); }

    [[nodiscard]] std::vector<Path> paths() const override
    {
        std::vector<Path> all = m_files;
        all.push_back(m_labelPath);
        return all;
    }

    [[nodiscard]] Reader read() const override
    {
        return [this, index = std::size_t{0}]() mutable { return feedAt(index++); };
    }

private:
    [[nodiscard]] Feed feedAt(std::size_t index) const
    {
        const Path& path = m_files[index];
        Feed feed;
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
        const std::size_t perFile = m_labels.size() / m_files.size();
        const auto labels = std::span(m_labels).subspan(index * perFile, perFile);
        feed.labels =
            m_filesHaveLabels ? readLabels(path, 1) : std::vector(labels.begin(), labels.end());
        return feed;
    }

    std::vector<ValueInfo> m_inputs;
    std::vector<Path> m_files;
    Path m_labelPath;
    std::size_t m_samples;
    std::vector<std::int64_t> m_labels;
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
