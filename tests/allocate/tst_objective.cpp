// Which of some recipes a search takes. Their figures are given, so nothing here is timed.
#include "engine/allocate/objective.h"
#include "engine/metrics/evidence.h"
#include "engine/metrics/grading.h"
#include "tests/support/helpers.h"

using namespace quantscope;
using namespace quantscope::test;

namespace {

/// A recipe that the task grades good from 25 dB on.
MeasuredRecipe pointOf(const char* name, std::uint64_t bytes, double speed, double decibels)
{
    MeasuredRecipe point{.bytes = bytes, .name = name, .speed = speed};
    point.figures.samples = 64;
    point.figures.loss = std::pow(10, -decibels / 10);
    point.figures.task.kind = TaskKind::Embedding;
    point.figures.task.loss = point.figures.loss / 2;
    point.figures.task.checks = {{.grade = decibels >= 25 ? Grade::Good : Grade::Poor}};
    return point;
}

MeasuredRecipe stored()
{
    return pointOf("stored", 260, 1, 45);
}

std::string chosen(const std::vector<MeasuredRecipe>& points, const SearchRequest& request = {})
{
    const Objective objective(request);
    return std::ranges::max(points, {},
                            [&objective](const MeasuredRecipe& point) {
                                return objective.rankOf(
                                    objective.standingOf(point, point.speed.value_or(1)));
                            })
        .name;
}

} // namespace

class TestObjective : public QObject {
    Q_OBJECT
private slots:
    void theFastestGoodRecipeWins()
    {
        QCOMPARE(chosen({stored(), pointOf("broken", 250, 3, 12), pointOf("fast", 260, 2, 26),
                         pointOf("careful", 260, 1.4, 40)}),
                 "fast");
    }

    void aSearchDoesNotCountOnAChangeBeingChance()
    {
        const auto keeping = [](const char* name, double speed, std::size_t kept) {
            MeasuredRecipe point = pointOf(name, 260, speed, 35);
            point.figures.task.checks = {checkShare(kept, 6, {.good = 95, .fair = 85}, "")};
            return point;
        };
        // Wilson's interval for 5 of 6 ends at 97%.
        const MeasuredRecipe lossy = keeping("five of six", 3, 5);
        QVERIFY(gradeQuality(lossy.figures).grade == Grade::Good);
        QCOMPARE(chosen({lossy, keeping("all six", 2, 6)}), "all six");
    }

    void atAboutThatSpeedTheMostAccurateWins()
    {
        QCOMPARE(chosen({pointOf("fast", 250, 2, 26), pointOf("rotated", 260, 1.9, 33)}),
                 "rotated");
    }

    void aFormThatIsClearlyFasterBeatsStoredWeightsOnceItIsGood()
    {
        QCOMPARE(
            chosen({stored(), pointOf("plain", 260, 1.4, 19), pointOf("mended", 260, 1.4, 26)}),
            "mended");
    }

    void aRecipeSlowerThanFloatNeverWins()
    {
        const std::vector points{stored(), pointOf("slow", 100, 0.4, 50)};
        QCOMPARE(chosen(points), "stored");
        QCOMPARE(chosen(points, {.preference = Preference::Size}), "stored");
    }

    void whereNoneIsFasterTheSmallestWins()
    {
        QCOMPARE(chosen({stored(), pointOf("hardly faster", 400, 1.05, 45)}), "stored");
    }

    void codesThatAreFittedToTextNeedAMargin()
    {
        std::vector points{pointOf("4 bits", 100, 2.3, 30), pointOf("8 bits", 160, 1.8, 31)};
        for (const auto& [point, kl] :
             {std::pair(&points.front(), 0.048), {&points.back(), 0.004}}) {
            point->figures.task.kind = TaskKind::Language;
            point->figures.task.loss = point->figures.task.figures[Figure::Kl] = kl;
        }
        QCOMPARE(chosen(points), "4 bits");
        points.front().recipe.recover.gptq = true;
        QCOMPARE(chosen(points), "8 bits");
    }

    void aSizeRulesOutWhatIsLarger()
    {
        const std::vector points{pointOf("large", 500, 3, 40), pointOf("small", 200, 2, 30)};
        QCOMPARE(chosen(points), "large");
        QCOMPARE(chosen(points, {.goals = {{Figure::Size, 300}}}), "small");
        QCOMPARE(chosen(points, {.preference = Preference::Size}), "small");
    }

    void aSpeedThatNoneHasIsNotReached()
    {
        const SearchRequest request{.goals = {{Figure::Speed, 4}}};
        const std::vector points{stored(), pointOf("fast", 260, 2, 30)};
        QCOMPARE(chosen(points, request), "fast");
        QVERIFY(!Objective(request).isReachedBy(points.back()));
    }
};

QTEST_APPLESS_MAIN(TestObjective)
#include "tst_objective.moc"
