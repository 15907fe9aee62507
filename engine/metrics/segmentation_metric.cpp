#include "engine/metrics/evidence.h"
#include "engine/metrics/metric.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace quantscope {
namespace {

struct PixelClasses {
    std::vector<std::int64_t> numbers;
    std::vector<bool> isSure; ///< Whether the class has about four times the odds of the next.
};

/// A single score says whether the pixel belongs to the object.
PixelClasses pixelClasses(const Tensor& output, const TaskSpec& task)
{
    if (!isFloating(output.dtype()))
        return {toVector<std::int64_t>(output), std::vector(output.size(), false)};
    const std::vector<float> scores = toVector<float>(output);
    const std::size_t axis = task.outputs[task.lead].channelAxis == 3 ? 3 : 1;
    const std::size_t classes = output.rank() < 4 || scores.empty() ? 1 : output.shape()[axis];
    const std::size_t step =
        axis == 3 || classes == 1 ? 1 : scores.size() / (output.shape()[0] * classes);
    const float undecided = task.isProbabilities ? 0.5F : 0;
    const float sureOfOne = classes == 1 ? 0.3F : 0.6F;
    const float margin = task.isProbabilities ? sureOfOne : std::log(4.0F);
    PixelClasses pixels;
    for (std::size_t pixel = 0; pixel < scores.size() / classes; ++pixel) {
        const std::size_t first = (pixel / step * step * classes) + (pixel % step);
        std::size_t top = 0;
        float best = classes == 1 ? undecided : scores[first];
        float second = -HUGE_VALF;
        for (std::size_t each = 1; each < std::max<std::size_t>(classes, 2); ++each) {
            const float score = scores[classes == 1 ? first : first + (each * step)];
            second = std::max(second, std::min(best, score));
            top = score > best ? each : top;
            best = std::max(best, score);
        }
        pixels.numbers.push_back(static_cast<std::int64_t>(top));
        pixels.isSure.push_back(best - second > margin);
    }
    return pixels;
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
        const auto [before, isSure] = pixelClasses(expected, m_task);
        const std::vector<std::int64_t> after = pixelClasses(actual, m_task).numbers;
        std::map<std::int64_t, ClassTally::Count> sure;
        m_pixels += before.size();
        for (std::size_t i = 0; i < before.size(); ++i) {
            ++m_classes[before[i]].either;
            ++(before[i] == after[i] ? m_classes[after[i]].both : m_classes[after[i]].either);
            if (isSure[i])
                sure[before[i]].add(before[i] == after[i]);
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
        for (const auto& [number, count] : sure) {
            if (count.all > speck)
                m_surePixels.add(number, count);
        }
    }

    void merge(const Metric& later) override
    {
        const auto& other = dynamic_cast<const SegmentationMetric&>(later);
        m_pixels += other.m_pixels;
        m_surePixels.merge(other.m_surePixels);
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
        const Namer nameOf = std::bind_front(&TaskSpec::classText, &m_task);
        m_regions.addChecks("regions", nameOf, task.checks);
        m_surePixels.addChecks("sure pixels", nameOf, task.checks);
    }

    [[nodiscard]] std::string describeAnswer(const Feed& feed,
                                             const std::vector<Tensor>& outputs) const override
    {
        const std::vector<std::int64_t> pixels =
            pixelClasses(samplePart(outputs[m_task.lead], feed, 0), m_task).numbers;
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
        const bool endsWithClasses =
            m_task.outputs[m_task.lead].channelAxis == 3 && expected.rank() == 4;
        answer.pictures = pairMasks({pixelClasses(expected, m_task).numbers,
                                     pixelClasses(observation.actual[m_task.lead], m_task).numbers},
                                    expected.shape()[expected.rank() - (endsWithClasses ? 2 : 1)]);
        answer.change =
            concat(formatFixed(100 * answer.sample.changedShare, 1), "% of the pixels changed");
    }

private:
    /// The pixels that have a class in both models, and in either.
    struct Overlap {
        std::size_t both = 0;
        std::size_t either = 0;
    };

    const TaskSpec& m_task;
    std::size_t m_pixels = 0;
    std::map<std::int64_t, Overlap> m_classes;
    ClassTally m_regions;
    ClassTally m_surePixels;
};

} // namespace

std::unique_ptr<Metric> makeSegmentationMetric(const TaskSpec& task)
{
    return std::make_unique<SegmentationMetric>(task);
}

} // namespace quantscope
