#pragma once

#include "engine/base/time_limit.h"

#include <QObject>

#include <condition_variable>
#include <mutex>
#include <thread>

namespace quantscope {

/// Runs jobs of one kind off the GUI thread. A new job stops the one before it, and whatever that
/// one still delivers is dropped. Destroying the lane stops its job and waits for it.
class JobLane : public QObject {
    Q_OBJECT
public:
    /// Has a step run on the GUI thread, unless a later job has been started by then.
    using Deliver = std::function<void(std::function<void()>)>;

    /// Runs on the lane's thread, so it may touch the window only through `Deliver`.
    using Work = std::function<void(const Job&, const Deliver&)>;

    explicit JobLane(QObject* parent = nullptr);
    ~JobLane() override;

    void start(Work work);

    /// Asks the job to stop. What it has finished is still delivered.
    void cancel() { m_stop.request_stop(); }

    /// Stops the job, and drops whatever it still delivers.
    void abandon();

    [[nodiscard]] bool isBusy() const { return m_busy; }
    [[nodiscard]] const Progress& progress() const { return m_progress; }
    [[nodiscard]] double secondsSpent() const { return secondsSince(m_start); }

signals:
    /// The job has started, moved on or ended.
    void changed();
    void failed(const QString& message);

private:
    void serve(const std::stop_token& closing);
    void run(const Work& work, const std::stop_token& stop, std::uint64_t number);

    // Only the GUI thread touches these.
    std::uint64_t m_latest = 0;
    bool m_busy = false;
    Progress m_progress;
    Deadline m_start;
    std::stop_source m_stop;

    std::mutex m_mutex;
    std::condition_variable_any m_wake;
    std::function<void()> m_waiting;
    std::jthread m_thread; ///< Last, so that it ends before what it uses.
};

} // namespace quantscope
