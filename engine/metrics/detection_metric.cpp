#include "engine/metrics/evidence.h"
#include "engine/metrics/metric.h"

#include <algorithm>
#include <cmath>

namespace quantscope {
namespace {

constexpr const char* findsNothing = "If there is something to find, check how the pictures are "
                                     "prepared: their range, mean and order of channels.";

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
        m_overlap += other.m_overlap;
        m_shift += other.m_shift;
        m_classes.merge(other.m_classes);
    }

    void score(Comparison& result) const override
    {
        TaskResult& task = result.task;
        const auto figure = [](const char* key, std::size_t count) {
            return std::pair<std::string, double>(key, count);
        };
        task.details = {figure("boxes_float", m_found), figure("boxes_kept", m_kept),
                        figure("boxes_lost", m_found - m_kept), figure("boxes_new", m_added)};
        if (m_found == 0) {
            task.headline = "float finds no box";
            task.note = concat("The float model finds no box in this data. ", findsNothing);
            task.checks.push_back({.grade = Grade::Poor,
                                   .sentence = "The float model finds nothing, so nothing shows "
                                               "that the export still detects.",
                                   .isLeading = true});
            return;
        }
        task.headline = concat(m_kept, " of ", m_found, " boxes kept",
                               m_added > 0 ? concat(", ", m_added, " new") : "");
        task.lowerAgreement(percentOf(m_kept, m_found));
        task.loss = m_noise / static_cast<double>(m_found);
        const Limits limits = leadingFigureOf(task.kind).second;
        task.checks.push_back(
            checkShare(m_kept, m_found, limits,
                       concat("Of the float model's boxes, ", m_kept, " of ", m_found,
                              " are kept; lost: ", m_found - m_kept, ", new: ", m_added, '.')));
        const Check ofNew = checkShare(m_found, m_found + m_added, limits, {});
        task.checks.push_back({.grade = ofNew.grade,
                               .sentence = concat("The quantized model finds ", m_added,
                                                  " more that the float model does not."),
                               .isLenient = ofNew.isLenient});
        m_classes.addChecks("boxes", std::bind_front(&TaskSpec::classText, &m_task), task.checks);
        if (m_kept == 0)
            return;
        constexpr Limits limitsOfOverlap{.good = 0.8, .fair = 0.7};
        constexpr Limits limitsOfShift{.good = 0.1, .fair = 0.2};
        const double overlap = m_overlap / static_cast<double>(m_kept);
        const double shift = m_shift / static_cast<double>(m_kept);
        task.checks.push_back(
            {.grade = std::max(limitsOfOverlap.gradeOf(overlap), limitsOfShift.gradeOf(shift)),
             .sentence = concat("The kept boxes have a mean IoU of ", formatFixed(overlap, 2),
                                ", and their scores change by ", formatFixed(100 * shift, 1),
                                " points on average.")});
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
        const auto addChange = [this](const Box& box) {
            constexpr double barely = 0.1;
            m_noise += std::pow(box.score - m_layout.threshold + 0.05, 2);
            m_classes.add(box.label, box.score < m_layout.threshold + barely);
        };
        const std::vector<std::optional<std::size_t>> partners = matchBoxes(before, after);
        std::size_t kept = 0;
        for (std::size_t i = 0; i < before.size(); ++i) {
            const Box& box = before[i];
            if (const std::optional<std::size_t> partner = partners[i]) {
                ++kept;
                m_classes.add(box.label, true);
                m_overlap += box.overlapWith(after[*partner]);
                m_shift += std::abs(box.score - after[*partner].score);
                m_noise += std::pow(1 - box.overlapWith(after[*partner]), 2)
                    + std::pow(box.score - after[*partner].score, 2);
            } else {
                addChange(box);
            }
        }
        for (std::size_t i = 0; i < after.size(); ++i) {
            if (std::ranges::count(partners, std::optional(i)) == 0)
                addChange(after[i]);
        }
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
    double m_overlap = 0; ///< This and `m_shift` are sums over the kept boxes.
    double m_shift = 0;
    ClassTally m_classes;
};

} // namespace

std::unique_ptr<Metric> makeDetectionMetric(const TaskSpec& task)
{
    return std::make_unique<DetectionMetric>(task);
}

} // namespace quantscope
