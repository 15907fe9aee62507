#pragma once

#include "engine/allocate/measured_recipe.h"
#include "engine/allocate/request.h"

namespace quantscope {

/// Where a recipe stands, by prediction or by measurement.
struct Standing {
    double bytes = 0;
    double speed = 1;      ///< As a multiple of float's.
    double accuracyDb = 0; ///< The outputs' SQNR, or a language model's KL on the same scale.
    double marginDb = 0; ///< By how much it meets the goals of quality; negative if it misses one.
};

/// The one measure by which searches compare recipes.
class Objective {
public:
    /// Among the recipes that meet the goals, the value is
    /// `accuracy * min(dB, ample) + speed * ln(speed) - size * ln(bytes)`.
    struct Rates {
        double accuracy;
        double speed;
        double size;
        double ampleDb;
    };

    /// Higher is better. The goals that are met come first, and then the value.
    struct Rank {
        int goals = 0;
        double value = 0;

        auto operator<=>(const Rank&) const = default;
    };

    explicit Objective(const SearchRequest& request, Target target = defaultTarget);

    [[nodiscard]] const Rates& rates() const { return m_rates; }
    [[nodiscard]] std::optional<double> maxBytes() const { return m_maxBytes; }
    [[nodiscard]] bool hasQualityGoal() const { return !m_quality.empty(); }
    [[nodiscard]] bool hasGoalFor(Figure figure) const;
    [[nodiscard]] bool wantsBestOfSize() const;

    /// Throws if figures like these cannot say whether the goals are met.
    void requireJudgeable(const Comparison& figures) const;
    [[nodiscard]] bool isReachedBy(const MeasuredRecipe& point) const;

    [[nodiscard]] Standing standingOf(Noise noise, TaskKind task, double bytes, double speed) const;

    /// It keeps a margin for chance, since a search stops where a few samples happen to be lucky.
    [[nodiscard]] Standing standingOf(const MeasuredRecipe& point, double speed) const;

    [[nodiscard]] bool fits(const Standing& standing) const;
    [[nodiscard]] Rank rankOf(const Standing& standing) const;

    /// A sentence on why the recipe with that standing, the best of some, has been chosen.
    [[nodiscard]] std::string reasonFor(const Standing& standing) const;

private:
    [[nodiscard]] bool meetsQualityGoals(const Comparison& figures) const;
    [[nodiscard]] bool isAccurate(const MeasuredRecipe& point) const;

    SearchRequest m_request;
    double m_worthwhileSpeed;
    bool m_isForGguf;
    std::vector<Goal> m_quality;
    std::optional<double> m_maxBytes;
    std::optional<double> m_minSpeed;
    Rates m_rates{};
};

/// Returns "31.2 dB", or for a language model "a KL of 0.0041".
[[nodiscard]] std::string describeAccuracy(const Standing& standing, TaskKind task);

/// Sentences, where the samples behind the figures are too few to tell how others will fare.
[[nodiscard]] std::optional<std::string> whyUncertain(const MeasuredRecipe& point);

} // namespace quantscope
