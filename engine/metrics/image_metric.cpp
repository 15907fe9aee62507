#include "engine/metrics/metric.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <cmath>

namespace quantscope {
namespace {

/// The width of the usual range that the float model's pixels lie in, give or take a quarter of it:
/// 0 to 1, -1 to 1, or 0 to 255. Otherwise it is the width of their own range.
double peakOf(double least, double greatest)
{
    if (least >= -1.5 && greatest <= 1.5)
        return least >= -0.25 && greatest <= 1.25 ? 1 : 2;
    return least >= -64 && greatest > 32 && greatest <= 320 ? 255 : greatest - least;
}

class ImageMetric final : public Metric {
public:
    explicit ImageMetric(const TaskSpec& task)
        : m_task(task)
    {
    }

    void add(const Observation& observation, std::span<SampleResult> /*samples*/) override
    {
        const Tensor expected = withoutPadding(observation.expected[m_task.lead], observation.feed);
        const Tensor actual = withoutPadding(observation.actual[m_task.lead], observation.feed);
        if (expected.shape() != actual.shape())
            return;
        const std::vector<float> before = toVector<float>(expected);
        const std::vector<float> after = toVector<float>(actual);
        m_values += static_cast<double>(before.size());
        for (std::size_t i = 0; i < before.size(); ++i) {
            m_noise += std::pow(double{before[i]} - after[i], 2);
            m_least = std::min<double>(m_least, before[i]);
            m_greatest = std::max<double>(m_greatest, before[i]);
        }
    }

    void merge(const Metric& later) override
    {
        const auto& other = dynamic_cast<const ImageMetric&>(later);
        m_values += other.m_values;
        m_noise += other.m_noise;
        m_least = std::min(m_least, other.m_least);
        m_greatest = std::max(m_greatest, other.m_greatest);
    }

    void score(Comparison& result) const override
    {
        if (m_values == 0)
            return;
        const double peak = peakOf(m_least, m_greatest);
        const Sqnr psnr = Sqnr::from(peak * peak * m_values, m_noise);
        TaskResult& task = result.task;
        task.details = {{"psnr_db", psnr.rank()}, {"peak", peak}};
        task.headline = "PSNR " + toString(psnr);
        constexpr Limits limits{.good = 40, .fair = 30};
        task.checks.push_back(
            {.grade = limits.gradeOf(psnr.rank()),
             .sentence = concat("The PSNR against the float model's pictures is ", toString(psnr),
                                ", for a peak of ", formatBrief(peak), '.'),
             .isLeading = true});
    }

    void illustrate(const Observation& observation, SampleAnswer& answer) const override
    {
        answer.pictures =
            pairPictures(observation.expected[m_task.lead], observation.actual[m_task.lead]);
    }

private:
    const TaskSpec& m_task;
    double m_values = 0;
    double m_noise = 0;
    double m_least = HUGE_VAL; ///< Of the float model's pixels.
    double m_greatest = -HUGE_VAL;
};

} // namespace

std::unique_ptr<Metric> makeImageMetric(const TaskSpec& task)
{
    return std::make_unique<ImageMetric>(task);
}

} // namespace quantscope
