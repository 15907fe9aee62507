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
    // Before a sigmoid, all the logits of such a candidate are negative, whichever is the highest.
    const bool isSoftmax = areProbabilities ? sumToOne : classes.size() > 1 && 2 * negative < boxes;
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

/// Where the rows of a list have their corners, their score and their class.
struct ListOrder {
    std::size_t corners = 0;
    std::size_t score = 0;
    std::size_t label = 0;
};

/// The commonest come first: Ultralytics', YOLOv7's, and that of SSD and PaddleDetection.
constexpr std::array listOrders{ListOrder{.corners = 0, .score = 4, .label = 5},
                                ListOrder{.corners = 0, .score = 5, .label = 4},
                                ListOrder{.corners = 2, .score = 1, .label = 0},
                                ListOrder{.corners = 2, .score = 0, .label = 1},
                                ListOrder{.corners = 1, .score = 0, .label = 5},
                                ListOrder{.corners = 1, .score = 5, .label = 0}};

double meanOf(const std::vector<float>& values)
{
    return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

/// Rows of a box, a score and a class in any order, as they are after NMS. The picture's number may
/// come before them, and anything after them.
std::optional<BoxLayout> asList(const std::vector<NamedTensor>& outputs, std::size_t place,
                                bool isSelected)
{
    const Tensor& rows = outputs[place].tensor;
    const auto width = static_cast<std::size_t>(rows.shape().back());
    if (width < 5 || (width > 7 && !isSelected))
        return std::nullopt;
    const Fields fields = fieldsOf(rows, width, 1, false);
    const BoxLayout plain{.boxes = place,
                          .scores = place,
                          .firstScore = 4,
                          .hasOneScore = true,
                          .needsSuppression = false};
    std::vector<BoxLayout> layouts;
    if (width == 5) {
        layouts.push_back(plain);
        layouts[0].labels = findLabels(outputs, plain, rows.size() / 5);
    }
    for (const std::size_t first : {1, 0}) {
        if (first + 6 > width || (first == 1 && !areWhole(fields[0])))
            continue;
        for (const ListOrder& order : listOrders) {
            BoxLayout& layout = layouts.emplace_back(plain);
            layout.firstCoordinate = first + order.corners;
            layout.firstScore = first + order.score;
            layout.labelColumn = first + order.label;
            layout.endOfFields = first + 6 < width ? first + 6 : 0;
        }
    }
    // Classes that are all 0 or 1 would pass for scores, so whole scores are the last resort.
    std::ranges::stable_partition(
        layouts, [&](const BoxLayout& layout) { return !areWhole(fields[layout.firstScore]); });
    for (BoxLayout& layout : layouts) {
        const std::size_t first = layout.firstCoordinate;
        layout.isCentered = !areCorners(fields, first);
        const bool hasBoxes = !layout.isCentered
            || (isSelected
                && std::min(std::ranges::min(fields[first + 2]),
                            std::ranges::min(fields[first + 3]))
                    >= 0);
        if (hasBoxes && liesInUnit(fields[layout.firstScore])
            && (layout.labelColumn ? areWhole(fields[*layout.labelColumn])
                                   : layout.labels || isSelected))
            return layout;
    }
    return std::nullopt;
}

/// An objectness rises together with a class, and the classes beside it are seldom near 0. In a
/// transposed YOLOv8, the first score is a class like the others.
bool mayStartWithObjectness(std::span<const std::vector<float>> scores)
{
    // Under an objectness the classes add up to about 1, so the best is seldom as low as the first.
    constexpr float silence = 0.02F;
    // These two lie far apart, so that noise cannot make one score seem to stand alone.
    constexpr float sureScore = 0.5F;
    constexpr float unlikelyScore = 0.1F;
    const std::size_t count = scores.front().size();
    std::size_t silent = 0;
    std::size_t sure = 0;
    std::size_t sureAlone = 0;
    for (std::size_t box = 0; box < count; ++box) {
        const auto scoreOf = [box](const std::vector<float>& field) { return field[box]; };
        const float best = scoreOf(*std::ranges::max_element(scores.subspan(1), {}, scoreOf));
        const auto [lower, higher] = std::minmax({scoreOf(scores.front()), best});
        silent += best < silence ? 1 : 0;
        sure += higher > sureScore ? 1 : 0;
        sureAlone += higher > sureScore && lower < unlikelyScore ? 1 : 0;
    }
    return 2 * silent <= count || 2 * sureAlone <= sure;
}

/// A centre, a size and scores for each candidate: YOLOv8's in columns, and YOLOv5's in rows, with
/// an objectness before the classes. Keypoints, an angle or a mask's coefficients may follow.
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
    if (!liesInUnit(fields[4])
        || std::min(std::ranges::min(fields[2]), std::ranges::min(fields[3])) < 0)
        return std::nullopt;
    // Candidates lie all over the picture, so their centres average about a half of it. Scores
    // alone, such as a text recognizer's or a tagger's, average much less.
    if (std::min(meanOf(fields[0]), meanOf(fields[1])) < 0.3)
        return std::nullopt;
    // Most candidates are no object. Only the classes after an objectness may all be likely.
    const auto isScore = [isInColumns](const std::vector<float>& field) {
        return liesInUnit(field) && (!isInColumns || meanOf(field) < 0.35);
    };
    const auto end = std::find_if_not(fields.begin() + 5, fields.end(), isScore) - fields.begin();
    BoxLayout layout{.boxes = place,
                     .scores = place,
                     .hasBoxesInColumns = isInColumns,
                     .hasScoresInColumns = isInColumns,
                     .isCentered = true,
                     .firstScore = 4,
                     .threshold = 0.25,
                     .endOfFields = static_cast<std::size_t>(end < width ? end : 0)};
    if (!isInColumns && end > 5
        && mayStartWithObjectness({fields.begin() + 4, fields.begin() + end})) {
        layout.objectness = 4;
        layout.firstScore = 5;
    }
    return layout;
}

/// Whether every row adds up to one, which no boxes do.
bool rowsAddUpToOne(const Tensor& tensor)
{
    const std::vector<float> values = toVector<float>(tensor);
    const auto width = static_cast<std::size_t>(tensor.shape().back());
    for (auto row = values.begin(); row != values.end(); row += width) {
        if (std::abs(std::accumulate(row, row + width, 0.0) - 1) > 1e-2)
            return false;
    }
    return !values.empty();
}

} // namespace

std::optional<BoxLayout> recognizeBoxes(const std::vector<NamedTensor>& outputs, bool isSelected)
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
        if (rowsAddUpToOne(tensor))
            continue;
        if (mayBeBoxes)
            layout = shape.back() == 4 ? besideScores(outputs, place)
                                       : asList(outputs, place, isSelected);
        layout = layout ? layout : asYolo(outputs, place);
        if (layout)
            return layout;
    }
    return std::nullopt;
}

} // namespace quantscope
