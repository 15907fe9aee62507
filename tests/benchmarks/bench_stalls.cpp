// The longest gap between two turns of the real window's event loop, during each step of a user's
// work. A timer of 1 ms measures it, so time that other threads take from the window counts too.
// Usage: bench_stalls MODEL DATA
#include "ui/shell/main_window.h"
#include "viewers/kit/plot_view.h"
#include "viewers/kit/theme.h"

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

    [[nodiscard]] QByteArray json() const
    {
        return QJsonDocument(m_results).toJson(QJsonDocument::Compact);
    }

private:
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
    meter.measure("filling the overview", 1, [&](int) { trigger("showOverview"); });
    meter.measure("browsing the overview", 50, browse);
    meter.measure("zooming the overview", 12,
                  [&](int i) { zoomVisiblePlot(window, i < 6 ? Qt::Key_Plus : Qt::Key_Minus); });
    meter.measure("sweeping", 1, [&](int) { trigger("showSweep"); });

    // Harm would start a diagnosis, which on the deepest model takes longer than all the rest.
    auto* colouring = window.findChild<QComboBox*>("colouring");
    colouring->setCurrentIndex(2);
    emit colouring->activated(2);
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
