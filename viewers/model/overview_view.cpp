#include "viewers/model/overview_view.h"

#include "viewers/kit/legend.h"
#include "viewers/kit/plot_frame.h"
#include "viewers/kit/plot_links.h"
#include "viewers/kit/plot_view.h"
#include "viewers/kit/words.h"

#include <QGridLayout>
#include <QLabel>

#include <numeric>

namespace quantscope {
namespace {

using FigureOf = std::function<double(const LayerGlance&)>;

PlotSeries seriesOf(const ModelGlance& model, int slot, const QString& name,
                    const FigureOf& figureOf)
{
    PlotSeries series{.slot = slot, .start = 0.5, .name = name};
    for (const std::optional<LayerGlance>& layer : model.layers) {
        const double figure = layer ? figureOf(*layer) : NAN;
        series.values.push_back(std::isfinite(figure) ? figure : NAN);
    }
    return series;
}

PlotData blankPlot(const ModelGlance& model, const QString& yLabel)
{
    PlotData plot{PlotData::Kind::PerChannel, OverviewView::tr("layer"), yLabel};
    plot.link = "layers";
    plot.stepNames = model.names;
    plot.isPickable = true;
    if (model.current)
        plot.markers.push_back(
            {floatSlot, static_cast<double>(*model.current + 1), PlotMarker::Kind::Pick});
    return plot;
}

PlotData magnitudesOf(const ModelGlance& model, TensorGlance LayerGlance::* tensor)
{
    PlotData plot = blankPlot(model, OverviewView::tr("magnitude"));
    plot.yIsPowerOfTwo = true;
    constexpr std::size_t rows = Magnitudes::endExponent - Magnitudes::leastExponent;
    HeatMap map{{0.5, static_cast<double>(model.layers.size()) + 0.5},
                {Magnitudes::leastExponent, Magnitudes::endExponent},
                model.layers.size(),
                rows,
                {}};
    Stretch filled{Magnitudes::endExponent, Magnitudes::leastExponent};
    for (const std::optional<LayerGlance>& layer : model.layers) {
        const Magnitudes magnitudes = layer ? (*layer.*tensor).magnitudes : Magnitudes();
        map.cells.insert(map.cells.end(), magnitudes.shares.begin(), magnitudes.shares.end());
        for (int row = 0; row < std::ssize(magnitudes.shares); ++row) {
            // A few tiny values say nothing, but a few large ones set the scale.
            if (magnitudes.shares.at(row) > 0.005)
                filled.first = std::min<double>(filled.first, Magnitudes::leastExponent + row - 1);
            if (magnitudes.shares.at(row) > 0)
                filled.end = std::max<double>(filled.end, Magnitudes::leastExponent + row + 2);
        }
    }
    const HeatWindow whole{map.x, filled.size() > 0 ? filled : Stretch{-8, 2}};
    plot.heat = {floatSlot, std::move(map), whole, std::nullopt, 0.4};
    PlotSeries reach =
        seriesOf(model, recipeSlot, OverviewView::tr("codes"), [tensor](const LayerGlance& layer) {
            return std::log2((layer.*tensor).reach.upper);
        });
    reach.least = seriesOf(model, recipeSlot, {}, [tensor](const LayerGlance& layer) {
                      return std::log2((layer.*tensor).reach.lower);
                  }).values;
    plot.series.push_back(std::move(reach));
    return plot;
}

double dbOf(const std::optional<Sqnr>& sqnr)
{
    // Beyond this only float32's own rounding is left, and such a figure would flatten the rest.
    constexpr double exactDb = 130;
    return sqnr && sqnr->rank() < exactDb ? sqnr->rank() : NAN;
}

PlotData qualityOf(const ModelGlance& model)
{
    PlotData plot = blankPlot(model, OverviewView::tr("SQNR (dB)"));
    for (std::size_t i = 0; i < model.cards.size(); ++i)
        plot.series.push_back(seriesOf(
            model, model.cards[i].first, model.cards[i].second, [i](const LayerGlance& layer) {
                return i < layer.cards.size() ? dbOf(layer.cards[i]) : NAN;
            }));
    if (model.cards.empty()) {
        plot.series.push_back(
            seriesOf(model, recipeSlot, OverviewView::tr("weights"),
                     [](const LayerGlance& layer) { return dbOf(layer.weight.sqnr); }));
        if (model.hasData)
            plot.series.push_back(
                seriesOf(model, 2, OverviewView::tr("inputs"),
                         [](const LayerGlance& layer) { return dbOf(layer.input.sqnr); }));
    }
    return plot;
}

PlotData bytesOf(const ModelGlance& model)
{
    PlotData plot = blankPlot(model, OverviewView::tr("bytes of weights"));
    plot.startsAtZero = true;
    for (const auto& [slot, name, bytes] :
         {std::tuple(floatSlot, OverviewView::tr("float"), &LayerGlance::floatBytes),
          std::tuple(recipeSlot, OverviewView::tr("stored"), &LayerGlance::storedBytes)}) {
        PlotSeries series = seriesOf(model, slot, name, [member = bytes](const LayerGlance& layer) {
            return static_cast<double>(layer.*member);
        });
        const double total =
            std::accumulate(series.values.begin(), series.values.end(), 0.0,
                            [](double sum, double each) { return sum + std::fmax(each, 0); });
        series.name += ' ' + bytesText(static_cast<std::uint64_t>(total));
        plot.series.push_back(std::move(series));
    }
    return plot;
}

} // namespace

OverviewView::OverviewView(QWidget* parent)
    : QWidget(parent)
    , m_links(new PlotLinks(this))
{
    const QString magnitudes = tr("Darker cells hold more of the layer's values. The band reaches "
                                  "from the finest step of its codes to the greatest code: what "
                                  "lies below rounds to zero, and what lies above is clipped.");
    const std::array<std::pair<QString, QString>, 4> cells{
        {{tr("Weights"), magnitudes},
         {tr("Activations"), magnitudes},
         {tr("SQNR"),
          tr("The power of each layer's weights over that of their errors; of its input, where it "
             "has no weights.")},
         {tr("Size"), tr("The bytes of each layer's weights, with their scales.")}}};
    auto* grid = new QGridLayout(this);
    grid->setContentsMargins({});
    grid->setSpacing(8);
    for (const auto& [title, explanation] : cells) {
        const auto cell = static_cast<int>(m_plots.size());
        PlotFrame* frame = m_frames.emplace_back(new PlotFrame(title));
        PlotView* plot = m_plots.emplace_back(new PlotView);
        frame->title()->setToolTip(asToolTip(explanation));
        frame->legend()->setToolTip(asToolTip(explanation));
        frame->row()->addWidget(plot);
        grid->addWidget(frame, cell / 2, cell % 2);
        grid->setRowStretch(cell / 2, 1);
        grid->setColumnStretch(cell % 2, 1);
        m_links->add(plot);
        connect(plot, &PlotView::dataRequested, this, &OverviewView::dataRequested);
        connect(plot, &PlotView::picked, this, [this](std::size_t number, bool byClick) {
            emit layerPicked(number - 1, byClick);
        });
    }
}

void OverviewView::setModel(const ModelGlance& model)
{
    std::array plots{magnitudesOf(model, &LayerGlance::weight),
                     magnitudesOf(model, &LayerGlance::input), qualityOf(model), bytesOf(model)};
    if (!model.hasData) {
        plots[Inputs].placeholder = tr("Activations are measured by running the model on data.");
        plots[Inputs].offersData =
            !window()->testAttribute(Qt::WA_DontShowOnScreen); // A picture has no use for a button.
    }
    for (std::size_t cell = 0; cell < plots.size(); ++cell) {
        PlotData& plot = plots.at(cell);
        if (model.layers.empty())
            plot.placeholder = tr("This model has no layer that can be quantized.");
        std::vector<Legend::Entry> entries;
        if (plot.heat)
            entries.push_back({floatSlot, tr("float values"), {}});
        for (const PlotSeries& series : plot.series)
            entries.push_back({series.slot, series.name, {}});
        m_frames[cell]->legend()->setEntries(
            plot.placeholder.isEmpty() ? std::move(entries) : std::vector<Legend::Entry>());
        m_plots[cell]->setPlot(std::move(plot));
    }
    m_links->restoreZooms();
}

void OverviewView::resetZoom()
{
    m_links->forgetZooms();
    m_links->restoreZooms();
}

} // namespace quantscope
