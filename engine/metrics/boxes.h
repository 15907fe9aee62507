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
    bool hasOneScore = false; ///< Otherwise each class has a column, from `firstScore` to the end.
    std::optional<std::size_t> objectness;  ///< A column that multiplies every score.
    std::optional<std::size_t> labelColumn; ///< Beside the one score.
    std::optional<std::size_t> background;  ///< The class that means no object.
    Scoring scoring = Scoring::Probabilities;

    double threshold = 0.5;       ///< The least score of a box.
    bool needsSuppression = true; ///< Whether one object may have several boxes.
};

/// For each picture of the batch, its boxes with the surest first.
[[nodiscard]] std::vector<std::vector<Box>> decodeBoxes(const BoxLayout& layout,
                                                        const std::vector<Tensor>& outputs);

/// The layout of these outputs of a detector, if it is a known one. Their values help to tell.
[[nodiscard]] std::optional<BoxLayout> recognizeBoxes(const std::vector<NamedTensor>& outputs);

} // namespace quantscope
