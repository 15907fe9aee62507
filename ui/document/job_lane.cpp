#include "ui/document/job_lane.h"

#include <QElapsedTimer>

#include <sys/resource.h>

#include <algorithm>
#include <utility>

namespace quantscope {
namespace {

constexpr int progressIntervalMs = 50;
constexpr int niceness = 10;

} // namespace

JobLane::JobLane(QObject* parent)
    : QObject(parent)
    , m_thread([this](const std::stop_token& closing) { serve(closing); })
{
}

JobLane::~JobLane()
{
    cancel();
}

void JobLane::start(Work work)
{
    cancel();
    m_stop = {};
    m_busy = true;
    m_progress = {};
    m_start = Deadline::clock::now();
    {
        const std::scoped_lock lock(m_mutex);
        m_waiting = [this, work = std::move(work), stop = m_stop.get_token(), number = ++m_latest] {
            run(work, stop, number);
        };
    }
    m_wake.notify_one();
    emit changed();
}

void JobLane::abandon()
{
    if (m_busy)
        start([](const Job&, const Deliver&) {});
}

void JobLane::serve(const std::stop_token& closing)
{
    // On Linux this is of the calling thread, and of the workers that it starts. With every core
    // busy, the window still gets one at once.
    setpriority(PRIO_PROCESS, 0, std::min(getpriority(PRIO_PROCESS, 0) + niceness, PRIO_MAX - 1));
    while (true) {
        std::unique_lock lock(m_mutex);
        m_wake.wait(lock, closing, [this] { return m_waiting != nullptr; });
        if (closing.stop_requested())
            return;
        const std::function<void()> next = std::exchange(m_waiting, nullptr);
        lock.unlock();
        next();
    }
}

void JobLane::run(const Work& work, const std::stop_token& stop, std::uint64_t number)
{
    const Deliver deliver = [this, number](std::function<void()> step) {
        QMetaObject::invokeMethod(
            this,
            [this, number, step = std::move(step)] {
                if (number == m_latest)
                    step();
            },
            Qt::QueuedConnection);
    };
    std::string stage;
    QElapsedTimer sinceReport;
    const auto report = [&](const Progress& progress) {
        if (progress.stage == stage && !sinceReport.hasExpired(progressIntervalMs))
            return;
        stage = progress.stage;
        sinceReport.start();
        deliver([this, progress] {
            m_progress = progress;
            emit changed();
        });
    };

    QString problem;
    try {
        work({report, stop}, deliver);
    } catch (const std::exception& exception) {
        if (const Error error = Error::from(exception); error.kind() != Error::Kind::Cancelled)
            problem = QString::fromUtf8(error.what());
    }
    deliver([this, problem] {
        m_busy = false;
        emit changed();
        if (!problem.isEmpty())
            emit failed(problem);
    });
}

} // namespace quantscope
