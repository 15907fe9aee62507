#include "engine/metrics/boxes.h"

#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace quantscope {
namespace {

/// Detectors themselves look no further than the surest few thousand candidates.
constexpr std::size_t mostCandidates = 3000;

/// An output as [pictures, boxes, fields].
class BoxTable {
public:
    BoxTable(const Tensor& tensor, std::size_t pictures, std::size_t boxes, bool isInColumns)
        : m_values(toVector<float>(tensor))
        , m_boxes(boxes)
        , m_fields(m_values.size() / (pictures * boxes))
        , m_isInColumns(isInColumns)
    {
    }

    [[nodiscard]] std::size_t fields() const { return m_fields; }

    [[nodiscard]] double at(std::size_t picture, std::size_t box, std::size_t field) const
    {
        const std::size_t within =
            m_isInColumns ? (field * m_boxes) + box : (box * m_fields) + field;
        return field < m_fields ? m_values[(picture * m_boxes * m_fields) + within] : 0;
    }

private:
    std::vector<float> m_values;
    std::size_t m_boxes;
    std::size_t m_fields;
    bool m_isInColumns;
};

/// A box without its corners: the best class and its score.
Box scoredBox(const BoxLayout& layout, const BoxTable& scores, std::size_t picture, std::size_t row)
{
    const std::size_t fields =
        layout.hasExtrasIn(layout.scores) ? layout.endOfFields : scores.fields();
    const std::size_t end = layout.hasOneScore ? layout.firstScore + 1 : fields;
    Box box{.score = -HUGE_VAL, .row = row};
    for (std::size_t field = layout.firstScore; field < end; ++field) {
        if (field - layout.firstScore != layout.background
            && scores.at(picture, row, field) > box.score) {
            box.score = scores.at(picture, row, field);
            box.label = static_cast<std::int64_t>(field - layout.firstScore);
        }
    }
    if (layout.scoring == BoxLayout::Scoring::Sigmoid) {
        box.score = 1 / (1 + std::exp(-box.score));
    } else if (layout.scoring == BoxLayout::Scoring::Softmax) {
        double sum = 0;
        for (std::size_t field = layout.firstScore; field < end; ++field)
            sum += std::exp(scores.at(picture, row, field) - box.score);
        box.score = 1 / sum;
    }
    if (layout.objectness)
        box.score *= scores.at(picture, row, *layout.objectness);
    if (layout.labelColumn)
        box.label = std::llround(scores.at(picture, row, *layout.labelColumn));
    return box;
}

std::array<double, 4> cornersOf(const BoxLayout& layout, const BoxTable& boxes, std::size_t picture,
                                std::size_t row)
{
    std::array<double, 4> corners{};
    for (std::size_t axis = 0; axis < 2; ++axis) {
        const double first = boxes.at(picture, row, layout.firstCoordinate + axis);
        const double second = boxes.at(picture, row, layout.firstCoordinate + axis + 2);
        const double lower = layout.isCentered ? first - (second / 2) : first;
        const double upper = layout.isCentered ? first + (second / 2) : second;
        corners.at(axis) = std::min(lower, upper);
        corners.at(axis + 2) = std::max(lower, upper);
    }
    return corners;
}

std::vector<Box> surestOf(std::vector<Box> candidates, bool suppresses)
{
    std::ranges::stable_sort(candidates, std::greater(), &Box::score);
    candidates.resize(std::min(candidates.size(), mostCandidates));
    std::vector<Box> kept;
    for (const Box& box : candidates) {
        if (!suppresses || std::ranges::none_of(kept, [&box](const Box& surer) {
                return surer.overlapWith(box) > sameBoxOverlap;
            }))
            kept.push_back(box);
    }
    return kept;
}

/// Returns the number of pictures, and of candidates in each.
std::pair<std::size_t, std::size_t> countCandidates(const BoxLayout& layout, const Tensor& boxes)
{
    const std::size_t pictures = boxes.rank() > 2 ? boxes.shape()[0] : 1;
    if (boxes.size() == 0 || boxes.rank() < 2)
        return {pictures, 0};
    return {pictures,
            layout.hasBoxesInColumns ? boxes.shape().back()
                                     : boxes.size() / (pictures * boxes.shape().back())};
}

} // namespace

