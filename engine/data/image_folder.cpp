#include "engine/data/image_folder.h"

#include "engine/base/parallel.h"
#include "engine/data/folder_listing.h"
#include "engine/data/labels.h"

#include <algorithm>
#include <map>

namespace quantscope {
namespace {

/// Deeper than any data set; it also ends a circle of links.
constexpr int maxDepth = 8;

void collectPictures(const Path& folder, int depth, std::size_t limit, const Job& job,
                     std::vector<Path>& files)
{
    job.throwIfCancelled();
    for (const Path& entry : entriesOf(folder)) {
        if (files.size() == limit)
            return;
        if (isFolder(entry) && depth < maxDepth)
            collectPictures(entry, depth + 1, limit, job, files);
        else if (hasExtension(entry, {".jpg", ".jpeg", ".png", ".bmp", ".webp"}))
            files.push_back(entry);
    }
}

/// The number that each file's subfolder is named with or, unless all are numbers, its place among
/// the sorted names, as in torchvision. None where a file lies outside the subfolders, or there is
/// just one of them.
std::vector<std::int64_t> labelsBySubfolder(const Path& folder, const std::vector<Path>& files,
                                            std::vector<std::string>& remarks)
{
    std::vector<std::string> names;
    std::map<std::string, std::int64_t> classes;
    std::vector<std::string> loose;
    for (const Path& file : files) {
        const Path relative = file.lexically_relative(folder);
        if (relative.has_parent_path())
            classes.emplace(names.emplace_back(*relative.begin()), 0);
        else
            loose.push_back(shown(relative));
    }
    if (!loose.empty() && classes.size() > 1)
        remarks.push_back(concat(
            "The subfolders give no labels, since a picture lies outside them: ", listOf(loose, 3),
            '.'));
    if (!loose.empty())
        return {};
    const bool numbered = std::ranges::all_of(
        classes, [](const auto& entry) { return parseInteger(entry.first).has_value(); });
    if (classes.size() == 1 && !numbered)
        return {};
    for (const Path& entry : entriesOf(folder)) {
        if (!numbered && isFolder(entry) && entriesOf(entry).empty()
            && classes.emplace(entry.filename(), 0).second)
            remarks.push_back(concat("The subfolder ", shown(entry.filename()),
                                     " is empty, and still counts as a class."));
    }
    std::int64_t place = 0;
    for (auto& [name, label] : classes)
        label = numbered ? parseInteger(name).value_or(0) : place++;
    std::vector<std::int64_t> labels(names.size());
    std::ranges::transform(names, labels.begin(),
                           [&](const std::string& name) { return classes.at(name); });
    return labels;
}

class ImageFolderSource final : public SampleSource {
public:
    ImageFolderSource(const DataSpec& spec, const std::vector<Path>& files,
                      const std::vector<ValueInfo>& inputs, const Job& job)
        : m_input(inputs, spec.preprocessing)
        , m_labelPath(spec.labels)
    {
        const std::vector<std::int64_t> labels = spec.labels.empty()
            ? labelsBySubfolder(spec.path, files, m_remarks)
            : readLabelsFor(spec.labels, spec.path, files);
        if (labels.size() > files.size())
            throw badInput(shown(spec.labels), " has more than one label for each picture.");
        const std::size_t wanted = std::min(files.size(), spec.samples.value_or(files.size()));
        for (std::size_t first = 0; first < files.size() && m_files.size() < wanted;) {
            job.report("Checking the pictures", m_files.size(), wanted);
            const std::size_t count =
                std::min({files.size() - first, wanted - m_files.size(), std::size_t{64}});
            const std::vector<std::string> faults =
                faultsOf(std::span(files).subspan(first, count));
            for (std::size_t i = first; i < first + count; ++i)
                admit(files[i], labels.empty() ? std::nullopt : std::optional(labels[i]),
                      faults[i - first]);
            first += count;
        }
        if (m_files.empty())
            throw badInput("No picture in ", shown(spec.path),
                           " can be read: ", listOf(m_unreadable, 3), '.');
    }

    [[nodiscard]] std::size_t sampleCount() const override { return m_files.size(); }
    [[nodiscard]] std::size_t feedCount() const override
    {
        return divideRoundingUp(m_files.size(), m_input.batch());
    }
    [[nodiscard]] bool hasLabels() const override { return !m_labels.empty(); }
    [[nodiscard]] std::vector<std::string> unreadable() const override { return m_unreadable; }
    [[nodiscard]] std::vector<std::string> remarks() const override { return m_remarks; }

    [[nodiscard]] std::vector<Path> paths() const override
    {
        std::vector<Path> all{m_labelPath};
        all.insert(all.end(), m_files.begin(), m_files.end());
        return all;
    }

    [[nodiscard]] Reader read() const override
    {
        return [this, index = std::size_t{0}]() mutable {
            return feedFrom(m_input.batch() * index++);
        };
    }

private:
    /// Empty for each file that can be read.
    static std::vector<std::string> faultsOf(std::span<const Path> files)
    {
        std::vector<std::string> faults(files.size());
        parallelFor(files.size(), [&](std::size_t i) {
            try {
                std::ignore = readPicture(files[i], 1);
            } catch (const Error& error) {
                faults[i] = concat(shown(files[i]), " (", error.what(), ')');
            }
        });
        return faults;
    }

    void admit(const Path& file, std::optional<std::int64_t> label, const std::string& fault)
    {
        if (!fault.empty()) {
            m_unreadable.push_back(fault);
            return;
        }
        m_files.push_back(file);
        if (label)
            m_labels.push_back(*label);
    }

    [[nodiscard]] Feed feedFrom(std::size_t first) const
    {
        Feed feed{.samples = std::min(m_input.batch(), m_files.size() - first)};
        feed.padding = m_input.batch() - feed.samples;
        for (std::size_t i = 0; i < feed.samples; ++i)
            feed.names.push_back(m_files[first + i].filename().string());
        std::vector<Picture> pictures;
        for (std::size_t i = 0; i < m_input.batch(); ++i) {
            const Path& file = m_files[first + (i % feed.samples)];
            pictures.push_back(about(shown(file), [&] { return m_input.prepare(file); }));
            if (i < feed.samples && hasLabels())
                feed.labels.push_back(m_labels[first + i]);
        }
        feed.inputs = m_input.feedOf(pictures);
        return feed;
    }

    ImageInput m_input;
    Path m_labelPath;
    std::vector<Path> m_files;
    std::vector<std::int64_t> m_labels;
    std::vector<std::string> m_unreadable;
    std::vector<std::string> m_remarks;
};

} // namespace

std::vector<Path> picturesIn(const Path& folder, std::size_t limit, const Job& job)
{
    std::vector<Path> files;
    collectPictures(folder, 0, limit, job, files);
    return files;
}

std::shared_ptr<const SampleSource> openPictures(const DataSpec& spec,
                                                 const std::vector<Path>& files,
                                                 const std::vector<ValueInfo>& inputs,
                                                 const Job& job)
{
    return std::make_shared<ImageFolderSource>(spec, files, inputs, job);
}

} // namespace quantscope
