#include "engine/data/derived_source.h"
#include "engine/measure/evaluator.h"
#include "tests/support/plans.h"

using namespace quantscope;
using namespace quantscope::test;

namespace {

constexpr std::int64_t width = 4096;

/// Each row of its input gives 16 KiB of output.
Workspace widening()
{
    return workspaceOf(graphOf({ValueInfo::anyLength, 2}, {nodeOf("MatMul", {"x", "w"}, "y")},
                               {weightOf("w", {2, width})}));
}

/// Feeds with these numbers of rows, each labelled with its place.
std::shared_ptr<const SampleSource> feedsOf(const Workspace& workspace,
                                            const std::vector<std::int64_t>& rows)
{
    std::vector<Feed> feeds(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i)
        feeds[i] = {.inputs = {{"x", Tensor::from({rows[i], 2}, gaussian(2 * rows[i], i))}},
                    .names = {std::to_string(i)}};
    return holdFeeds(workspace.evaluationSource(), feeds);
}

QString placesIn(const SampleSource& source)
{
    QStringList places;
    const SampleSource::Reader next = source.read();
    for (std::size_t i = 0; i < source.feedCount(); ++i)
        places << QString::fromStdString(next().names.front());
    return places.join(' ');
}

} // namespace

class TestEvaluator : public QObject {
    Q_OBJECT
private slots:
    void theCacheKeepsToItsBudgetAndChangesNoFigure()
    {
        const Workspace workspace = widening();
        const Plan plan = workspace.plan(recipeOf("int4", "none"));
        const Candidate candidate{workspace.model(), plan, workspace.backend()};
        const auto samples = feedsOf(workspace, {1, 10, 10, 10, 10, 10});
        const auto budget = std::make_shared<MemoryBudget>(400'000);
        const Evaluator none(workspace.evaluator().model(), samples, openRuntime(),
                             std::make_shared<MemoryBudget>(0));
        const Evaluator some(workspace.evaluator().model(), samples, openRuntime(), budget);
        const Agreement::Sums expected = none.measure(candidate, {}).outputs.at(0).agreement.sums();
        for (int round = 0; round < 2; ++round)
            QCOMPARE(some.measure(candidate, {}).outputs.at(0).agreement.sums(), expected);
        // The short feed and two long ones: 21 rows.
        const auto drawn = [&budget] {
            return 400'000.0 - static_cast<double>(budget->bytesLeft());
        };
        VERIFY_NEAR(drawn(), 21.0 * width * 4, 1000);

        // Another set of samples takes the place of the older one, and gives it back when it goes.
        {
            const Evaluator other = some.on(feedsOf(workspace, {12}));
            other.fillCache({});
            VERIFY_NEAR(drawn(), 12.0 * width * 4, 1000);
        }
        QCOMPARE(drawn(), 0.0);
        QCOMPARE(some.measure(candidate, {}).outputs.at(0).agreement.sums(), expected);
    }

    void aShortFirstFeedDoesNotSetTheNumberOfTrialFeeds()
    {
        // A feed of 128 rows takes 2.1 MB, so nine fit the 19.5 MB, and the short one beside them.
        const Workspace workspace = widening();
        std::vector<std::int64_t> rows(64, 128);
        QCOMPARE(
            workspace.evaluator().on(feedsOf(workspace, rows)).forTrials({}).samples()->feedCount(),
            9U);
        rows.front() = 1;
        const Evaluator chosen = workspace.evaluator().on(feedsOf(workspace, rows)).forTrials({});
        QCOMPARE(placesIn(*chosen.samples()), "0 4 8 16 24 32 36 40 48 56");
    }

    void aStreamIsSplitInTwoStretches()
    {
        const auto samples = feedsOf(widening(), std::vector<std::int64_t>(6, 1));
        QCOMPARE(placesIn(*splitSamples(samples, false).heldOut), "3");
        const SampleSplit stream = splitSamples(samples, true);
        QCOMPARE(placesIn(*stream.fitting), "0 1 2 3");
        QCOMPARE(placesIn(*stream.heldOut), "4 5");
    }

    void wholeSourcesAreHeldOut()
    {
        QCOMPARE(chooseHeldOut({"a", "b", "c", "a", "b", "c", "b", "a"}),
                 (std::vector{false, true, false, false, true, false, true, false}));
    }

    void ofOneSourceRunsOfNeighboursAreHeldOut()
    {
        // 24 feeds make twelve runs of two, and every third run is held out.
        const std::vector<bool> isHeld = chooseHeldOut(std::vector<std::string>(24, "a"));
        QString marks;
        for (const bool held : isHeld)
            marks += held ? 'x' : '.';
        QCOMPARE(marks, "..xx....xx....xx....xx..");
    }

    void theLossIsTheShareOfNoise()
    {
        // Outputs that are all a tenth too large have a hundredth of the signal's power as noise.
        const Workspace workspace = workspaceOf(graphOf({1, 2}, {nodeOf("Neg", {"x"}, "y")}, {}));
        const Session tooLarge =
            workspace.runtime().load(graphOf({1, 2}, {nodeOf("Mul", {"x", "factor"}, "y")},
                                             {{"factor", Tensor::from<float>({}, {-1.1F})}}),
                                     Execution::Exact);
        const Comparison result = workspace.evaluator()
                                      .on(feedsOf(workspace, {1}))
                                      .measure(tooLarge, Execution::Exact, {});
        VERIFY_NEAR(result.loss, 0.01, 1e-6);
        QCOMPARE(present(result.answers).same, 1U);
    }
};

QTEST_APPLESS_MAIN(TestEvaluator)
#include "tst_evaluator.moc"
