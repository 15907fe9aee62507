#pragma once

#include "engine/tune/tuning.h"

namespace quantscope {

/// A form that gains less speed than this is not worth a larger or less accurate model.
constexpr double worthwhileSpeed = 1.25;

/// Recipes that have this share of the fastest one's speed count as about as fast.
constexpr double nearSpeed = 0.8;

/// Up to this multiple of a size counts as the same size.
constexpr double nearSize = 1.01;

/// What a worthwhile form must keep of its speed once it has been made accurate.
constexpr double leastFastSpeed = 1.05;

/// Where no speed is gained, nothing makes up for noisy outputs, even if the task forgives them.
/// A search without a goal then wants this SQNR too, with the margin for chance.
constexpr double defaultMinSqnrDb = 31;

[[nodiscard]] bool meetsDefaultSqnr(const Comparison& figures);

/// The speed that a search goes by. Stored weights are float's own once they are loaded, whatever a
/// timing says, and integers are taken to pay on a target that cannot be timed.
[[nodiscard]] double assumedSpeed(const MeasuredRecipe& point);

/// Judges recipes by what a search is asked for.
class Objective {
public:
    explicit Objective(const SearchRequest& request);

    [[nodiscard]] bool hasQualityGoal() const { return !m_quality.empty(); }
    [[nodiscard]] std::optional<double> maxBytes() const { return m_maxBytes; }

    /// Whether a model's speed can decide for it.
    [[nodiscard]] bool valuesSpeed() const
    {
        return m_request.preference == Preference::Speed || m_minSpeed;
    }

    [[nodiscard]] bool hasGoalFor(Figure figure) const;

    /// Throws if figures like these cannot say whether the goals are met.
    void requireJudgeable(const Comparison& figures) const;

    /// With a margin for chance, since a search stops where a few samples happen to be lucky.
    [[nodiscard]] bool isAccurate(const MeasuredRecipe& point) const;

    [[nodiscard]] bool meetsSizeAndSpeed(const MeasuredRecipe& point) const;
    [[nodiscard]] bool isReachedBy(const MeasuredRecipe& point) const;

    /// The loss as decibels: higher is better.
    [[nodiscard]] double accuracyOf(const MeasuredRecipe& point) const;

    /// The same, and one more for every 4% of speed.
    [[nodiscard]] double scoreOf(const MeasuredRecipe& point) const;

    struct Choice {
        const MeasuredRecipe* point;
        std::string reason;      ///< A sentence.
        bool isForSpeed = false; ///< If so, no choice of stored weights would replace it.
    };

    /// There must be a point.
    [[nodiscard]] Choice choose(std::vector<const MeasuredRecipe*> points) const;

private:
    [[nodiscard]] bool fits(const MeasuredRecipe& point) const;
    [[nodiscard]] bool meetsQualityGoals(const Comparison& figures) const;
    [[nodiscard]] Choice chooseAmongAccurate(std::vector<const MeasuredRecipe*> points,
                                             bool hasFastForm) const;

    SearchRequest m_request;
    std::vector<Goal> m_quality;
    std::optional<double> m_maxBytes;
    std::optional<double> m_minSpeed;
};

/// Sentences, where the samples behind the figures are too few to tell how others will fare.
[[nodiscard]] std::optional<std::string> whyUncertain(const MeasuredRecipe& point);

} // namespace quantscope
