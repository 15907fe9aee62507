// Does the whole job in the real window on a model of one's own, and saves a picture of each page.
// It uses the display that is set, such as Xvfb's.
// Usage: tour FOLDER MODEL CALIBRATION EVALUATION [CLASSES [QUANTIZED]]
#include "tests/ui/window_driver.h"
#include "ui/pages/runs_table.h"
#include "viewers/kit/theme.h"

using namespace quantscope;
using namespace quantscope::test;

int main(int argc, char** argv) // NOLINT(bugprone-exception-escape)
{
    if (argc < 5)
        return 2;
    becomeNewUser();
    const QApplication application(argc, argv);
    const QStringList arguments = QApplication::arguments();
    const Path folder = toPath(arguments[1]);
    std::filesystem::create_directories(folder);
    applyTheme(Theme::Light);
    WindowDriver user;
    user.patienceMs = 1'800'000;
    const auto take = [&](const QString& page, QWidget* dialog = nullptr) {
        for (const QSize size : {QSize(1920, 1080), QSize(1366, 768)}) {
            for (const auto& [theme, name] :
                 {std::pair(Theme::Dark, "dark"), {Theme::Light, "light"}}) {
                applyTheme(theme);
                user.window.resize(size);
                for (int turn = 0; turn < 4; ++turn) // Each change is drawn in a turn of its own.
                    QTest::qWait(60);
                (dialog != nullptr ? dialog : &user.window)
                    ->grab()
                    .save(QString("%1/%2-%3-%4.png")
                              .arg(arguments[1], page, QString::number(size.width()), name));
            }
        }
    };

    user.window.open(
        argv[2],
        {.calibration = argv[3], .evaluation = argv[4], .classes = toPath(arguments.value(5))});
    user.settle();
    take("compare");
    if (user.find<QAbstractButton>("cause")->isVisible())
        user.press("cause");
    take("cause");
    user.trigger("showTensors");
    take("tensors");
    user.trigger("showGraph");
    take("graph");
    user.table()->sortByColumn(Column::Harm, Qt::DescendingOrder);
    user.click(0);
    user.trigger("openAll");
    take("graph-open");
    user.table()->sortByColumn(Column::Number, Qt::AscendingOrder);
    user.trigger("showAccuracy");
    take("accuracy");
    user.trigger("showAnswers");
    take("answers");

    user.trigger("showRuns");
    if (argc > 6)
        user.answer("audit", argv[6]);
    user.trigger("auto");
    take("auto", user.awaitSearch());
    user.press("toRuns");
    const std::vector<RecipeRun> runs = user.document().runs().runs;
    for (const RecipeRun& run : runs) {
        if (run.samples > 0 && !run.isOnPart)
            user.find<RunsTable>()->choose(run.number, true);
    }
    user.settle();
    take("runs");
    for (const QString page : {"Rules", "Compare", "Tensors"}) {
        user.trigger("show" + page);
        take(page.toLower() + "-after");
    }
    user.trigger("export");
    take("export", user.find<ExportDialog>());
    user.find<ExportDialog>()->close();
    std::puts(qPrintable(user.exportTo(folder / "export.onnx").section('\n', 0, 4)));
    return 0;
}
