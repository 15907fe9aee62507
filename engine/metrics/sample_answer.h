#pragma once

#include "engine/data/images/picture.h"
#include "engine/metrics/comparison.h"

namespace quantscope {

struct RankedClass {
    std::string name;
    double chance = 0; ///< From 0 to 1.
    bool isLabel = false;
};

struct MarkedBox {
    std::array<double, 4> corners{}; ///< Left, top, right and bottom, as shares of the picture.
    std::string name;
    double score = 0;
    bool isChanged = false; ///< Lost, among float's boxes, and new, among the others.
};

/// A mask, a picture or a heat map.
struct PicturePair {
    FloatAndQuantized<Picture> pictures;
    Picture difference;
    std::string meaning; ///< A sentence on how to read them.
};

/// The raw values of one output, as curves or else as heat maps.
struct OutputPair {
    std::string name;
    Sqnr sqnr;
    FloatAndQuantized<std::vector<double>> curves;
    std::optional<PicturePair> maps;
    std::string absence; ///< A sentence, where it has neither.
};

/// What both models make of one sample, in a form to be looked at. The task's metric fills in one
/// of `classes`, `boxes`, `tokens`, `pictures` and `sample.texts`, or none.
struct SampleAnswer {
    SampleResult sample;
    bool isTypical = false;
    std::string change; ///< A few words, such as "2 boxes lost"; may be empty.
    std::string text;   ///< The input, where it is text.

    FloatAndQuantized<std::vector<RankedClass>> classes;
    std::optional<FloatAndQuantized<std::vector<MarkedBox>>> boxes;
    FloatAndQuantized<std::vector<MarkedToken>> tokens;
    std::optional<PicturePair> pictures;
    std::vector<OutputPair> outputs;
};

/// Of two tensors for one sample.
[[nodiscard]] OutputPair pairOutputs(const std::string& name, const Tensor& expected,
                                     const Tensor& actual);

/// Nothing unless both are shaped as the same picture. They share the float picture's range.
[[nodiscard]] std::optional<PicturePair> pairPictures(const Tensor& expected, const Tensor& actual);

/// Of two lists of the pixels' classes, row by row.
[[nodiscard]] PicturePair pairMasks(const FloatAndQuantized<std::vector<std::int64_t>>& classes,
                                    std::int64_t width);

} // namespace quantscope
