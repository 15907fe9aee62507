#include "ui/pages/accuracy_page.h"

#include "ui/pages/findings_pane.h"
#include "ui/pages/proof_pane.h"
#include "ui/pages/ranking_table.h"
#include "ui/widgets/action_button.h"
#include "ui/widgets/labels.h"
#include "ui/widgets/saving.h"
#include "ui/widgets/tabs.h"
#include "viewers/kit/legend.h"
#include "viewers/kit/plot_frame.h"
#include "viewers/kit/plot_links.h"
#include "viewers/kit/plot_view.h"
#include "viewers/kit/words.h"
#include "viewers/model/accuracy_plots.h"

#include <QGridLayout>
#include <QTabBar>
#include <utility>

namespace quantscope {

AccuracyPage::AccuracyPage(Document& document, QWidget* parent)
    : QWidget(parent)
    , m_document(document)
    , m_auto(new QAction(tr("&Auto"), this))
    , m_tune(new QAction(tr("&Tune…"), this))
    , m_verdict(yielding(wrapped(plainLabel({}, "verdict"))))
    , m_again(new QPushButton(tr("Diagnose")))
    , m_plots{new PlotView, new PlotView}
    , m_ranking(new RankingTable)
    , m_findings(new FindingsPane)
    , m_proof(new ProofPane)
    , m_diagnosis(
          [](const RecipeKey& key, const Job& job, const auto& publish) {
              return diagnoseWithin({}, *key.workspace, key.recipe, job, publish);
          },
          [this](std::size_t, std::size_t) { showResult(); })
{
    m_diagnosis.setWatched(false);
    m_auto->setObjectName("auto");
    m_auto->setShortcut(tr("Ctrl+Shift+A"));
    m_auto->setToolTip(tr("Find the fastest recipe that keeps the model's answers, and apply it"));
    m_tune->setObjectName("tune");
    m_tune->setShortcut(tr("Ctrl+Shift+T"));
    m_tune->setToolTip(tr("Search each layer's schemes for a goal of accuracy or size"));
    m_again->setObjectName("diagnoseAgain");
    offerAsCsv(*m_ranking, tr("Save as CSV…"), document);
    arrange();

    m_redraw.setSingleShot(true);
    connect(&m_redraw, &QTimer::timeout, this, &AccuracyPage::draw);
    connect(m_auto, &QAction::triggered, this, [this] { openSearch(TuneDialog::Purpose::Auto); });
    connect(m_tune, &QAction::triggered, this, [this] { openSearch(TuneDialog::Purpose::Tune); });
    connect(m_again, &QPushButton::clicked, this, &AccuracyPage::refresh);
    connect(m_ranking, &RankingTable::layerPicked, this, [this](std::size_t layer, bool toOpen) {
        m_document.setCurrentLayer(layer);
        if (toOpen)
            emit layerOpened();
    });
    for (const PlotView* plot : m_plots) {
        connect(plot, &PlotView::dataRequested, this, &AccuracyPage::dataRequested);
        connect(plot, &PlotView::picked, this, [this](std::size_t number) {
            if (number >= 1 && number <= m_document.layers().size())
                m_document.setCurrentLayer(number - 1);
        });
    }
    connect(m_findings, &FindingsPane::fixChosen, this,
            [this](std::size_t layer, const LayerSchemes& schemes) {
                m_document.setCurrentLayer(layer);
                m_document.apply(schemes, {layer});
            });
    connect(m_findings, &FindingsPane::remedyChosen, this, [this](const Recipe& recipe) {
        m_document.attempt([&] { m_document.setRecipe(recipe, tr("Apply Remedy")); });
    });
    connect(&document, &Document::modelChanged, this, [this] {
        m_lastSearch = {};
        m_diagnosis.want({});
    });
    connect(&document, &Document::workspaceChanged, this, &AccuracyPage::redrawSoon);
    for (const auto signal : {&Document::workspaceChanged, &Document::recipeChanged})
        connect(&document, signal, this, [this] {
            const RecipeKey key{m_document.sharedWorkspace(), m_document.recipe()};
            m_diagnosis.want(canEvaluate() ? std::vector{key} : std::vector<RecipeKey>());
        });
    connect(&document, &Document::currentLayerChanged, this, [this] {
        if (isVisible())
            drawPlots();
    });
    connect(&lane(), &JobLane::changed, this, [this] {
        if (!m_diagnosis.lane().isBusy())
            redrawSoon();
    });
}

void AccuracyPage::arrange()
{
    auto* top = new QHBoxLayout;
    top->addWidget(m_verdict, 1);
    top->addWidget(m_again);
    top->addWidget(buttonFor(m_tune, tr("Tune…")));

    auto* harm = new PlotFrame(tr("Each layer alone"));
    harm->title()->setToolTip(
        tr("The predicted RMS error of the worst output, as a share of its RMS, with "
           "one part of one layer quantized. 1% is 40 dB."));
    harm->legend()->setEntries(
        {{floatSlot, tr("weights")}, {recipeSlot, tr("activations")}, {0, tr("result")}});
    auto* buildUp = new PlotFrame(tr("Error building up"));
    buildUp->title()->setToolTip(tr("The RMS error of each layer's result in the whole quantized "
                                    "model, as a share of its RMS."));
    m_plots[0]->setObjectName("harmPlot");
    m_plots[1]->setObjectName("buildUpPlot");
    harm->row()->addWidget(m_plots[0]);
    buildUp->row()->addWidget(m_plots[1]);
    auto* links = new PlotLinks(this);
    for (PlotView* plot : m_plots)
        links->add(plot);

    auto* tabs = new QTabBar;
    tabs->setObjectName("evidence");
    tabs->setAccessibleName(tr("Findings and proof"));
    auto* grid = new QGridLayout(this);
    grid->setContentsMargins({});
    grid->setSpacing(8);
    grid->addLayout(top, 0, 0, 1, 2);
    grid->addWidget(harm, 1, 0);
    grid->addWidget(buildUp, 1, 1);
    grid->addWidget(m_ranking, 2, 0);
    grid->addWidget(
        tabbed(tabs,
               {{tr("Findings"), tr("Why the most harmful layers do harm, and what helps"),
                 m_findings},
                {tr("Proof"), tr("How the whole quantized model does on the evaluation data"),
                 m_proof}}),
        2, 1);
    grid->setRowStretch(1, 2);
    grid->setRowStretch(2, 3);
    grid->setColumnStretch(0, 5);
    grid->setColumnStretch(1, 4);
}

bool AccuracyPage::canEvaluate() const
{
    return m_document.isOpen() && m_document.workspace().canEvaluate();
}

const Diagnosis* AccuracyPage::current() const
{
    const Live<Diagnosis>& result = m_diagnosis.only();
    return (result.isFresh || result.isPartial) && result.value ? &*result.value : nullptr;
}

void AccuracyPage::showResult()
{
    const Diagnosis* diagnosis = current();
    if (std::exchange(m_showsProof, diagnosis != nullptr) != (diagnosis != nullptr))
        m_proof->setProof(diagnosis != nullptr ? &diagnosis->proof : nullptr);
    // An outdated diagnosis goes at once, so that nothing of it can be clicked.
    if (diagnosis == nullptr && isVisible())
        draw();
    else
        redrawSoon();
}

void AccuracyPage::openSearch(TuneDialog::Purpose purpose)
{
    if (purpose == TuneDialog::Purpose::Tune && !m_document.workspace().canEvaluate()) {
        emit dataRequested();
        return;
    }
    // The search needs the cores.
    m_diagnosis.lane().cancel();
    auto* dialog = new TuneDialog(m_document, purpose, m_lastSearch, window());
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &TuneDialog::runsRequested, this, &AccuracyPage::runsRequested);
    dialog->open();
}

