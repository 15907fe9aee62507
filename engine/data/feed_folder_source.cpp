#include "engine/data/array_sources.h"
#include "engine/data/input_matching.h"

#include <algorithm>
#include <cstring>

namespace quantscope {
namespace fs = std::filesystem;
namespace {

/// In natural order, 2 before 10, since labels from a file go by position.
std::vector<Path> feedFilesIn(const DataSpec& spec)
{
    std::vector<Path> files;
    std::error_code error;
    for (const fs::directory_entry& entry : fs::directory_iterator(spec.path, error)) {
        const Path& path = entry.path();
        const std::string extension = lowerCase(path.extension().string());
        std::error_code ignored;
        if ((extension == ".npy" || extension == ".npz")
            && !path.filename().string().starts_with('.')
            && !fs::equivalent(path, spec.labels, ignored))
            files.push_back(path);
    }
    if (error)
        throw badInput("Cannot read ", shown(spec.path), ": ", error.message(), '.');
    if (files.empty())
        throw badInput("The folder ", shown(spec.path), " holds no .npy or .npz files.");
    std::ranges::sort(
        files, [](const Path& a, const Path& b) { return ::strverscmp(a.c_str(), b.c_str()) < 0; });
    return files;
}

class FeedFolderSource final : public SampleSource {
public:
    FeedFolderSource(const DataSpec& spec, std::vector<ValueInfo> inputs)
        : m_inputs(std::move(inputs))
        , m_files(feedFilesIn(spec))
        , m_labelPath(spec.labels)
        , m_samples(std::min(m_files.size(), spec.samples.value_or(m_files.size())))
    {
        if (!m_labelPath.empty())
            m_labels = readLabels(m_labelPath, m_files.size());
        else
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
        std::vector<ArrayReader> arrays = openInputArrays(ArrayFile(path), path, m_inputs);
        Feed feed;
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
                                                   const std::vector<ValueInfo>& inputs)
{
    return std::make_shared<FeedFolderSource>(spec, inputs);
}

} // namespace quantscope
