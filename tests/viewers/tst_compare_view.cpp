#include "engine/backends/cpu/cpu_backend.h"
#include "tests/support/graphs.h"
#include "tests/support/helpers.h"
#include "tests/support/plots.h"
#include "viewers/kit/plot_view.h"
#include "viewers/kit/words.h"
#include "viewers/layer/compare_view.h"
#include "viewers/layer/plot_panel.h"

#include <QComboBox>
#include <QPushButton>
#include <QSignalSpy>
#include <QWheelEvent>

using namespace quantscope;
using namespace quantscope::test;

namespace {

/// A MatMul whose 8 channels have the greatest magnitudes 127, 254 and so on.
std::vector<CardResult> twoCards(const char* output = "y")
{
    std::vector<float> values = gaussian(4096);
    for (std::size_t channel = 0; channel < 8; ++channel)
        values[channel] = 127 * static_cast<float>(channel + 1);
    const Model model(graphOf({1, 512}, {{"MatMul", {"x", "w"}, {output}}},
                              {{"w", Tensor::from({512, 8}, values)}}));
    Scope scope(Detail::Plots);
    for (const View& view : allViews()) {
        if (view.figure != ViewKind::CodesUnlike)
            widen(scope, view, {});
    }
    std::vector<CardResult> cards;
    for (const char* scheme : {"int8:tensor", "int8:channel"})
        cards.push_back(
            {static_cast<int>(cards.size()),
             analyzeLayer(model, model.layers().front(), {parseScheme(scheme, Role::Weight), {}},
                          nullptr, scope, *makeCpuBackend())});
    return cards;
}

QWidget* canvasOf(const PlotView* plot)
{
    return plot->findChild<QWidget*>("canvas");
}

void turnWheel(const PlotView* plot, int notches)
{
    const QPointF middle = canvasOf(plot)->rect().center();
    QWheelEvent event(middle, middle, {}, {0, 120 * notches}, {}, {}, Qt::NoScrollPhase, false);
    QApplication::sendEvent(canvasOf(plot), &event);
}

} // namespace

class TestCompareView : public QObject {
    Q_OBJECT
private slots:
    void init()
    {
        m_view = std::make_unique<CompareView>();
        m_view->resize(1000, 600);
        m_view->setResults(twoCards());
        m_view->show();
        QVERIFY(QTest::qWaitForWindowExposed(m_view.get()));
        for (PlotView* each : m_view->plots())
            each->flush();
    }

    void cleanup() { m_view.reset(); }

    void drawsEachCardsScales()
    {
        const std::vector<PlotSeries>& drawn = plot(2)->drawn();
        QCOMPARE(drawn.size(), 2U);
        QCOMPARE(drawn[0].values, std::vector(8, 8.0));
        QCOMPARE(drawn[1].values, (std::vector<double>{1, 2, 3, 4, 5, 6, 7, 8}));
    }

    void zoomingSharpensTheBinsAndLosesNoCount()
    {
        const double coarse = plot(0)->drawn().front().step;
        turnWheel(plot(0), 12);
        QVERIFY(plot(0)->drawn().front().step < coarse);
        for (const PlotSeries& series : plot(0)->drawn())
            QCOMPARE(totalOf(series), 4096.0);
        turnWheel(plot(0), -40);
        QVERIFY(!plot(0)->zoom());
    }

    void plotsOverChannelsShareZoomAndCursor()
    {
        turnWheel(plot(2), 2);
        QVERIFY(plot(2)->zoom());
        QCOMPARE(plot(3)->zoom(), plot(2)->zoom());
        QVERIFY(!plot(0)->zoom());
        QTest::mouseDClick(canvasOf(plot(3)), Qt::LeftButton);
        QVERIFY(!plot(2)->zoom());

        // The axis starts 60 pixels in and ends 14 before the edge; this is its sixth eighth.
        QWidget* canvas = canvasOf(plot(3));
        const QPointF at(60 + ((canvas->width() - 74) * 5.5 / 8), 40);
        QMouseEvent move(QEvent::MouseMove, at, at, Qt::NoButton, {}, {});
        QApplication::sendEvent(canvas, &move);
        QCOMPARE(plot(2)->readout(), (QStringList{"output channel 5", "A  8", "B  6"}));
        QCOMPARE(plot(0)->readout(), QStringList());
    }

    void theZoomOutlastsAnEditButNotAnotherLayer()
    {
        turnWheel(plot(0), 3);
        const PlotView::Zoom zoom = plot(0)->zoom();
        m_view->setResults(twoCards());
        QCOMPARE(plot(0)->zoom(), zoom);
        m_view->setMode(CompareView::Mode::Columns);
        QCOMPARE(plot(1)->zoom(), zoom);
        m_view->setResults(twoCards("other"));
        QVERIFY(!plot(1)->zoom());
    }

    void columnsShowOneCardEachInEveryView()
    {
        m_view->setMode(CompareView::Mode::Columns);
        QCOMPARE(m_view->plots().size(), 4U);
        auto* views = m_view->panels().front()->findChild<QComboBox*>();
        for (int row = 0; row < views->count(); ++row) {
            views->setCurrentIndex(row);
            const PlotData& shown = plot(1)->plot();
            const View& view = m_view->panels().front()->view();
            QCOMPARE(shown.placeholder.isEmpty(),
                     view.part == Part::Weight && view.figure != ViewKind::CodesUnlike);
            QVERIFY(!shown.xLabel.isEmpty() && !shown.yLabel.isEmpty());
            for (const PlotSeries& series : shown.series)
                QCOMPARE(series.hidden, series.slot == 0);
        }
    }

    void anEmptyViewOffersWhatWouldFillIt()
    {
        const QSignalSpy requests(m_view.get(), &CompareView::dataRequested);
        VERIFY_CONTAINS(plot(1)->plot().placeholder, "on data");
        QTest::mouseClick(plot(1)->findChild<QPushButton*>(), Qt::LeftButton);
        QCOMPARE(requests.count(), 1);
    }

    void numbersAreShort()
    {
        QCOMPARE(shortNumber(0.012345), "0.0123");
        QCOMPARE(shortNumber(1.2e-5), "1.2e-5");
        QCOMPARE(shortNumber(999.9), "1k");
        QCOMPARE(shortNumber(-45'600'000), "-45.6M");
    }

private:
    [[nodiscard]] PlotView* plot(std::size_t index) const { return m_view->plots().at(index); }

    std::unique_ptr<CompareView> m_view;
};

QTEST_MAIN(TestCompareView)
#include "tst_compare_view.moc"
