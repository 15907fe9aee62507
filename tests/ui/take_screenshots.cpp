// Drives the real window on the sample, at 1366x768, and saves a picture of each page.
// Usage: take_screenshots FOLDER light|dark [PAGE...]
#include "tests/ui/window_driver.h"
#include "ui/document/preferences.h"

using namespace quantscope;
using namespace quantscope::test;

int main(int argc, char** argv) // NOLINT(bugprone-exception-escape)
{
    if (argc < 3)
        return 2;
    qputenv("QT_QPA_PLATFORM", "offscreen");
    becomeNewUser();
    const QApplication application(argc, argv);
    const QStringList arguments = QApplication::arguments();
    applyTheme(arguments[2] == "dark" ? Theme::Dark : Theme::Light);
    QDir().mkpath(arguments[1]);
    addRecentFile(sample("model.onnx"));

    WindowDriver user;
    const auto take = [&](const QString& page, QWidget* widget = nullptr) {
        QTest::qWait(300);
        if ((argc == 3 || arguments.mid(3).contains(page))
            && !(widget != nullptr ? widget : &user.window)
                    ->grab()
                    .save(arguments[1] + '/' + page + ".png"))
            throw failure("The picture of ", page.toStdString(), " could not be saved.");
    };
    take("welcome");
    user.trigger("openSample");
    take("compare");
    user.trigger("showTensors");
    take("tensors");
    user.trigger("showOverview");
    take("overview");
    user.trigger("auto");
    take("auto", user.awaitSearch());
    user.find<QDialog>()->close();
    user.trigger("undo");
    user.trigger("selectByPattern");
    user.type("block*.pw");
    user.choose("card0/weights/format", "int4");
    user.choose("card0/weights/granularity", "block 32");
    user.trigger("card0/applyToSelection");
    user.click(12);
    user.trigger("showRules");
    take("recipe");
    user.trigger("showSweep");
    take("sweep");

    user.trigger("showCompare");
    const std::array<std::array<const char*, 4>, 3> views{
        {{"SQNR against clip", "ranges, widest first", "distribution", "heat map"},
         {"codes in use", "SQNR against clip", "zero points", "against value"},
         {"range per channel", "codes in use", "per channel", "clipping, rounding"}}};
    for (std::size_t set = 0; set < views.size(); ++set) {
        for (const Topic topic : {Topic::Weights, Topic::Activations, Topic::Scales, Topic::Error})
            user.view(topic, views.at(set).at(static_cast<std::size_t>(topic)));
        take(QString("views%1").arg(set + 1));
    }
    user.trigger("addCard");
    user.trigger("addCard");
    user.trigger("columns");
    take("columns");
    for (const char* dialog : {"chooseData", "export"}) {
        user.trigger(dialog);
        take(dialog, user.find<QDialog>());
        user.find<QDialog>()->close();
    }

    user.trigger("card0/weights/type");
    user.type("int4:tensor");
    user.trigger("card0/applyToAll");
    user.trigger("diagnose");
    take("accuracy");
    user.find<QTabBar>("evidence")->setCurrentIndex(1);
    take("proof");
    take("tune", user.tune(0, 30));
    user.find<QDialog>()->close();
    for (const QString page : {"Graph", "Answers", "Runs"}) {
        user.trigger("show" + page);
        take(page.toLower());
    }
    user.trigger("showCompare");
    user.trigger("overlay");
    user.document().setRecoverySteps(parseRecoverySteps("equalize,gptq"));
    user.settle();
    take("recovered");
    return 0;
}