void AccuracyPage::redrawSoon()
{
    if (isVisible() && !m_redraw.isActive())
        m_redraw.start(120);
}

QString AccuracyPage::status() const
{
    if (m_document.isCheckpoint())
        return toQString(m_document.workspace().model().whyNoGraph());
    if (!canEvaluate())
        return tr("A diagnosis runs the model, so it needs data.");
    const Live<Diagnosis>& result = m_diagnosis.only();
    if (result.isFresh)
        return result.value
            ? toQString(verdictOn(
                  *result.value,
                  [this](std::size_t layer) { return m_document.layerNames().at(layer).brief; }))
            : result.problem;
    return m_diagnosis.lane().isBusy() ? tr("Diagnosing…") : tr("The diagnosis was cancelled.");
}

void AccuracyPage::draw()
{
    const Diagnosis none;
    const Diagnosis& diagnosis = current() != nullptr ? *current() : none;
    const bool isComplete = m_diagnosis.only().isFresh && current() != nullptr;
    m_verdict->setText(status());
    m_again->setVisible(canEvaluate() && !isComplete && !m_diagnosis.lane().isBusy());
    m_ranking->setLayers(diagnosis.layers, m_document.layerNames());
    m_findings->setFindings(diagnosis,
                            isComplete ? tr("No layer shows any of the usual faults.")
                                       : tr("Causes are looked for once the layers are ranked."));
    drawPlots();
}

void AccuracyPage::drawPlots()
{
    const QStringList names = briefNames(m_document.layerNames());
    const Diagnosis none;
    const Diagnosis& diagnosis = current() != nullptr ? *current() : none;
    std::array plots{harmPlot(diagnosis, names), buildUpPlot(diagnosis, names)};
    for (std::size_t i = 0; i < plots.size(); ++i) {
        PlotData& plot = plots.at(i);
        if (const std::optional<std::size_t> current = m_document.currentLayer())
            plot.markers.push_back(
                {floatSlot, static_cast<double>(*current + 1), PlotMarker::Kind::Pick});
        if (diagnosis.layers.empty()) {
            plot.placeholder = status();
            plot.offersData = m_document.isOpen() && !m_document.isCheckpoint()
                && !m_document.workspace().canEvaluate();
        }
        m_plots.at(i)->setPlot(std::move(plot));
    }
    m_ranking->setCurrentLayer(m_document.currentLayer());
}

void AccuracyPage::resetZoom()
{
    for (PlotView* plot : m_plots)
        plot->setZoom({});
}

void AccuracyPage::showEvent(QShowEvent* event)
{
    QWidget::showEvent(event);
    m_diagnosis.setWatched(true);
    m_redraw.start(0);
}

void AccuracyPage::hideEvent(QHideEvent* event)
{
    QWidget::hideEvent(event);
    m_diagnosis.setWatched(false);
}

} // namespace quantscope
