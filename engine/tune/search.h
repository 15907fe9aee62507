#pragma once

#include "engine/allocate/allocator.h"
#include "engine/tune/attempts.h"

namespace quantscope {

/// Runs what an Allocator proposes, until nothing that is left promises more than the best run.
class Search {
public:
    /// All arguments must outlive this object.
    Search(const Workspace& workspace, const Recipe& start, const SearchRequest& request,
           bool hasEvidence, const Job& job, const std::function<void(const Tuning&)>& onUpdate);

    /// Once it is cancelled or its budget is spent, it returns the best that it has.
    [[nodiscard]] Tuning run();

private:
    [[nodiscard]] NamedRecipe named(const Recipe& recipe) const;
    const Attempts::Attempt& runPlainly(const Recipe& recipe);
    void requireFiniteFloat(const MeasuredRecipe& first) const;
    void allocate();
    bool runNextProposal(Allocator& allocator);
    [[nodiscard]] double runsOfHardest() const;
    [[nodiscard]] double runsToAllocate() const;
    [[nodiscard]] bool wantsFitting(const Recipe& recipe, const Standing& standing) const;
    /// Returns false if the recipe is refused.
    bool tryFitting(const Recipe& recipe, double speed);
    void fitTheBest();

    const Workspace& m_workspace;
    const SearchRequest& m_request;
    bool m_hasEvidence; ///< Whether the data can judge a recipe. Without that, it is only timed.
    const Job& m_job;
    Objective m_objective;
    Schedule m_schedule;
    std::vector<Approach> m_approaches;
    Attempts m_attempts;
    bool m_hasProposed = false;
    bool m_hasFitted = false;
    std::optional<Allocator> m_allocator;
};

} // namespace quantscope
