#pragma once

#include "engine/allocate/allocation.h"

namespace quantscope {

/// The usual miss of a whole model's prediction. An answer that no run confirms keeps it in hand.
constexpr double usualMissDb = 3;

/// Proposes the recipe that promises most, among all approaches, and learns from runs of what it
/// has proposed. An approach is allocated only once it could still be the best.
class Allocator {
public:
    struct Proposal {
        NamedRecipe named;
        Standing expected;
        Cost cost;
        std::size_t approach = 0;
        std::size_t place = 0;
    };

    /// The workspace must have data, and `objective` must outlive this object.
    Allocator(Workspace workspace, const std::vector<Approach>& approaches,
              const Objective& objective, Reach reach, const Job& job);

    /// Nothing once no recipe that is left promises clearly more than `best`.
    [[nodiscard]] std::optional<Proposal> next(const std::optional<Objective::Rank>& best,
                                               const Job& job);

    /// Corrects the predictions of the proposal's approach by what a run has shown, and returns the
    /// standing of that run.
    ///
    /// One timing scales the predicted speeds of a whole form, and later ones count only where they
    /// clearly contradict that. So noise cannot decide between the recipes of one form.
    Standing learn(const Proposal& proposal, const MeasuredRecipe& point);

    /// For a proposal that the model or the runtime has refused.
    void drop(const Proposal& proposal, const std::string& reason);

    /// A sentence for each approach that has not been run, with the reason.
    [[nodiscard]] std::vector<std::string> passedOver() const;

private:
    struct Candidate {
        Approach approach;
        Cost least;
        std::optional<Allocation> allocation;
        std::size_t first = 0;      ///< The places before it are not accurate enough,
        std::size_t end = SIZE_MAX; ///< and those from here on are too large.
        std::vector<std::size_t> tried;
        Standing correction{.speed = 0}; ///< Measured less predicted.
        std::string refusal;
    };

    [[nodiscard]] Standing expect(const Candidate& candidate, const Cost& cost) const;
    [[nodiscard]] std::optional<std::pair<std::size_t, Standing>> bestOf(
        const Candidate& candidate) const;

    Workspace m_workspace;
    const Objective& m_objective;
    Reach m_reach;
    TaskKind m_task;
    double m_floatTime;
    std::vector<Candidate> m_candidates;
    std::map<Form, double> m_speedFactors;
};

/// What an allocation expects to be best, with no run of any export and no timing.
struct FirstAnswer {
    NamedRecipe named;
    std::string explanation; ///< Sentences.
};

/// It keeps the target, the rules and the steps of recovery of `start`. The same model and data
/// give the same recipe. Without data it is the one that is safe for any model.
[[nodiscard]] FirstAnswer firstAnswer(const Workspace& workspace, const Recipe& start,
                                      const Job& job = {});

/// Such as "31.2 dB at 1.45 times float's speed and 2.7 MB".
[[nodiscard]] std::string describe(const Standing& standing, TaskKind task,
                                   const Destination& destination);

} // namespace quantscope
