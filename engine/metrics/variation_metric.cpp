#include "engine/metrics/column_sums.h"
#include "engine/metrics/metric.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <cmath>

namespace quantscope {
namespace {

/// At 20 dB the error is a tenth of the variation, and at 10 dB a third.
constexpr Limits limitsOfOutput{.good = 20, .fair = 10};

/// The worst of many columns lies below their mean, also in a sound model.
constexpr Limits limitsOfColumn{.good = 12, .fair = 6};

using Columns = std::vector<ColumnSums>;

ColumnSums totalOf(const Columns& columns)
{
    ColumnSums total;
    for (const ColumnSums& column : columns)
        total.merge(column);
    return total;
}

/// Without an axis, all values form one column.
Columns columnsOf(const Tensor& expected, const Tensor& actual, std::optional<std::size_t> axis)
{
    const Shape& shape = expected.shape();
    const std::size_t run =
        axis ? elementCount({shape.begin() + *axis + 1, shape.end()}) : expected.size();
    Columns columns(axis ? shape[*axis] : 1);
    const auto addUp = [&]<typename T>(std::span<const T> xs, std::span<const T> ys) {
        for (std::size_t i = 0; i < xs.size();) {
            for (ColumnSums& column : columns) {
                for (const std::size_t end = i + run; i < end; ++i)
                    column.add(xs[i], double{ys[i]} - xs[i]);
            }
        }
    };
    if (expected.dtype() == DType::Float32)
        addUp(expected.values<float>(), convert(actual, DType::Float32).values<float>());
    else
        addUp(convert(expected, DType::Float64).values<double>(),
              convert(actual, DType::Float64).values<double>());
    return columns;
}

/// An axis whose length changes from batch to batch has no columns, so it is folded into one.
void mergeColumns(Columns& columns, const Columns& later)
{
    if (columns.empty() || later.empty()) {
        columns = columns.empty() ? later : columns;
    } else if (columns.size() != later.size()) {
        columns = {totalOf(columns)};
        columns.front().merge(totalOf(later));
    } else {
        for (std::size_t i = 0; i < columns.size(); ++i)
            columns[i].merge(later[i]);
    }
}

class VariationMetric final : public OutputMetric {
public:
    using OutputMetric::OutputMetric;

    void add(const Observation& observation, std::span<SampleResult> /*samples*/) override
    {
        const auto [expected, actual] = partsOf(observation);
        if (expected.shape() != actual.shape() || expected.size() == 0)
            return;
        // Channels come first or last. Only in a map is it known which, and that the others hold
        // places, where an empty margin has no variation to keep.
        const std::size_t rank = expected.rank();
        for (std::size_t i = 0; i < (rank > 2 ? 2U : 1U); ++i) {
            const std::size_t axis = i == 0 ? rank - 1 : 1;
            const bool hasColumns = rank > 1 && expected.shape()[axis] <= mostColumns
                && !output().isSorted && output().channelAxis.value_or(axis) == axis;
            m_axes.at(i) =
                columnsOf(expected, actual, hasColumns ? std::optional(axis) : std::nullopt);
        }
    }

    void merge(const Metric& later) override
    {
        for (std::size_t i = 0; i < m_axes.size(); ++i)
            mergeColumns(m_axes.at(i), dynamic_cast<const VariationMetric&>(later).m_axes.at(i));
    }

    void score(Comparison& result) const override
    {
        std::vector<Check> found;
        for (const Columns& columns : m_axes) {
            if (!columns.empty())
                addChecks(2 * columns.front().count >= fewestInColumn ? columns
                                                                      : Columns{totalOf(columns)},
                          found);
        }
        if (!found.empty())
            result.task.checks.push_back(std::ranges::max(found, {}, &Check::grade));
        if (place() == task().lead && output().coverage == Coverage::None && !m_axes[0].empty()
            && m_axes[0].front().count < fewestInColumn)
            result.task.checks.push_back(
                {.sentence = "The samples are too few to judge each column against its variation.",
                 .isLeading = true});
    }

private:
    [[nodiscard]] FloatAndQuantized<Tensor> partsOf(const Observation& observation) const
    {
        const auto& [feed, expected, actual] = observation;
        if (task().boxes && output().isSelected)
            return valuesOfObjects(*task().boxes, expected, actual, place(), true).values;
        if (task().boxes && task().boxes->hasExtrasIn(place()))
            return {valuesBesideBoxes(*task().boxes, expected, place()),
                    valuesBesideBoxes(*task().boxes, actual, place())};
        return judgedParts(observation, task(), place());
    }

    void addChecks(const Columns& columns, std::vector<Check>& checks) const
    {
        const ColumnSums total = totalOf(columns);
        if (total.count < fewestInColumn || total.isConstant() || !std::isfinite(total.noise))
            return;
        const auto add = [&](Limits limits, double decibels, const std::string& part) {
            checks.push_back({.grade = limits.gradeOf(decibels),
                              .sentence = concat("Against its variation, ", part, "the output ",
                                                 inQuotes(output().name), " has an SQNR of ",
                                                 describe(Figure::Sqnr, decibels), '.')});
        };
        const double peak = std::max(-total.least, total.greatest);
        const bool isExplained = output().coverage == Coverage::Whole;
        if (isExplained && output().canRest && peak <= 1 && total.worstError <= harmlessAtRest)
            return;

        // A few columns, or joined ones, may each have their own unit, so none sets another's
        // range.
        constexpr std::size_t fewColumns = 16;
        const double range =
            output().isJoined || columns.size() <= fewColumns ? std::min(peak, 1.0) : peak;
        const ColumnSums* worst = nullptr;
        for (const ColumnSums& column : columns) {
            if ((!output().canRest || column.worstError > harmlessAtRest * range)
                && (worst == nullptr || column.decibels() < worst->decibels()))
                worst = &column;
        }
        add(isExplained ? limitsOfLostVariation : limitsOfOutput, decibelsOfVariation(columns), "");
        if (!isExplained && worst != nullptr && columns.size() > 1
            && worst->count >= fewestInColumn) {
            const std::size_t first =
                task().boxes && task().boxes->hasExtrasIn(place()) ? task().boxes->endOfFields : 0;
            add(limitsOfColumn, worst->decibels(),
                concat("column ", first + (worst - columns.data()), " of "));
        }
    }

    std::array<Columns, 2> m_axes; ///< Along the last axis, and along the second.
};

} // namespace

std::unique_ptr<Metric> makeVariationMetric(const TaskSpec& task, std::size_t output)
{
    return std::make_unique<VariationMetric>(task, output);
}

} // namespace quantscope
