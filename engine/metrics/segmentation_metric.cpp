#include "engine/metrics/evidence.h"
#include "engine/metrics/metric.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace quantscope {
namespace {

/// The class of each pixel. A single score says whether the pixel belongs to the object.
std::vector<std::int64_t> pixelClasses(const Tensor& output, const TaskSpec& task)
{
    if (!isFloating(output.dtype()))
        return toVector<std::int64_t>(output);
    const std::vector<float> scores = toVector<float>(output);
    const std::size_t classes = output.rank() < 4 || scores.empty()
        ? 1
        : output.shape()[task.isChannelsLast ? output.rank() - 1 : 1];
    const std::size_t step =
        task.isChannelsLast || classes == 1 ? 1 : scores.size() / (output.shape()[0] * classes);
    std::vector<std::int64_t> best(scores.size() / classes);
    for (std::size_t pixel = 0; pixel < best.size(); ++pixel) {
        const std::size_t first = (pixel / step * step * classes) + (pixel % step);
        std::size_t top =
            classes == 1 && scores[first] > (task.isProbabilities ? 0.5F : 0.0F) ? 1 : 0;
        for (std::size_t each = 1; each < classes; ++each)
            top = scores[first + (each * step)] > scores[first + (top * step)] ? each : top;
        best[pixel] = static_cast<std::int64_t>(top);
    }
    return best;
}

class SegmentationMetric final : public Metric {
public:
    explicit SegmentationMetric(const TaskSpec& task)
        : m_task(task)
    {
    }

    void add(const Observation& observation, std::span<SampleResult> samples) override
    {
        const Tensor expected = withoutPadding(observation.expected[m_task.lead], observation.feed);
        const Tensor actual = withoutPadding(observation.actual[m_task.lead], observation.feed);
        if (expected.shape() != actual.shape())
            return;
        const std::vector<std::int64_t> before = pixelClasses(expected, m_task);
        const std::vector<std::int64_t> after = pixelClasses(actual, m_task);
        m_pixels += before.size();
        for (std::size_t i = 0; i < before.size(); ++i) {
            ++m_classes[before[i]].either;
            ++(before[i] == after[i] ? m_classes[after[i]].both : m_classes[after[i]].either);
            if (before[i] != after[i])
                samples[i * samples.size() / before.size()].changedShare +=
                    static_cast<double>(samples.size()) / static_cast<double>(before.size());
        }
        // The pixels of a region change together, so a class counts once in each batch. A speck
        // comes and goes in a sound model too.
        constexpr std::size_t speck = 16;
        for (const auto& [number, overlap] : m_classes) {
            if (overlap.either > speck)
                m_regions.add(number, 3 * overlap.both >= overlap.either);
        }
        if (m_task.isProbabilities && isFloating(expected.dtype()))
            addSoftPixels(toVector<float>(expected), toVector<float>(actual));
    }

    void merge(const Metric& later) override
    {
        const auto& other = dynamic_cast<const SegmentationMetric&>(later);
        m_pixels += other.m_pixels;
        m_softPixels += other.m_softPixels;
        m_softError += other.m_softError;
        m_regions.merge(other.m_regions);
        for (const auto& [number, overlap] : other.m_classes) {
            m_classes[number].both += overlap.both;
            m_classes[number].either += overlap.either;
        }
    }

    void score(Comparison& result) const override
    {
        if (m_pixels == 0)
            return;
        std::size_t same = 0;
        double iou = 0;
        for (const auto& [number, overlap] : m_classes) {
            same += overlap.both;
            iou += percentOf(overlap.both, overlap.either * m_classes.size()) / 100;
        }
        const double agreement = percentOf(same, m_pixels);
        TaskResult& task = result.task;
        task.details = {{"pixel_agreement", agreement}, {"mean_iou", iou}};
        task.headline = "IoU " + formatFixed(iou, 3);
        task.lowerAgreement(agreement);
        constexpr Limits limitsOfIou{.good = 0.9, .fair = 0.75};
        task.checks.push_back(
            {.grade = std::max(leadingFigureOf(task.kind).second.gradeOf(agreement),
                               limitsOfIou.gradeOf(iou)),
             .sentence = concat(formatFixed(agreement, 2),
                                "% of the pixels keep their class, and the mean IoU with the float "
                                "model's masks is ",
                                formatFixed(iou, 3), '.'),
             .isLeading = true});
        m_regions.addChecks("regions", std::bind_front(&TaskSpec::classText, &m_task), task.checks);
        // Rounding soft edges to 0 or 1 changes them by about a quarter.
        constexpr Limits limitsOfSoftPixels{.good = 0.1, .fair = 0.2};
        if (m_softPixels > 0)
            task.checks.push_back(
                {.grade = limitsOfSoftPixels.gradeOf(m_softError / m_softPixels),
                 .sentence = concat("The values between 0.1 and 0.9, as on soft edges, change by ",
                                    formatFixed(m_softError / m_softPixels, 2), " on average.")});
    }

    [[nodiscard]] std::string describeAnswer(const Feed& feed,
                                             const std::vector<Tensor>& outputs) const override
    {
        const std::vector<std::int64_t> pixels =
            pixelClasses(samplePart(outputs[m_task.lead], feed, 0), m_task);
        std::map<std::int64_t, std::size_t> counts;
        for (const std::int64_t number : pixels)
            ++counts[number];
        std::vector<std::pair<std::int64_t, std::size_t>> sorted(counts.begin(), counts.end());
        std::ranges::stable_sort(sorted, std::greater(),
                                 [](const auto& entry) { return entry.second; });
        std::vector<std::string> shares;
        shares.reserve(sorted.size());
        for (const auto& [number, count] : sorted)
            shares.push_back(concat(m_task.classText(number), ' ',
                                    formatFixed(percentOf(count, pixels.size()), 0), '%'));
        return concat("Its pixels are ", listOf(shares, 4), '.');
    }

    void illustrate(const Observation& observation, SampleAnswer& answer) const override
    {
        const Tensor& expected = observation.expected[m_task.lead];
        if (m_pixels == 0 || expected.rank() < 2)
            return;
        const bool endsWithClasses = m_task.isChannelsLast && expected.rank() == 4;
        answer.pictures = pairMasks(
            {pixelClasses(expected, m_task), pixelClasses(observation.actual[m_task.lead], m_task)},
            expected.shape()[expected.rank() - (endsWithClasses ? 2 : 1)]);
        answer.change =
            concat(formatFixed(100 * answer.sample.changedShare, 1), "% of the pixels changed");
    }

private:
    void addSoftPixels(const std::vector<float>& before, const std::vector<float>& after)
    {
        for (std::size_t i = 0; i < before.size(); ++i) {
            if (before[i] > 0.1F && before[i] < 0.9F) {
                ++m_softPixels;
                m_softError += std::abs(after[i] - before[i]);
            }
        }
    }

    /// The pixels that have a class in both models, and in either.
    struct Overlap {
        std::size_t both = 0;
        std::size_t either = 0;
    };

    const TaskSpec& m_task;
    std::size_t m_pixels = 0;
    std::map<std::int64_t, Overlap> m_classes;
    ClassTally m_regions;
    double m_softPixels = 0;
    double m_softError = 0;
};

} // namespace

std::unique_ptr<Metric> makeSegmentationMetric(const TaskSpec& task)
{
    return std::make_unique<SegmentationMetric>(task);
}

} // namespace quantscope
