#pragma once

#include "engine/diagnose/schedule.h"
#include "engine/diagnose/strategies.h"
#include "engine/measure/evaluator.h"
#include "engine/tune/objective.h"

#include <deque>

namespace quantscope {

/// The recipes that a search has run on its held-out samples, and the best of them so far.
class Attempts {
public:
    /// `whole` is the workspace that the answer will be exported from. All arguments must outlive
    /// this object.
    Attempts(const Workspace& whole, const Objective& objective, Schedule& schedule,
             const std::function<void(const Tuning&)>& onUpdate);

    /// Splits the samples. Without it, recipes are only sized and timed.
    void holdSamplesOut();

    [[nodiscard]] const Workspace& whole() const { return m_whole; }

    /// Calibrated on the samples to fit to, and evaluating on the others.
    [[nodiscard]] const Workspace& fitted() const { return m_fitted; }

    struct Manner {
        std::optional<double> speed; ///< Where it is known already.
        bool isFinalFit = false;     ///< Whether to fit on all samples, as the export will.
        bool isOnAllHeldOut = false; ///< Otherwise on as many as make a quick trial.
        bool isCandidate = true;     ///< Otherwise it is listed, but is not the answer.
    };

    /// Runs the strategy, unless it has been run. What it gives lives as long as this object.
    const MeasuredRecipe& run(const Strategy& strategy, const Manner& manner);

    /// The same, but null where the model or the runtime does not take the strategy.
    const MeasuredRecipe* runIfPossible(const Strategy& strategy, const Manner& manner);

    /// Lists the point, but never as the answer.
    void ruleOut(const MeasuredRecipe& point);

    /// For a search that has run nothing, since it was cancelled or the model is too large.
    void addUnmeasured(const Strategy& strategy, const Job& job);

    [[nodiscard]] bool isEmpty() const { return m_attempts.empty(); }
    [[nodiscard]] Objective::Choice best() const;

    /// Runs the best on all held-out samples, and sizes its real export, until that leaves it the
    /// best.
    void confirmTheBest();

    [[nodiscard]] Tuning summary() const;

private:
    struct Attempt {
        MeasuredRecipe point;
        Manner manner;
        double seconds = 0;
        bool isSized = false;
    };

    [[nodiscard]] Attempt& attemptOf(const MeasuredRecipe& point);
    void measure(Attempt& attempt);

    const Workspace& m_whole;
    const Objective& m_objective;
    Schedule& m_schedule;
    const std::function<void(const Tuning&)>& m_onUpdate;
    Workspace m_fitted;
    Evaluator m_judge;
    std::deque<Attempt> m_attempts;
};

} // namespace quantscope