double Box::overlapWith(const Box& other) const
{
    if (label != other.label || corners == other.corners)
        return label == other.label ? 1 : 0;
    const auto area = [](const std::array<double, 4>& c) {
        return std::max(c[2] - c[0], 0.0) * std::max(c[3] - c[1], 0.0);
    };
    const double shared =
        area({std::max(corners[0], other.corners[0]), std::max(corners[1], other.corners[1]),
              std::min(corners[2], other.corners[2]), std::min(corners[3], other.corners[3])});
    const double ratio = shared / (area(corners) + area(other.corners) - shared);
    return std::isfinite(ratio) ? ratio : 0;
}

std::vector<std::vector<Box>> decodeBoxes(const BoxLayout& layout,
                                          const std::vector<Tensor>& outputs)
{
    const Tensor& coordinates = outputs.at(layout.boxes);
    const auto [pictures, count] = countCandidates(layout, coordinates);
    std::vector<std::vector<Box>> found(pictures);
    if (count == 0)
        return found;
    const BoxTable boxes(coordinates, pictures, count, layout.hasBoxesInColumns);
    const BoxTable scores(outputs.at(layout.scores), pictures, count, layout.hasScoresInColumns);
    const BoxTable labels(layout.labels ? outputs.at(*layout.labels) : Tensor::from<float>({0}, {}),
                          pictures, count, false);
    for (std::size_t picture = 0; picture < pictures; ++picture) {
        std::vector<Box> candidates;
        for (std::size_t row = 0; row < count; ++row) {
            Box box = scoredBox(layout, scores, picture, row);
            if (std::isnan(box.score) || box.score < layout.threshold)
                continue;
            box.corners = cornersOf(layout, boxes, picture, row);
            box.label = layout.labels ? std::llround(labels.at(picture, row, 0)) : box.label;
            candidates.push_back(box);
        }
        found[picture] = surestOf(std::move(candidates), layout.needsSuppression);
    }
    return found;
}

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

Tensor valuesBesideBoxes(const BoxLayout& layout, const std::vector<Tensor>& outputs,
                         std::size_t output)
{
    const auto [pictures, count] = countCandidates(layout, outputs[layout.boxes]);
    const auto rows = static_cast<std::int64_t>(pictures * count);
    const Tensor& values = outputs[output];
    const bool isDecoded =
        (output == layout.boxes || output == layout.scores || output == layout.labels)
        && !layout.hasExtrasIn(output);
    if (isDecoded || rows == 0 || values.size() % rows != 0
        || std::ranges::count(values.shape(), static_cast<std::int64_t>(count)) == 0)
        return Tensor::from<float>({0}, {});
    const std::int64_t width = static_cast<std::int64_t>(values.size()) / rows;
    const bool isInColumns = values.rank() == 3 && std::cmp_not_equal(values.shape()[1], count);
    Tensor table = (isInColumns ? transpose(values, {0, 2, 1}) : values).reshaped({rows, width});
    if (!layout.hasExtrasIn(output))
        return table;
    std::vector<std::int64_t> extras(std::max<std::int64_t>(width - layout.endOfFields, 0));
    std::iota(extras.begin(), extras.end(), layout.endOfFields);
    return take(table, 1, extras);
}

ObjectValues valuesOfObjects(const BoxLayout& layout, const std::vector<Tensor>& expected,
                             const std::vector<Tensor>& actual, std::size_t output, bool isSelected)
{
    const Tensor before = valuesBesideBoxes(layout, expected, output);
    const Tensor after = valuesBesideBoxes(layout, actual, output);
    if (before.size() == 0 || after.size() == 0 || (!isSelected && before.shape() != after.shape()))
        return {.values = {Tensor::from<float>({0}, {}), Tensor::from<float>({0}, {})}};
    const std::vector<std::vector<Box>> wanted = decodeBoxes(layout, expected);
    const std::vector<std::vector<Box>> got = isSelected ? decodeBoxes(layout, actual) : wanted;
    std::array<std::vector<std::int64_t>, 2> rows;
    std::vector<Box> boxes;
    for (std::size_t picture = 0; picture < std::min(wanted.size(), got.size()); ++picture) {
        const auto partners = matchBoxes(wanted[picture], got[picture]);
        for (std::size_t i = 0; i < partners.size(); ++i) {
            if (const std::optional<std::size_t> partner = partners[i]) {
                boxes.push_back(wanted[picture][i]);
                rows[0].push_back((picture * before.shape()[0] / wanted.size()) + boxes.back().row);
                rows[1].push_back((picture * after.shape()[0] / got.size())
                                  + got[picture][*partner].row);
            }
        }
    }
    return {{take(before, 0, rows[0]), take(after, 0, rows[1])}, std::move(boxes)};
}

} // namespace quantscope
