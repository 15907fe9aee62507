// The longest gap between two turns of the real window's event loop, during each step of a user's
// work. A timer of 1 ms measures it, so time that other threads take from the window counts too.
// The rows that end in "answered" are the longest wait from an edit to its prediction on screen.
// Usage: bench_stalls MODEL DATA
#include "ui/shell/main_window.h"
#include "viewers/kit/plot_view.h"
#include "viewers/kit/theme.h"
#include "viewers/model/size_slider.h"
#include "viewers/tensor/map_canvas.h"

#include <QApplication>
#include <QComboBox>
#include <QElapsedTimer>
#include <QJsonArray>
#include <QJsonDocument>
#include <QKeyEvent>
#include <QTemporaryDir>

#include <iostream>

namespace {

using namespace quantscope;

class StallMeter {
public:
    explicit StallMeter(MainWindow& window)
        : m_window(window)
    {
        QObject::connect(&m_tick, &QTimer::timeout,
                         [this] { m_longest = std::max(m_longest, m_sinceTick.restart()); });
        m_tick.setTimerType(Qt::PreciseTimer);
        m_tick.start(1);
    }

    /// Takes `count` steps, each once the last has had 30 ms, and waits for all that they start.
    void measure(const char* name, int count, const std::function<void(int)>& step)
    {
        m_longest = 0;
        m_sinceTick.start();
        for (int i = 0; i < count; ++i) {
            step(i);
            spin();
        }
        while (m_window.isBusy())
            spin();
        spin();
        m_results.append(QJsonArray{name, m_longest});
    }

    /// Takes each step once the last has been answered, while whatever else it has started goes on.
    void measureAnswers(const char* name, int count, const std::function<void(int)>& step,
                        const std::function<bool()>& isAnswered)
    {
        qint64 longest = 0;
        for (int i = 0; i < count; ++i) {
            QElapsedTimer waited;
            waited.start();
            step(i);
            while (!isAnswered() && !waited.hasExpired(patienceMs))
                QApplication::processEvents(QEventLoop::WaitForMoreEvents);
            QApplication::processEvents(); // It is drawn in the next turn.
            longest = std::max(longest, waited.elapsed());
            for (int turn = 0; turn < 8; ++turn)
                spin();
        }
        while (m_window.isBusy())
            spin();
        m_results.append(QJsonArray{name, longest});
    }

    [[nodiscard]] QByteArray json() const
    {
        return QJsonDocument(m_results).toJson(QJsonDocument::Compact);
    }

private:
    static constexpr int patienceMs = 60'000;

    static void spin()
    {
        QEventLoop loop;
        QTimer::singleShot(30, &loop, &QEventLoop::quit);
        loop.exec();
    }

    MainWindow& m_window;
    QTimer m_tick;
    QElapsedTimer m_sinceTick;
    qint64 m_longest = 0;
    QJsonArray m_results;
};

void zoomVisiblePlot(const MainWindow& window, int key)
{
    const QList<PlotView*> plots = window.findChildren<PlotView*>();
    QKeyEvent press(QEvent::KeyPress, key, {});
    QApplication::sendEvent((*std::ranges::find_if(plots, &QWidget::isVisible))->currentWidget(),
                            &press);
}

void measureEdits(StallMeter& meter, MainWindow& window)
{
    Document& document = window.document();
    const Previews& previews = window.results().previews();
    const auto isPredicted = [&previews] { return previews.freshPrediction() != nullptr; };
    const auto layerAt = [&document](int i) {
        return static_cast<std::size_t>(i) * document.layers().size() / 20;
    };
    const LayerSchemes coarse{parseScheme("int4:block32", Role::Weight),
                              parseScheme("uint8", Role::Activation)};
    meter.measureAnswers(
        "applying a card to a layer, answered", 20,
        [&](int i) { document.apply(coarse, {layerAt(i)}); }, isPredicted);
    meter.measureAnswers(
        "switching a quantizer off, answered", 20,
        [&](int i) {
            const std::vector<QuantizerId> ids =
                quantizersOf(document.workspace().model(), layerAt(i));
            document.setQuantized(ids.at(i % ids.size()), false);
        },
        isPredicted);
    auto* slider = window.findChild<SizeSlider*>();
    emit window.findChild<QAction*>("refresh")->triggered();
    meter.measure("tracing quality against size", 0, {});
    slider->setSliderDown(true);
    meter.measureAnswers(
        "moving the size slider, answered", 20,
        [&](int i) { slider->setSliderPosition((i + 1) * slider->maximum() / 20); }, isPredicted);
    slider->setSliderDown(false);
    document.setRecipe({}, "Reset");
}

void zoomMap(const MainWindow& window, int step)
{
    QKeyEvent press(QEvent::KeyPress, step < 20 ? Qt::Key_Plus : Qt::Key_Minus, {});
    QApplication::sendEvent(window.findChild<MapCanvas*>(), &press);
}

} // namespace

