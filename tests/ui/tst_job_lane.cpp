#include "ui/document/job_lane.h"

#include <QSignalSpy>
#include <QTest>

#include <latch>

using namespace quantscope;

namespace {

void waitUntilStopped(const Job& job)
{
    while (!job.stop.stop_requested())
        std::this_thread::yield();
}

} // namespace

class TestJobLane : public QObject {
    Q_OBJECT
private slots:
    void anOutdatedResultIsDropped()
    {
        JobLane lane;
        QStringList delivered;
        std::latch started(1);
        lane.start([&](const Job& job, const JobLane::Deliver& deliver) {
            started.count_down();
            waitUntilStopped(job);
            deliver([&] { delivered << "old"; });
        });
        started.wait();
        const std::thread::id gui = std::this_thread::get_id();
        lane.start([&](const Job& /*job*/, const JobLane::Deliver& deliver) {
            const bool ranElsewhere = std::this_thread::get_id() != gui;
            deliver([&, ranElsewhere] {
                delivered << (ranElsewhere && std::this_thread::get_id() == gui ? "new"
                                                                                : "wrong thread");
            });
        });
        QTRY_VERIFY(!lane.isBusy());
        QCOMPARE(delivered, QStringList{"new"});
    }

    void aFailureIsReportedAndACancellationIsNot()
    {
        JobLane lane;
        const QSignalSpy failures(&lane, &JobLane::failed);
        lane.start([](const Job& job, const JobLane::Deliver& /*deliver*/) {
            job.report("Waiting", 1, 4);
            waitUntilStopped(job);
            job.throwIfCancelled();
        });
        QTRY_COMPARE(lane.progress().total, 4U);
        lane.cancel();
        QTRY_VERIFY(!lane.isBusy());
        QCOMPARE(failures.count(), 0);

        lane.start([](const Job& /*job*/, const JobLane::Deliver& /*deliver*/) {
            throw std::bad_alloc();
        });
        QTRY_COMPARE(failures.count(), 1);
        QCOMPARE(failures.front().front().toString(), "There is not enough memory.");
    }
};

QTEST_GUILESS_MAIN(TestJobLane)
#include "tst_job_lane.moc"
