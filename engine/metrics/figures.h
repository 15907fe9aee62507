// The table of the figures by which a whole model is measured. Flags, goals, JSON keys, the axes of
// the Runs page and the limits of the verdict all come from it.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace quantscope {

struct Comparison;

enum class Grade { Good, Fair, Poor };

/// "good", "fair" or "poor".
[[nodiscard]] std::string_view nameOf(Grade grade);

/// The worst values that are still good and fair. Their order tells which way is better.
struct Limits {
    double good = 0;
    double fair = 0;

    /// NaN is poor.
    [[nodiscard]] Grade gradeOf(double value) const;
};

/// Each has a row in figures.cpp, in this order.
enum class Figure { Sqnr, Drop, Size, Agreement, Cosine, Kl, WordErrorRate, SameOutputs, Speed };
using FigureValues = std::map<Figure, double>;

struct FigureInfo {
    Figure figure = Figure::Sqnr;
    std::string_view key;   ///< In JSON and in saved projects.
    std::string_view label; ///< As it stands inside a sentence.
    std::string_view article = "a";
    std::string_view unit; ///< It may be empty.
    double unitSize = 1;   ///< How much of the value one unit is, such as the bytes of a MB.
    int decimals = 2;
    double greatest = 100; ///< The highest goal that the window offers, in units.
    bool isHigherBetter = true;

    std::string_view flag;
    std::string_view flagValue; ///< What the help calls the flag's value.
    std::string_view meaning;   ///< For the flag's help.

    /// The verdict's limits, unless the task has its own. For size and speed, which the verdict
    /// does not grade, `good` is only the goal that the window suggests.
    Limits limits;

    /// Reads a figure of quality. It is null for size and speed.
    std::optional<double> (*read)(const Comparison&) = nullptr;
    /// Returns sentences that say why `read` gives nothing.
    std::string (*whyMissing)(const Comparison&) = nullptr;

    [[nodiscard]] bool isOfQuality() const { return read != nullptr; }
};

[[nodiscard]] std::span<const FigureInfo> allFigures();
[[nodiscard]] const FigureInfo& infoOf(Figure figure);
[[nodiscard]] Figure parseFigure(std::string_view key);

/// A figure that is infinite, as the SQNR of an exact output is, is kept as plus or minus this.
constexpr double endlessFigure = 1000;

/// Every figure of quality that the comparison has.
[[nodiscard]] FigureValues figuresOf(const Comparison& comparison);

/// Such as "31.2 dB" or "1.45×".
[[nodiscard]] std::string describe(Figure figure, double value);

/// The worst value of a figure that is accepted, by a search or by a threshold of `compare`.
struct Goal {
    Figure figure = Figure::Sqnr;
    double value = 30;

    [[nodiscard]] bool isMetBy(double measured) const;
};

/// "an SQNR of at least 30 dB".
[[nodiscard]] std::string describe(const Goal& goal);

/// "an SQNR of at least 30 dB and a size of at most 2 MB"; for none, "a good verdict".
[[nodiscard]] std::string describeGoals(const std::vector<Goal>& goals);

} // namespace quantscope
