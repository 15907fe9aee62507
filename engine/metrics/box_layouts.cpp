#include "engine/data/input_roles.h"
#include "engine/metrics/boxes.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

namespace quantscope {
namespace {

using Fields = std::vector<std::vector<float>>;

/// For each field of the output, its value in every box.
Fields fieldsOf(const Tensor& output, std::size_t fields, std::size_t boxes, bool isInColumns)
{
    const std::vector<float> values = toVector<float>(output);
    Fields all(fields);
    for (std::size_t i = 0; i < values.size(); ++i)
        all[(isInColumns ? i / boxes : i) % fields].push_back(values[i]);
    return all;
}

bool liesInUnit(const std::vector<float>& values)
{
    return std::ranges::all_of(values, [](float value) { return value >= 0 && value <= 1; });
}

bool areWhole(const std::vector<float>& values)
{
    return std::ranges::all_of(values, [](float value) { return value == std::round(value); });
}

/// Whether nine in ten of the boxes end after they start.
bool areCorners(const Fields& fields, std::size_t first)
{
    std::size_t ordered = 0;
    for (std::size_t i = 0; i < fields[first].size(); ++i)
        ordered +=
            fields[first + 2][i] >= fields[first][i] && fields[first + 3][i] >= fields[first + 1][i]
            ? 1
            : 0;
    return 10 * ordered >= 9 * fields[first].size();
}

void readScoring(const Fields& classes, bool isDetr, BoxLayout& layout)
{
    const std::size_t boxes = classes.front().size();
    std::vector<std::size_t> wins(classes.size());
    std::size_t negative = 0;
    bool sumToOne = classes.size() > 1;
    for (std::size_t box = 0; box < boxes; ++box) {
        const auto best = std::ranges::max_element(
            classes, {}, [box](const auto& scores) { return scores[box]; });
        ++wins[best - classes.begin()];
        negative += (*best)[box] < 0 ? 1 : 0;
        const double sum = std::accumulate(
            classes.begin(), classes.end(), 0.0,
            [box](double soFar, const auto& scores) { return soFar + scores[box]; });
        sumToOne = sumToOne && std::abs(sum - 1) < 1e-2;
    }
    // Most candidates are no object. That is the first class or the last, if it is one at all.
    const std::size_t background = isDetr || wins.back() > wins.front() ? classes.size() - 1 : 0;
    const bool areProbabilities = std::ranges::all_of(classes, liesInUnit);
    const bool isSoftmax = areProbabilities
        ? sumToOne
        : classes.size() > 1 && (2 * wins[background] > boxes || 2 * negative < boxes);
    if (isSoftmax)
        layout.background = background;
    if (!areProbabilities)
        layout.scoring = isSoftmax ? BoxLayout::Scoring::Softmax : BoxLayout::Scoring::Sigmoid;
}

/// The first output, besides those that are taken, that `fits`.
std::optional<std::size_t> findOutput(const std::vector<NamedTensor>& outputs,
                                      std::initializer_list<std::size_t> taken,
                                      const std::function<bool(const NamedTensor&)>& fits)
{
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        if (std::ranges::count(taken, i) == 0 && isConvertible(outputs[i].tensor.dtype())
            && fits(outputs[i]))
            return i;
    }
    return std::nullopt;
}

std::optional<std::size_t> findLabels(const std::vector<NamedTensor>& outputs,
                                      const BoxLayout& layout, std::size_t boxes)
{
    return findOutput(outputs, {layout.boxes, layout.scores}, [boxes](const NamedTensor& output) {
        return output.tensor.size() == boxes && !mentions(output.name, {"num", "count", "ind"})
            && (!isFloating(output.tensor.dtype()) || mentions(output.name, {"label", "class"}));
    });
}

/// Boxes of four coordinates, with their scores in another output.
std::optional<BoxLayout> besideScores(const std::vector<NamedTensor>& outputs, std::size_t place)
{
    const auto& [name, boxes] = outputs[place];
    const std::int64_t count = boxes.shape()[boxes.rank() > 2 ? 1 : 0];
    const std::size_t all = boxes.size() / 4;
    const auto fits = [&](const NamedTensor& output) {
        const Tensor& tensor = output.tensor;
        return isFloating(tensor.dtype()) && tensor.rank() <= 3
            && std::ranges::count(tensor.shape(), count) > 0
            && (all == 0 || tensor.size() % all == 0);
    };
    std::optional<std::size_t> scores =
        findOutput(outputs, {place}, [&](const NamedTensor& output) {
            return fits(output) && mentions(output.name, {"score", "conf", "logit", "prob"});
        });
    scores = scores ? scores : findOutput(outputs, {place}, fits);
    if (!scores)
        return std::nullopt;
    const Tensor& scored = outputs[*scores].tensor;
    const std::size_t classes = all == 0 ? 1 : scored.size() / all;
    const bool isDetr = mentions(name, {"pred_boxes"});
    const Fields coordinates = fieldsOf(boxes, 4, count, false);
    BoxLayout layout{.boxes = place,
                     .scores = *scores,
                     .hasScoresInColumns = scored.rank() == 3 && scored.shape()[1] != count,
                     .isCentered = isDetr || !areCorners(coordinates, 0)};
    // Offsets from anchors that the model does not hold.
    if (layout.isCentered && !isDetr
        && std::ranges::any_of(coordinates[2], [](float width) { return width < 0; }))
        return std::nullopt;
    layout.labels = classes == 1 ? findLabels(outputs, layout, all) : std::nullopt;
    layout.needsSuppression = !isDetr && !layout.labels;
    readScoring(fieldsOf(scored, classes, count, layout.hasScoresInColumns), isDetr, layout);
    return layout;
}

/// Rows of two corners, a score and a class, as they are after NMS.
std::optional<BoxLayout> asList(const std::vector<NamedTensor>& outputs, std::size_t place)
{
    const Tensor& rows = outputs[place].tensor;
    const std::int64_t width = rows.shape().back();
    if (width < 5 || width > 7)
        return std::nullopt;
    const Fields fields = fieldsOf(rows, width, 1, false);
    const BoxLayout plain{.boxes = place,
                          .scores = place,
                          .firstScore = 4,
                          .hasOneScore = true,
                          .needsSuppression = false};
    std::vector<BoxLayout> layouts(width == 7 ? 2 : 1, plain);
    if (width == 5)
        layouts[0].labels = findLabels(outputs, plain, rows.size() / 5);
    else
        layouts[0].labelColumn = 5;
    if (width == 7) { // Both start with the picture's number: YOLOv7's, and then SSD's.
        layouts[0].firstCoordinate = 1;
        layouts[0].firstScore = 6;
        layouts[1].labelColumn = 1;
        layouts[1].firstScore = 2;
        layouts[1].firstCoordinate = 3;
    }
    const auto fitting = std::ranges::find_if(layouts, [&](const BoxLayout& layout) {
        return liesInUnit(fields[layout.firstScore]) && areCorners(fields, layout.firstCoordinate)
            && (layout.labelColumn ? areWhole(fields[*layout.labelColumn])
                                   : layout.labels.has_value());
    });
    return fitting != layouts.end() ? std::optional(*fitting) : std::nullopt;
}

/// A centre, a size and scores for each candidate: YOLOv8's in columns, and YOLOv5's in rows, with
/// an objectness before the classes.
std::optional<BoxLayout> asYolo(const std::vector<NamedTensor>& outputs, std::size_t place)
{
    const Tensor& table = outputs[place].tensor;
    if (table.rank() != 3 || table.size() == 0)
        return std::nullopt;
    const bool isInColumns = table.shape()[1] < table.shape()[2];
    const auto [width, count] = std::minmax(table.shape()[1], table.shape()[2]);
    if (width < 5)
        return std::nullopt;
    const Fields fields = fieldsOf(table, width, count, isInColumns);
    if (!std::all_of(fields.begin() + 4, fields.end(), liesInUnit)
        || std::min(std::ranges::min(fields[2]), std::ranges::min(fields[3])) < 0)
        return std::nullopt;
    BoxLayout layout{.boxes = place,
                     .scores = place,
                     .hasBoxesInColumns = isInColumns,
                     .hasScoresInColumns = isInColumns,
                     .isCentered = true,
                     .firstScore = 4,
                     .threshold = 0.25};
    if (!isInColumns && width > 5) {
        layout.objectness = 4;
        layout.firstScore = 5;
    }
    // Scores alone, such as a text recognizer's, have no coordinates that stand out.
    const bool isOnlyScores = std::all_of(fields.begin(), fields.begin() + 4, liesInUnit)
        && std::accumulate(fields.begin(), fields.end(), 0.0F,
                           [](float sum, const auto& field) { return sum + field.front(); })
            < 1.01F;
    return isOnlyScores ? std::nullopt : std::optional(layout);
}

} // namespace

std::optional<BoxLayout> recognizeBoxes(const std::vector<NamedTensor>& outputs)
{
    std::vector<std::size_t> order(outputs.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_partition(
        order, [&](std::size_t place) { return mentions(outputs[place].name, {"box"}); });
    for (const std::size_t place : order) {
        const Tensor& tensor = outputs[place].tensor;
        const Shape& shape = tensor.shape();
        const bool hasIdleAxis = shape.size() == 4 && (shape[1] == 1 || shape[2] == 1);
        if (!isFloating(tensor.dtype()) || shape.size() < 2 || (shape.size() > 3 && !hasIdleAxis))
            continue;
        std::optional<BoxLayout> layout;
        // One row of a few numbers is more likely to be class scores than a list of one box.
        const bool mayBeBoxes =
            shape.size() > 2 || shape[0] != 1 || mentions(outputs[place].name, {"box", "det"});
        if (mayBeBoxes)
            layout = shape.back() == 4 ? besideScores(outputs, place) : asList(outputs, place);
        layout = layout ? layout : asYolo(outputs, place);
        if (layout)
            return layout;
    }
    return std::nullopt;
}

} // namespace quantscope
