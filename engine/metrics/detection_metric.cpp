#include "engine/metrics/metric.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace quantscope {
namespace {

constexpr const char* findsNothing = "If there is something to find, check how the pictures are "
                                     "prepared: their range, mean and order of channels.";

/// Each float box, the surest first, takes the free box of its class that overlaps it most.
std::vector<std::optional<std::size_t>> matchBoxes(const std::vector<Box>& before,
                                                   const std::vector<Box>& after)
{
    std::vector<std::size_t> free(after.size());
    std::iota(free.begin(), free.end(), 0);
    std::vector<std::optional<std::size_t>> partners;
    for (const Box& box : before) {
        const auto best = std::ranges::max_element(
            free, {}, [&](std::size_t other) { return box.overlapWith(after[other]); });
        partners.emplace_back();
        if (best != free.end() && box.overlapWith(after[*best]) >= sameBoxOverlap) {
            partners.back() = *best;
            free.erase(best);
        }
    }
    return partners;
}

/// Turns pixels into shares of the input. TensorFlow's detectors, which take their channels last,
/// give shares with y before x.
void placeOnPicture(FloatAndQuantized<std::vector<MarkedBox>>& boxes, const Shape& input,
                    const BoxLayout& layout)
{
    if (input.size() < 3)
        return;
    const bool isChannelsLast = input.back() <= 3;
    const std::size_t across = input.size() - (isChannelsLast ? 2 : 1);
    const bool isInPixels = std::ranges::any_of(boxes, [](const std::vector<MarkedBox>& each) {
        return std::ranges::any_of(each, [](const MarkedBox& box) { return box.corners[2] > 2; });
    });
    const double width = isInPixels ? static_cast<double>(input[across]) : 1;
    const double height = isInPixels ? static_cast<double>(input[across - 1]) : 1;
    for (std::vector<MarkedBox>& each : boxes) {
        for (MarkedBox& box : each) {
            const auto [a, b, c, d] = box.corners;
            box.corners = isChannelsLast && !isInPixels && !layout.isCentered
                ? std::array{b, a, d, c}
                : std::array{a / width, b / height, c / width, d / height};
        }
    }
}

class DetectionMetric final : public Metric {
public:
    explicit DetectionMetric(const TaskSpec& task)
        : m_task(task)
    {
    }

    void add(const Observation& observation, std::span<SampleResult> samples) override
    {
        const std::vector<std::vector<Box>> before = decodeBoxes(m_layout, observation.expected);
        std::vector<std::vector<Box>> after = decodeBoxes(m_layout, observation.actual);
        after.resize(before.size());
        const std::size_t padding =
            before.size() > observation.feed.padding ? observation.feed.padding : 0;
        for (std::size_t i = 0; i + padding < before.size(); ++i) {
            const double changed = count(before[i], after[i]);
            if (i < samples.size())
                samples[i].changedShare = changed;
        }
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
        task.headline = concat(m_kept, " of ", m_found, " boxes kept",
                               m_added > 0 ? concat(", ", m_added, " new") : "");
        task.agreement = kept;
        task.loss = m_noise / static_cast<double>(m_found);
        task.quality = {gradeBy(kept >= goodBoxesKept && added <= 5, kept >= 85 && added <= 15),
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

    void illustrate(const Observation& observation, SampleAnswer& answer) const override
    {
        FloatAndQuantized<std::vector<std::vector<Box>>> found{
            decodeBoxes(m_layout, observation.expected), decodeBoxes(m_layout, observation.actual)};
        for (std::vector<std::vector<Box>>& pictures : found)
            pictures.resize(1);
        const std::vector<std::optional<std::size_t>> partners =
            matchBoxes(found[0][0], found[1][0]);
        auto& marked = answer.boxes.emplace();
        for (std::size_t i = 0; const Box& box : found[0][0])
            marked[0].push_back(
                {box.corners, m_task.classText(box.label), box.score, !partners[i++]});
        for (std::size_t i = 0; const Box& box : found[1][0])
            marked[1].push_back({box.corners, m_task.classText(box.label), box.score,
                                 std::ranges::count(partners, std::optional(i++)) == 0});
        placeOnPicture(marked, observation.feed.inputs.front().tensor.shape(), m_layout);
        answer.change = concat(m_kept, " kept, ", m_found - m_kept, " lost, ", m_added, " new");
    }

private:
    /// Gives the share of the boxes that are lost or new.
    double count(const std::vector<Box>& before, const std::vector<Box>& after)
    {
        // A box that barely passed the threshold is a small loss.
        const auto noiseOfChange = [this](const Box& box) {
            return std::pow(box.score - m_layout.threshold + 0.05, 2);
        };
        const std::vector<std::optional<std::size_t>> partners = matchBoxes(before, after);
        std::size_t kept = 0;
        for (std::size_t i = 0; i < before.size(); ++i) {
            const Box& box = before[i];
            if (const std::optional<std::size_t> partner = partners[i]) {
                ++kept;
                m_noise += std::pow(1 - box.overlapWith(after[*partner]), 2)
                    + std::pow(box.score - after[*partner].score, 2);
            } else {
                m_noise += noiseOfChange(box);
            }
        }
        for (std::size_t i = 0; i < after.size(); ++i)
            m_noise +=
                std::ranges::count(partners, std::optional(i)) == 0 ? noiseOfChange(after[i]) : 0;
        m_found += before.size();
        m_kept += kept;
        m_added += after.size() - kept;
        const std::size_t all = before.size() + after.size() - kept;
        return all == 0 ? 0 : percentOf(all - kept, all) / 100;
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
