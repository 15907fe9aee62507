#pragma once

#include "engine/base/time_limit.h"
#include "engine/workspace/workspace.h"

namespace quantscope {

/// Returns the seconds by which a job may overrun its budget to get its first result.
[[nodiscard]] double graceOf(double budgetSeconds);

/// The error of a job whose budget and grace have run out before it had any result.
[[nodiscard]] Error budgetTooShort();

/// The time that a whole command may take, from the opening of its model to its last file.
class Budget {
public:
    /// Starts the clock. Without `seconds` there is no limit, and nothing here has any effect.
    explicit Budget(std::optional<double> seconds)
        : m_seconds(seconds)
    {
    }

    /// Runs `work`, without which there is no result. Throws `budgetTooShort()` if the budget and
    /// its grace run out first.
    void insistOn(const Job& job, const std::function<void(const Job&)>& work) const;

    /// Returns the workspace with no more samples than there is time to run, by a timing of the
    /// float model. Its warnings say so if any are left out.
    [[nodiscard]] Workspace fitted(const Workspace& workspace, const Job& job);

    /// Returns the seconds that are left, less those for so many runs over the fitted data.
    [[nodiscard]] std::optional<double> secondsLeft(double passesToSpare = 0) const;
    [[nodiscard]] std::optional<Deadline> deadline() const;

private:
    std::optional<double> m_seconds;
    Deadline m_start = Deadline::clock::now();
    double m_secondsPerPass = 0;
};

} // namespace quantscope
