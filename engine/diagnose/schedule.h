#pragma once

#include "engine/base/job.h"

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace quantscope {

/// The clock of a search or a diagnosis. It stops the work when its budget is spent, and estimates
/// the time that is left from how long the work so far has taken.
///
/// Work is counted in runs: one is the building, loading and measuring of a whole export.
class Schedule {
public:
    /// `job` must outlive this object.
    Schedule(const Job& job, std::optional<double> budgetSeconds);

    /// For the work. It is stopped by the budget too, and adds the estimate to what it reports.
    [[nodiscard]] const Job& job() const { return m_job; }
    [[nodiscard]] double secondsSpent() const;

    /// Says how much work is expected after the present step.
    void expect(double runs) { m_expected = runs; }

    /// Ends the present step, and starts one that is a part of the expected work.
    void begin(std::string stage, double runs);

    /// Stops the work so much earlier, to leave time for what follows it.
    void reserve(double seconds);

    /// Runs `work`, and returns whether that has ended by itself, and not by being stopped.
    [[nodiscard]] static bool completes(const std::function<void()>& work);

private:
    void report(const Progress& inner);
    void watch(const std::stop_token& closing);

    const Job& m_outer;
    std::optional<double> m_budget;
    std::chrono::steady_clock::time_point m_start = std::chrono::steady_clock::now();
    std::stop_source m_stop;
    std::stop_callback<std::function<void()>> m_onCancel;
    Job m_job;

    std::string m_stage;
    double m_done = 0;
    double m_present = 0;
    double m_expected = 0;
    double m_secondsAtStep = 0;

    std::mutex m_mutex;
    std::condition_variable_any m_changed;
    double m_reserved = 0;
    std::jthread m_watcher; ///< Last, so that it ends before what it uses.
};

} // namespace quantscope
