#include "engine/metrics/column_sums.h"
#include "engine/metrics/metric.h"
#include "engine/tensor/tensor_ops.h"

namespace quantscope {
namespace {

/// As shares of the box's size. COCO's similarity of keypoints allows an eye about 5%.
constexpr Limits limitsOfKeypoints{.good = 0.05, .fair = 0.1};

/// An angle in radians, a visibility or a mask's coefficient may be off by this much, however near
/// to 0 it is.
constexpr double harmlessError = 0.1;

/// One value of each object, which may be a coordinate of a keypoint.
struct ExtraSums {
    ColumnSums values;
    std::array<ColumnSums, 2> offsets; ///< From the box's centre, along each axis.
    double sizes = 0;
    double shifts = 0; ///< Of the errors, as shares of the box's size.

    void add(double value, double error, const Box& box)
    {
        const auto [left, top, right, bottom] = box.corners;
        const double size = std::max(right - left, bottom - top);
        values.add(value, error);
        offsets[0].add(value - ((left + right) / 2), 0);
        offsets[1].add(value - ((top + bottom) / 2), 0);
        sizes += size;
        shifts += size > 0 ? std::abs(error) / size : 0;
    }

    void merge(const ExtraSums& other)
    {
        values.merge(other.values);
        offsets[0].merge(other.offsets[0]);
        offsets[1].merge(other.offsets[1]);
        sizes += other.sizes;
        shifts += other.shifts;
    }

    /// It lies near its box. Where coordinates are shares of the picture, so does any small number,
    /// and it must also move with the box.
    [[nodiscard]] bool isKeypoint() const
    {
        const double size = sizes / values.count;
        const bool isInPixels = size > 2; // As a share of the picture, a size is about 1 at most.
        return std::ranges::any_of(offsets, [&](const ColumnSums& offset) {
            return offset.squares <= size * size * values.count
                && (isInPixels
                    || (values.count >= fewestInColumn
                        && 4 * offset.variation() < values.variation()));
        });
    }
};

class BoxExtrasMetric final : public OutputMetric {
public:
    using OutputMetric::OutputMetric;

    void add(const Observation& observation, std::span<SampleResult> /*samples*/) override
    {
        const auto [parts, boxes] = valuesOfObjects(
            m_layout, observation.expected, observation.actual, place(), output().isSelected);
        if (boxes.empty() || parts[0].shape() != parts[1].shape())
            return;
        const std::vector<double> before = toVector<double>(parts[0]);
        const std::vector<double> after = toVector<double>(parts[1]);
        const std::size_t width = before.size() / boxes.size();
        m_columns.resize(width <= mostColumns ? width : 0);
        for (std::size_t i = 0; !m_columns.empty() && i < before.size(); ++i)
            m_columns[i % width].add(before[i], after[i] - before[i], boxes[i / width]);
    }

    void merge(const Metric& later) override
    {
        mergeByPlace(m_columns, dynamic_cast<const BoxExtrasMetric&>(later).m_columns);
    }

    void score(Comparison& result) const override
    {
        Check worst;
        for (std::size_t i = 0; i < m_columns.size(); ++i) {
            const ColumnSums& values = m_columns[i].values;
            const auto judge = [&](Grade grade, const std::string& finding) {
                if (grade > worst.grade)
                    worst = {.grade = grade,
                             .sentence = concat(
                                 "For the objects that are found, column ",
                                 i + (m_layout.hasExtrasIn(place()) ? m_layout.endOfFields : 0),
                                 " of the output ", inQuotes(output().name), finding, '.')};
            };
            if (const double shift = m_columns[i].shifts / values.count; m_columns[i].isKeypoint())
                judge(limitsOfKeypoints.gradeOf(shift),
                      concat(" moves by ", formatFixed(100 * shift, 0), "% of the box's size"));
            if (const double decibels = Sqnr::from(values.squares, values.noise).rank();
                values.noise > harmlessError * harmlessError * values.count)
                judge(limitsOfLostVariation.gradeOf(decibels),
                      " has an SQNR of " + describe(Figure::Sqnr, decibels));
        }
        if (worst.grade != Grade::Good)
            result.task.checks.push_back(worst);
    }

private:
    BoxLayout m_layout = task().boxes.value_or(BoxLayout());
    std::vector<ExtraSums> m_columns;
};

} // namespace

std::unique_ptr<Metric> makeBoxExtrasMetric(const TaskSpec& task, std::size_t output)
{
    return std::make_unique<BoxExtrasMetric>(task, output);
}

} // namespace quantscope
