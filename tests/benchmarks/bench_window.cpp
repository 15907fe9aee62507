// From a change on a card to finished plots, in the real window, on a model's largest layer.
// Usage: bench_window [benchmark options] MODEL DATA
#include "ui/shell/main_window.h"
#include "viewers/kit/theme.h"

#include <QApplication>
#include <QTemporaryDir>
#include <benchmark/benchmark.h>

#include <algorithm>

namespace {

using namespace quantscope;

/// Counts the times that a plot is painted.
class PaintCounter : public QObject {
public:
    int paints = 0;

    bool eventFilter(QObject* watched, QEvent* event) override
    {
        paints += event->type() == QEvent::Paint && watched->objectName() == "canvas" ? 1 : 0;
        return false;
    }
};

/// Returns once the results are in, and the plots have been drawn and painted.
void settle(MainWindow& window)
{
    while (window.isBusy())
        QApplication::processEvents(QEventLoop::WaitForMoreEvents);
    for (int turn = 0; turn < 3; ++turn)
        QApplication::processEvents();
}

void add(MainWindow& window, const char* scheme, Role role)
{
    const auto time = [&window, scheme, role](benchmark::State& state) {
        const LayerSchemes before{parseScheme("uint8:tensor", Role::Weight),
                                  parseScheme("int8", Role::Activation)};
        LayerSchemes after = before;
        (role == Role::Weight ? after.weights : after.activations) = parseScheme(scheme, role);
        for ([[maybe_unused]] const auto iteration : state) {
            state.PauseTiming();
            window.document().setCard(0, before);
            settle(window);
            PaintCounter counter;
            qApp->installEventFilter(&counter);
            state.ResumeTiming();
            window.document().setCard(0, after);
            settle(window);
            if (counter.paints < 4) {
                state.SkipWithError("the four plots were not painted");
                break;
            }
        }
    };
    benchmark::RegisterBenchmark(
        concat(role == Role::Weight ? "weights " : "activations ", scheme).c_str(), time)
        ->UseRealTime()
        ->Unit(benchmark::kMillisecond)
        ->Iterations(3);
}

} // namespace

int main(int argc, char** argv) // NOLINT(bugprone-exception-escape)
{
    benchmark::Initialize(&argc, argv);
    if (argc != 3)
        return 2;
    const QTemporaryDir home;
    qputenv("XDG_CONFIG_HOME", home.path().toLocal8Bit());
    qputenv("XDG_DATA_HOME", home.path().toLocal8Bit());
    qputenv("QT_QPA_PLATFORM", "offscreen");
    const QApplication application(argc, argv);
    applyTheme(Theme::Light);
    MainWindow window;
    window.show();
    window.open(argv[1], {argv[2]});
    settle(window);
    if (!window.document().hasData())
        return 2;
    const std::span<const Layer> layers = window.document().layers();
    window.document().setCurrentLayer(std::ranges::max_element(layers, {}, &Layer::weightBytes)
                                      - layers.begin());

    for (const char* scheme :
         {"int8:tensor", "int8:channel", "int4:block32", "int8:channel:p99.9", "int8:tensor:p99.99",
          "int8:channel:entropy", "int8:tensor:entropy", "int8:channel:mse", "int4:channel:mse",
          "int4:tensor:mse", "uint4:channel:mse", "int4:block32:mse"})
        add(window, scheme, Role::Weight);
    for (const char* scheme : {"uint8:p99.99", "uint8:mse", "uint8:entropy"})
        add(window, scheme, Role::Activation);
    benchmark::RunSpecifiedBenchmarks();
    return 0;
}
