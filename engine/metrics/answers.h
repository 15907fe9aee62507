#pragma once

#include <cstddef>

namespace quantscope {

/// In percent, or in points.
struct Interval {
    double lower = 0;
    double upper = 0;
};

/// Wilson's interval for the share `hits` of `count`. The usual `z` makes it one of 95%.
[[nodiscard]] Interval confidenceInterval(std::size_t hits, std::size_t count,
                                          double z = 1.959963984540054);

/// The classes that a float model and its quantized form put first, sample by sample.
struct Answers {
    std::size_t count = 0;
    std::size_t same = 0; ///< Both models give the same class.

    /// These need labels.
    std::size_t floatRight = 0;
    std::size_t broken = 0; ///< Right in the float model alone.
    std::size_t mended = 0; ///< Right in the quantized model alone.

    void merge(const Answers& other);

    [[nodiscard]] std::size_t quantizedRight() const { return floatRight - broken + mended; }
    [[nodiscard]] double percent(std::size_t part) const;

    /// McNemar's exact test, two-sided: the chance of so uneven a split into broken and mended if
    /// the two models were equally good.
    [[nodiscard]] double pValue() const;
    [[nodiscard]] bool differSignificantly() const { return pValue() < 0.05; }
};

} // namespace quantscope