int main(int argc, char** argv) // NOLINT(bugprone-exception-escape)
{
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
    QApplication::processEvents();
    Document& document = window.document();
    const auto trigger = [&window](const char* name) {
        window.findChild<QAction*>(name)->trigger();
    };
    const auto browse = [&document](int i) {
        document.setCurrentLayer(static_cast<std::size_t>(i) * document.layers().size() / 50);
    };

    StallMeter meter(window);
    meter.measure("opening", 1, [&](int) { window.open(argv[1]); });
    meter.measure("calibrating", 1, [&](int) { document.setData({argv[2]}); });
    if (!document.hasData())
        return 2;
    meter.measure("browsing the layers", 50, browse);
    QList<QComboBox*> views = window.findChildren<QComboBox*>("view");
    views.removeIf([](const QComboBox* box) { return !box->isVisible(); });
    meter.measure("changing views", 48, [&](int i) {
        QComboBox* box = views.at(i % views.size());
        box->setCurrentIndex((box->currentIndex() + 1) % box->count());
    });
    meter.measure("applying and undoing", 4, [&](int i) {
        if (i % 2 == 0)
            document.applyEverywhere(document.cards().front().schemes);
        else
            trigger("undo");
    });
    measureEdits(meter, window);
    meter.measure("reading a tensor", 1, [&](int) { trigger("showTensors"); });
    meter.measure("browsing the tensors", 50, browse);
    const std::span<const Layer> layers = document.layers();
    const auto largest = static_cast<std::size_t>(
        std::ranges::max_element(layers, {}, &Layer::weightBytes) - layers.begin());
    meter.measure("reading the largest weight", 1,
                  [&](int) { document.setCurrent({largest, QuantizerId{largest}}); });
    meter.measure("zooming into it", 40, [&](int i) { zoomMap(window, i); });
    meter.measureAnswers(
        "zooming into it, answered", 40, [&](int i) { zoomMap(window, i); },
        [&window] { return !window.isBusy(); });
    meter.measure("filling the overview", 1, [&](int) { trigger("showOverview"); });
    meter.measure("browsing the overview", 50, browse);
    meter.measure("zooming the overview", 12,
                  [&](int i) { zoomVisiblePlot(window, i < 6 ? Qt::Key_Plus : Qt::Key_Minus); });
    meter.measure("sweeping", 1, [&](int) { trigger("showSweep"); });

    const auto pressInGraph = [graph = window.findChild<QWidget*>("graph")](int key) {
        QKeyEvent press(QEvent::KeyPress, key, {});
        QApplication::sendEvent(graph, &press);
    };
    meter.measure("laying out the graph", 1, [&](int) { trigger("showGraph"); });
    meter.measure("opening all of its blocks", 1, [&](int) { trigger("openAll"); });
    meter.measure("moving through the graph", 60,
                  [&](int i) { pressInGraph(i < 30 ? Qt::Key_Down : Qt::Key_PageDown); });
    meter.measure("zooming the graph", 36,
                  [&](int i) { pressInGraph(i < 18 ? Qt::Key_Minus : Qt::Key_Plus); });
    std::cout << meter.json().toStdString() << '\n';
    return 0;
}
