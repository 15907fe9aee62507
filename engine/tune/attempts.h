#pragma once

#include "engine/allocate/objective.h"
#include "engine/diagnose/schedule.h"
#include "engine/measure/evaluator.h"
#include "engine/tune/tuning.h"

#include <deque>

namespace quantscope {

/// The recipes that a search has run on its held-out samples, and the best of them so far.
class Attempts {
public:
    struct Manner {
        bool isTimed = true;
        bool isFinalFit = false; ///< Whether to fit on all samples, as the export will.
        /// Judges the run, and is called again whenever its figures have changed.
        std::function<Standing(const MeasuredRecipe&)> judge;
    };

    struct Attempt {
        MeasuredRecipe point;
        Manner manner;
        Standing standing;
        double seconds = 0;
        bool isConfirmed = false;
    };

    /// `whole` is the workspace that the answer will be exported from. All arguments must outlive
    /// this object.
    Attempts(const Workspace& whole, const Objective& objective, Schedule& schedule,
             const std::function<void(const Tuning&)>& onUpdate);

    /// Splits the samples. Without it, recipes are only sized and timed.
    void holdSamplesOut();

    /// Calibrated on the samples to fit to, and evaluating on the others.
    [[nodiscard]] const Workspace& fitted() const { return m_fitted; }

    /// Runs the recipe on as many held-out samples as make a quick trial. One that has been run is
    /// only judged again. The result lives as long as this object.
    const Attempt& run(const NamedRecipe& named, Manner manner);

    /// For a search that has run nothing, since it was cancelled or the model is too large.
    void addUnmeasured(const NamedRecipe& named, const Job& job);

    /// Adds a sentence to the log of decisions.
    void note(std::string decision) { m_decisions.push_back(std::move(decision)); }

    /// The same for one that also belongs in the explanation of the answer.
    void explain(const std::string& decision)
    {
        m_reasons += ' ' + m_decisions.emplace_back(decision);
    }

    [[nodiscard]] bool isEmpty() const { return m_attempts.empty(); }
    [[nodiscard]] const Attempt& best() const { return m_attempts[placeOfBest()]; }

    /// Runs the best on all held-out samples, and sizes its real export. It returns false if that
    /// had been done already.
    bool confirmTheBest();

    [[nodiscard]] Tuning summary() const;

private:
    [[nodiscard]] std::size_t placeOfBest() const;
    void measure(Attempt& attempt, const Evaluator& judge);

    const Workspace& m_whole;
    const Objective& m_objective;
    Schedule& m_schedule;
    const std::function<void(const Tuning&)>& m_onUpdate;
    Workspace m_fitted;
    Evaluator m_judge;
    std::deque<Attempt> m_attempts;
    std::vector<std::string> m_decisions;
    std::string m_reasons;
};

} // namespace quantscope
