#pragma once

#include "engine/base/time_limit.h"

namespace quantscope {

/// The clock of a search or a diagnosis. It stops the work when its budget is spent, and estimates
/// the time that is left from how long the work so far has taken.
///
/// Work is counted in runs: one is the building, loading and measuring of a whole export.
class Schedule {
public:
    /// `job` must outlive this object. Until `reserve()` is called there is no result to fall back
    /// on, so the work may overrun the budget by `graceOf()` it.
    Schedule(const Job& job, std::optional<double> budgetSeconds);

    /// For the work. It is stopped by the budget too, and adds the estimate to what it reports.
    [[nodiscard]] const Job& job() const { return m_job; }
    [[nodiscard]] double secondsSpent() const { return secondsSince(m_start); }

    /// Says how much work is expected after the present step.
    void expect(double runs) { m_expected = runs; }

    /// Ends the present step, and starts one that is a part of the expected work.
    void begin(std::string stage, double runs);

    /// Ends a step whose time bears no fixed relation to a run's, so that it does not set the pace.
    void endUnpaced();

    /// Stops the work so much earlier, to leave time for what follows it.
    void reserve(double seconds);

private:
    void report(const Progress& inner);

    const Job& m_outer;
    std::optional<double> m_budget;
    Deadline m_start = Deadline::clock::now();
    TimeLimit m_limit;
    Job m_job;

    std::string m_stage;
    double m_done = 0;
    double m_present = 0;
    double m_expected = 0;
    double m_secondsAtStep = 0;
    std::string m_innerStage;
    double m_secondsAtInnerStage = 0;
};

} // namespace quantscope
