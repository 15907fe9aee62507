#include "engine/data/image_folder.h"

#include "engine/base/parallel.h"
#include "engine/base/while_unchanged.h"
#include "engine/data/class_folders.h"
#include "engine/data/folder_listing.h"
#include "engine/data/labels.h"

#include <algorithm>
#include <map>
#include <utility>

namespace quantscope {
namespace {

class ImageFolderSource final : public SampleSource {
public:
    ImageFolderSource(const DataSpec& spec, const std::vector<Path>& files,
                      const std::vector<ValueInfo>& inputs, const Job& job)
        : m_input(inputs, spec.preprocessing)
        , m_labelPath(spec.labels)
        , m_labels(spec.labels.empty() ? labelsBySubfolder(spec.path, files, spec.classNames)
                                       : readLabelsFor(spec, files))
        , m_facts(m_labels.facts())
    {
        const std::vector<std::int64_t> labels = std::exchange(m_labels.numbers, {});
        if (labels.size() > files.size())
            throw badInput(shown(spec.labels), " has more than one label for each picture.");
        const std::size_t wanted = spec.samples.value_or(files.size());
        for (const std::size_t place :
             chooseReadable(files, drawOverClasses(files, labels), wanted, job)) {
            m_files.push_back(files[place]);
            m_stamps.push_back({FileStamp::of(files[place])});
            if (!labels.empty())
                m_labels.numbers.push_back(labels[place]);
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
    [[nodiscard]] bool hasLabels() const override { return !m_labels.numbers.empty(); }
    [[nodiscard]] LabelFacts labelFacts() const override { return m_facts; }
    [[nodiscard]] bool holdsPictures() const override { return true; }
    [[nodiscard]] std::vector<std::string> unreadable() const override { return m_unreadable; }
    [[nodiscard]] std::vector<std::string> remarks() const override { return m_labels.remarks; }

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

    [[nodiscard]] Reader readAt(std::vector<std::size_t> places) const override
    {
        return inTurn(std::move(places),
                      [this](std::size_t place) { return feedFrom(m_input.batch() * place); });
    }

    [[nodiscard]] std::string fileOf(std::size_t feed) const override
    {
        return m_files.at(m_input.batch() * feed).filename().string();
    }

private:
    struct Checked {
        PictureFacts facts;
        std::string fault; ///< It is empty if the file can be read.
    };

    [[nodiscard]] std::vector<Checked> check(const std::vector<Path>& files,
                                             std::span<const std::size_t> places) const
    {
        std::vector<Checked> results(places.size());
        parallelFor(places.size(), [&](std::size_t i) {
            try {
                results[i].facts = m_input.check(files[places[i]]);
            } catch (const Error& error) {
                results[i].fault = concat(shown(files[places[i]]), " (", error.what(), ')');
            }
        });
        return results;
    }

    /// The first `wanted` places in `order`, sorted. Notes and skips the files that cannot be read.
    std::vector<std::size_t> chooseReadable(const std::vector<Path>& files,
                                            const std::vector<std::size_t>& order,
                                            std::size_t wanted, const Job& job)
    {
        std::vector<std::size_t> chosen;
        std::vector<PictureFacts> facts;
        std::map<std::size_t, std::string> faults;
        for (std::span left(order); !left.empty() && chosen.size() < wanted;) {
            job.report("Checking the pictures", chosen.size(), std::min(wanted, files.size()));
            const std::span places =
                left.first(std::min({left.size(), wanted - chosen.size(), std::size_t{64}}));
            const std::vector<Checked> results = check(files, places);
            for (std::size_t i = 0; i < places.size(); ++i) {
                if (results[i].fault.empty()) {
                    chosen.push_back(places[i]);
                    facts.push_back(results[i].facts);
                } else {
                    faults[places[i]] = results[i].fault;
                }
            }
            left = left.subspan(places.size());
        }
        for (const auto& [place, fault] : faults)
            m_unreadable.push_back(fault);
        std::ranges::copy(m_input.remarksOn(facts), std::back_inserter(m_labels.remarks));
        std::ranges::sort(chosen);
        return chosen;
    }

    [[nodiscard]] Feed feedFrom(std::size_t first) const
    {
        Feed feed{.samples = std::min(m_input.batch(), m_files.size() - first)};
        feed.padding = m_input.batch() - feed.samples;
        for (std::size_t i = 0; i < feed.samples; ++i)
            feed.names.push_back(m_files[first + i].filename().string());
        std::vector<PreparedPicture> pictures;
        for (std::size_t i = 0; i < m_input.batch(); ++i) {
            const std::size_t place = first + (i % feed.samples);
            const Path& file = m_files[place];
            pictures.push_back(whileUnchanged(m_stamps[place], [&] {
                return about(shown(file), [&] { return m_input.prepare(file); });
            }));
            if (i < feed.samples && hasLabels())
                feed.labels.push_back(m_labels.numbers[first + i]);
        }
        feed.inputs = m_input.feedOf(pictures);
        return feed;
    }

    ImageInput m_input;
    Path m_labelPath;
    Labels m_labels;
    LabelFacts m_facts; ///< Of all the pictures, also those that are not used.
    std::vector<Path> m_files;
    std::vector<DataFileStamp> m_stamps;
    std::vector<std::string> m_unreadable;
};

} // namespace

std::vector<Path> picturesIn(const Path& folder, std::size_t limit, const Job& job)
{
    const auto isPicture = [](const Path& file) {
        return isNamedAsPicture(file) || (!file.has_extension() && startsAsPicture(file));
    };
    return filesUnder(folder, isPicture, limit, job);
}

std::shared_ptr<const SampleSource> openPictures(const DataSpec& spec,
                                                 const std::vector<Path>& files,
                                                 const std::vector<ValueInfo>& inputs,
                                                 const Job& job)
{
    return std::make_shared<ImageFolderSource>(spec, files, inputs, job);
}

} // namespace quantscope
