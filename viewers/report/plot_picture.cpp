#include "viewers/report/plot_picture.h"

#include "viewers/kit/legend.h"
#include "viewers/kit/plot_view.h"
#include "viewers/kit/theme.h"
#include "viewers/kit/words.h"
#include "viewers/layer/compare_view.h"
#include "viewers/layer/plot_panel.h"
#include "viewers/tensor/tensor_view.h"

#include <QApplication>
#include <QBoxLayout>
#include <QBuffer>
#include <QLabel>

namespace quantscope {
namespace {

QString schemesText(const LayerAnalysis& card)
{
    QStringList parts;
    if (card[Part::Weight].analysis)
        parts << CompareView::tr("weights %1").arg(toQString(card.schemes.weights, Role::Weight));
    if (card[Part::Output].analysis)
        parts << CompareView::tr("activations %1")
                     .arg(toQString(card.schemes.activations, Role::Activation));
    return parts.join(", ");
}

void prepare(QWidget& page)
{
    page.setAttribute(Qt::WA_DontShowOnScreen);
    page.setPalette(paletteFor(false));
}

QByteArray grab(QWidget& page, QSize size)
{
    page.setFixedSize(size);
    page.show();
    QApplication::sendPostedEvents(nullptr, QEvent::LayoutRequest);
    for (PlotView* plot : page.findChildren<PlotView*>())
        plot->flush();
    for (MapCanvas* canvas : page.findChildren<MapCanvas*>()) {
        const TensorMap& map = *canvas->scene().map;
        const QSize points = canvas->resolution();
        canvas->setPatch(
            std::make_shared<MapPatch>(map.reduce(map.whole(), points.height(), points.width())));
    }
    QBuffer png;
    page.grab().save(&png, "PNG");
    return png.data();
}

} // namespace

QByteArray overviewPicture(const ModelGlance& model)
{
    QWidget page;
    prepare(page);
    auto* view = new OverviewView;
    (new QVBoxLayout(&page))->addWidget(view);
    view->setModel(model);
    return grab(page, {1200, 640});
}

QByteArray plotPicture(const PlotData& plot)
{
    QWidget page;
    prepare(page);
    auto* view = new PlotView;
    (new QVBoxLayout(&page))->addWidget(view);
    view->setPlot(plot);
    return grab(page, {900, 280});
}

QByteArray tensorPicture(const QString& title, const TensorScene& scene, Role role)
{
    QWidget page;
    prepare(page);
    auto* view = new TensorView;
    (new QVBoxLayout(&page))->addWidget(view);
    view->title()->setText(title);
    view->setScene(scene, role, scene.map->peak(MapPatch::Float));
    return grab(page, {1200, 560});
}

QByteArray layerPicture(const QString& title, const std::vector<LayerAnalysis>& cards)
{
    QWidget page;
    prepare(page);
    auto* heading = new QLabel(title);
    heading->setTextFormat(Qt::PlainText);
    heading->setFont(
        QFont(heading->font().family(), heading->font().pointSize() + 3, QFont::DemiBold));
    auto* legend = new Legend;
    auto* view = new CompareView;
    auto* layout = new QVBoxLayout(&page);
    layout->addWidget(heading);
    layout->addWidget(legend);
    layout->addWidget(view, 1);

    std::vector<CardResult> results;
    std::vector<Legend::Entry> entries{{floatSlot, CompareView::tr("float")}};
    for (const LayerAnalysis& card : cards) {
        // A picture has no use for handles.
        results.push_back(
            {.slot = static_cast<int>(results.size()), .analysis = card, .isFile = true});
        entries.push_back({results.back().slot, schemesText(card)});
        for (PartAnalysis& part : results.back().analysis.parts)
            part.needsData = false; // A picture has no use for a button.
    }
    legend->setEntries(std::move(entries));
    view->setResults(std::move(results));
    for (PlotPanel* panel : view->panels())
        panel->hideControls();

    return grab(page, {1200, 760});
}

std::string drawWithoutDisplay(const std::function<std::string()>& draw)
{
    qputenv("QT_QPA_PLATFORM", "offscreen");
    qputenv("QT_SCALE_FACTOR", "1.5");
    // Qt's remarks on the missing desktop mean nothing to someone who asked for a file.
    qInstallMessageHandler(
        [](QtMsgType type, const QMessageLogContext& /*context*/, const QString& text) {
            if (type == QtFatalMsg)
                std::fputs(qPrintable(text + '\n'), stderr);
        });
    std::string program = "quantscope";
    std::array<char*, 2> arguments{program.data(), nullptr};
    int count = 1;
    const QApplication application(count, arguments.data());
    applyTheme(Theme::Light);

    return draw();
}

std::string drawLayerPicture(const std::string& title, const std::vector<LayerAnalysis>& cards)
{
    return drawWithoutDisplay([&] { return layerPicture(toQString(title), cards).toStdString(); });
}

} // namespace quantscope
