#pragma once

#include "engine/tensor/tensor.h"

#include <array>
#include <optional>

namespace quantscope {

/// Two boxes of one class are the same object from this IoU on.
constexpr double sameBoxOverlap = 0.5;

struct Box {
    std::array<double, 4> corners{}; ///< The two lower coordinates, and then the two upper.
    double score = 0;
    std::int64_t label = 0;
    std::size_t row = 0; ///< Its place among the candidates of its picture.

    /// The IoU; 0 for boxes of different classes.
    [[nodiscard]] double overlapWith(const Box& other) const;
};

/// Where a detector's outputs hold its boxes. Outputs are known by their places.
struct BoxLayout {
    enum class Scoring { Probabilities, Softmax, Sigmoid };

    std::size_t boxes = 0;             ///< It has a row for each box.
    std::size_t scores = 0;            ///< Likewise. It may be the same output.
    std::optional<std::size_t> labels; ///< An output with the class of each box.
    bool hasBoxesInColumns = false;    ///< Of `boxes`: whether its last axis counts them.
    bool hasScoresInColumns = false;

    std::size_t firstCoordinate = 0;
    bool isCentered = false; ///< Whether the four are a centre and a size, and not two corners.
    std::size_t firstScore = 0;
    bool hasOneScore = false; ///< Otherwise each class has a column, from `firstScore` on.
    std::optional<std::size_t> objectness;  ///< A column that multiplies every score.
    std::optional<std::size_t> labelColumn; ///< Beside the one score.
    std::optional<std::size_t> background;  ///< The class that means no object.
    Scoring scoring = Scoring::Probabilities;

    double threshold = 0.5;       ///< The least score of a box.
    bool needsSuppression = true; ///< Whether one object may have several boxes.

    /// Where `boxes` has more fields after the scores, such as keypoints, the first of those.
    std::size_t endOfFields = 0;

    [[nodiscard]] bool hasExtrasIn(std::size_t output) const
    {
        return output == boxes && endOfFields > 0;
    }
};

/// For each picture of the batch, its boxes with the surest first.
[[nodiscard]] std::vector<std::vector<Box>> decodeBoxes(const BoxLayout& layout,
                                                        const std::vector<Tensor>& outputs);

/// Gives each float box, the surest first, the free box of its class that overlaps it most.
[[nodiscard]] std::vector<std::optional<std::size_t>> matchBoxes(const std::vector<Box>& before,
                                                                 const std::vector<Box>& after);

/// Returns what `output` holds besides the boxes and their scores, with a row for each candidate of
/// the batch. It is empty if there are no such rows.
[[nodiscard]] Tensor valuesBesideBoxes(const BoxLayout& layout, const std::vector<Tensor>& outputs,
                                       std::size_t output);

struct ObjectValues {
    std::array<Tensor, 2> values; ///< The float and the quantized model's, in a row for each box.
    std::vector<Box> boxes;       ///< The float model's.
};

/// Returns those rows for the boxes that the float model finds. If the model has selected its rows,
/// those of matching boxes are paired, and the others are left out.
[[nodiscard]] ObjectValues valuesOfObjects(const BoxLayout& layout,
                                           const std::vector<Tensor>& expected,
                                           const std::vector<Tensor>& actual, std::size_t output,
                                           bool isSelected);

/// The layout of these outputs of a detector, if it is a known one. Their values help to tell, and
/// so does whether the model selects its rows, by a TopK or an NMS.
[[nodiscard]] std::optional<BoxLayout> recognizeBoxes(const std::vector<NamedTensor>& outputs,
                                                      bool isSelected);

} // namespace quantscope
