#include "engine/metrics/metric.h"

#include <algorithm>
#include <cmath>

namespace quantscope {
namespace {

constexpr const char* findsNothing = "If there is something to find, check how the pictures are "
                                     "prepared: their range, mean and order of channels.";

class DetectionMetric final : public Metric {
public:
    explicit DetectionMetric(const TaskSpec& task)
        : m_task(task)
    {
    }

    void add(const Observation& observation, std::span<SampleResult> /*samples*/) override
    {
        const std::vector<std::vector<Box>> before = decodeBoxes(m_layout, observation.expected);
        std::vector<std::vector<Box>> after = decodeBoxes(m_layout, observation.actual);
        after.resize(before.size());
        const std::size_t padding =
            before.size() > observation.feed.padding ? observation.feed.padding : 0;
        for (std::size_t i = 0; i + padding < before.size(); ++i)
            match(before[i], std::move(after[i]));
    }

    void merge(const Metric& later) override
    {
        const auto& other = dynamic_cast<const DetectionMetric&>(later);
        m_found += other.m_found;
        m_kept += other.m_kept;
        m_added += other.m_added;
        m_noise += other.m_noise;
    }

    void score(Comparison& result) const override
    {
        TaskResult& task = result.task;
        const auto figure = [](const char* key, std::size_t count) {
            return std::pair<std::string, double>(key, count);
        };
        task.figures = {figure("boxes_float", m_found), figure("boxes_kept", m_kept),
                        figure("boxes_lost", m_found - m_kept), figure("boxes_new", m_added)};
        if (m_found == 0) {
            task.agreement.reset();
            task.headline = "float finds no box";
            task.note = concat("The float model finds no box in this data. ", findsNothing);
            task.quality = {
                Grade::Poor,
                "The float model finds nothing, so nothing shows that the export still detects."};
            return;
        }
        const double kept = percentOf(m_kept, m_found);
        const double added = percentOf(m_added, m_found);
        task.headline = concat(m_kept, " of ", m_found, " boxes kept");
        task.agreement = kept;
        task.loss = m_noise / static_cast<double>(m_found);
        task.quality = {gradeBy(kept >= 95 && added <= 5, kept >= 85 && added <= 15),
                        concat("Of the float model's boxes, ", m_kept, " of ", m_found,
                               " are kept; lost: ", m_found - m_kept, ", new: ", m_added, '.')};
    }

    [[nodiscard]] std::string describeAnswer(const Feed& /*feed*/,
                                             const std::vector<Tensor>& outputs) const override
    {
        const std::vector<std::vector<Box>> found = decodeBoxes(m_layout, outputs);
        if (found.empty() || found.front().empty())
            return concat("It finds no box. ", findsNothing);
        std::vector<std::string> boxes;
        for (const Box& box : found.front())
            boxes.push_back(
                concat(m_task.classText(box.label), " at ", formatFixed(100 * box.score, 0), '%'));
        return concat("It finds ", boxes.size(),
                      boxes.size() == 1 ? " box: " : " boxes: ", listOf(boxes, 3), '.');
    }

private:
    /// Each float box, the surest first, takes the box of its class that overlaps it most.
    void match(const std::vector<Box>& before, std::vector<Box> after)
    {
        // A box that barely passed the threshold is a small loss.
        const auto noiseOfChange = [this](const Box& box) {
            return std::pow(box.score - m_layout.threshold + 0.05, 2);
        };
        m_found += before.size();
        for (const Box& box : before) {
            const auto best = std::ranges::max_element(
                after, {}, [&box](const Box& other) { return box.overlapWith(other); });
            if (best == after.end() || box.overlapWith(*best) < sameBoxOverlap) {
                m_noise += noiseOfChange(box);
                continue;
            }
            ++m_kept;
            m_noise +=
                std::pow(1 - box.overlapWith(*best), 2) + std::pow(box.score - best->score, 2);
            after.erase(best);
        }
        m_added += after.size();
        for (const Box& box : after)
            m_noise += noiseOfChange(box);
    }

    const TaskSpec& m_task;
    BoxLayout m_layout = m_task.boxes.value_or(BoxLayout());
    std::size_t m_found = 0;
    std::size_t m_kept = 0;
    std::size_t m_added = 0;
    double m_noise = 0;
};

} // namespace

std::unique_ptr<Metric> makeDetectionMetric(const TaskSpec& task)
{
    return std::make_unique<DetectionMetric>(task);
}

} // namespace quantscope
