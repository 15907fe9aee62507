#include "engine/workspace/about.h"
#include "ui/document/preferences.h"
#include "ui/shell/main_window.h"
#include "ui/widgets/path_field.h"
#include "viewers/kit/icons.h"
#include "viewers/kit/theme.h"
#include "viewers/kit/versions.h"

#include <QApplication>
#include <QCommandLineParser>
#include <QScreen>

#include <clocale>
#include <cstdio>

namespace {

using namespace quantscope;

constexpr int badUsage = 2;

struct Request {
    Path model;
    DataSettings data;
    bool sample = false;
    bool isAuto = false;
    bool sendsEvents = false;
};

int refuse(const QString& message)
{
    std::fputs(qPrintable("Error: " + message + '\n'), stderr);
    return badUsage;
}

/// Returns an exit code where there is no window to show. It needs no display to do so.
std::optional<int> parse(int argc, char** argv, Request& request)
{
    const QCoreApplication application(argc, argv);
    QCommandLineParser parser;
    parser.setApplicationDescription(
        "QuantScope: a quantization inspector for ONNX and GGUF models.");
    parser.addPositionalArgument(
        "MODEL", "The float model, its Hugging Face folder, a checkpoint, or a .qscope project.",
        "[MODEL]");
    parser.addOptions({{"data",
                        "Samples to calibrate on: a text, .npy, .npz or sound file, or a folder of "
                        "arrays, pictures or recordings.",
                        "PATH"},
                       {"eval-data", "Evaluate on these samples instead.", "PATH"},
                       {"sample", "Open the bundled sample, with its data."},
                       {"auto", "Search for the recipe once the model is open."},
                       {"events", "For programs: print a line once the window is shown."},
                       {{"h", "help"}, "Show this help."},
                       {{"v", "version"}, "Print the versions and the devices."}});
    if (!parser.parse(QCoreApplication::arguments()))
        return refuse(parser.errorText() + " See 'quantscope --help'.");
    if (parser.isSet("help"))
        parser.showHelp();
    if (parser.isSet("version")) {
        std::puts(versionReport({plotLibrary()}).c_str());
        return 0;
    }

    const QStringList models = parser.positionalArguments();
    request = {toPath(models.value(0)),
               {.calibration = toPath(parser.value("data")),
                .evaluation = toPath(parser.value("eval-data"))},
               parser.isSet("sample"),
               parser.isSet("auto"),
               parser.isSet("events")};
    if (models.size() + (request.sample ? 1 : 0) > 1)
        return refuse("Only one model can be open at a time.");
    if (request.isAuto && models.isEmpty() && !request.sample)
        return refuse("--auto needs a model.");
    if ((parser.isSet("data") && models.isEmpty())
        || (parser.isSet("eval-data") && !parser.isSet("data")))
        return refuse("--data needs a model, and --eval-data needs --data.");
    if (parser.isSet("data") && request.model.extension() == projectExtension)
        return refuse("A project names its own data, so --data cannot be given with one.");
    if (qEnvironmentVariableIsEmpty("DISPLAY") && qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY")
        && qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM"))
        return refuse("There is no display to open the window on. quantscope-cli needs none.");
    return std::nullopt;
}

} // namespace

int main(int argc, char** argv)
{
    QApplication::setApplicationName("QuantScope");
    QApplication::setApplicationVersion(QString::fromStdString(productVersion()));
    Request request;
    if (const std::optional<int> code = parse(argc, argv, request))
        return *code;

    const QApplication application(argc, argv);
    // Qt has just adopted the user's locale, but ONNX's libraries read numbers with the C one.
    std::setlocale(LC_NUMERIC, "C"); // NOLINT(concurrency-mt-unsafe): there is one thread so far.
    applyTheme(preferredTheme());
    QApplication::setWindowIcon(themedIcon("quantscope"));
    MainWindow window;
    // The title bar and a panel need room too.
    const bool fits =
        window.screen()->availableSize().shrunkBy({0, 60, 0, 0}).boundedTo(window.size())
        == window.size();
    if (!window.restoreLayout() && !fits)
        window.setWindowState(Qt::WindowMaximized);
    window.show();
    if (request.sendsEvents) {
        std::puts(R"({"event":"shown"})");
        std::fflush(stdout);
    }
    window.usePreferredRuntime();
    if (request.sample)
        window.openSample();
    else if (!request.model.empty())
        window.open(request.model, request.data);
    if (request.isAuto)
        window.startAutoOnceOpen();
    window.autosave().offer(&window);
    return QApplication::exec();
}
