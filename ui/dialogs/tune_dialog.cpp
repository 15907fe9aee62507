#include "ui/dialogs/tune_dialog.h"

#include "engine/diagnose/trials.h"
#include "ui/shell/progress_strip.h"
#include "ui/widgets/labels.h"
#include "ui/widgets/saving.h"
#include "viewers/kit/plot_frame.h"
#include "viewers/kit/plot_view.h"
#include "viewers/kit/words.h"
#include "viewers/model/accuracy_plots.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QDoubleSpinBox>
#include <QHeaderView>
#include <QPushButton>
#include <QTreeWidget>

namespace quantscope {
namespace {

constexpr double bytesPerMegabyte = 1e6;

} // namespace

TuneDialog::TuneDialog(Document& document, QWidget* parent)
    : QDialog(parent)
    , m_document(document)
    , m_base(document.recipe())
    , m_kind(new QComboBox)
    , m_value(new QDoubleSpinBox)
    , m_keepRules(new QCheckBox(
          tr("&Keep what the rules set (%1)").arg(toQString(countOf(m_base.rules.size(), "rule")))))
    , m_search(new QPushButton(tr("&Search")))
    , m_apply(new QPushButton(tr("&Apply")))
    , m_plot(new PlotView)
    , m_table(new QTreeWidget)
    , m_outcome(yielding(wrapped(plainLabel({}, "tuneOutcome"))))
{
    setWindowTitle(tr("Tune"));
    resize(880, 540);
    m_kind->setObjectName("goal");
    m_kind->setAccessibleName(tr("Kind of goal"));
    m_kind->addItems({tr("The smallest with an SQNR of at least"),
                      tr("The smallest with a top-1 drop of at most"),
                      tr("The most accurate with a size of at most"),
                      tr("The smallest with an agreement of at least"),
                      tr("The smallest with a cosine of at least"),
                      tr("The smallest with a KL divergence of at most")});
    m_value->setObjectName("goalValue");
    m_value->setAccessibleName(tr("Goal"));
    m_keepRules->setObjectName("keepRules");
    m_keepRules->setToolTip(
        tr("A layer that a rule matches is pinned: the search leaves it as it is."));
    m_keepRules->setChecked(true);
    m_keepRules->setHidden(m_base.rules.empty());
    m_search->setObjectName("search");
    m_search->setDefault(true);
    m_apply->setObjectName("applyPoint");
    m_apply->setToolTip(tr("Make the selected point the recipe"));
    m_plot->setObjectName("tradeOffPlot");
    m_table->setObjectName("tradeOffs");
    m_table->setAccessibleName(tr("Recipes that were run"));
    m_table->setHeaderLabels({tr("Size"), tr("SQNR"), tr("Drop")});
    m_table->headerItem()->setToolTip(
        2, tr("Points of top-1 lost; without labels, the share of answers that change"));
    m_table->header()->setDefaultAlignment(Qt::AlignRight | Qt::AlignVCenter);
    m_table->header()->setStretchLastSection(false);
    m_table->header()->setSectionResizeMode(QHeaderView::Stretch);
    m_table->setRootIsDecorated(false);
    m_table->setAlternatingRowColors(true);
    m_table->setFixedWidth(fontMetrics().horizontalAdvance("000.0 MB") * 4);
    offerAsCsv(*m_table, tr("Save as CSV…"), document);
    arrange();

    connect(m_kind, &QComboBox::currentIndexChanged, this, &TuneDialog::offerValues);
    connect(m_search, &QPushButton::clicked, this, &TuneDialog::search);
    connect(m_plot, &PlotView::pointPicked, this, &TuneDialog::applyPoint);
    connect(m_table, &QTreeWidget::activated, this,
            [this](const QModelIndex& index) { applyPoint(index.row()); });
    connect(m_table, &QTreeWidget::currentItemChanged, m_apply,
            [this](const QTreeWidgetItem* item) { m_apply->setEnabled(item != nullptr); });
    connect(m_apply, &QPushButton::clicked, this,
            [this] { applyPoint(m_table->currentIndex().row()); });
    connect(&document, &Document::workspaceChanged, this, &QDialog::reject);
    connect(&m_lane, &JobLane::failed, m_outcome, &QLabel::setText);
    connect(&m_lane, &JobLane::changed, this, [this] {
        if (!m_lane.isBusy())
            showTuning();
    });
    offerValues();
    showTuning();
}

void TuneDialog::arrange()
{
    auto* goal = new QHBoxLayout;
    goal->addWidget(m_kind);
    goal->addWidget(m_value);
    goal->addSpacing(12);
    goal->addWidget(m_keepRules);
    goal->addStretch();
    goal->addWidget(m_search);
    auto* frame = new PlotFrame(tr("Size against accuracy"));
    frame->header()->addWidget(quiet(plainLabel(tr("Click a point to apply its recipe"))));
    frame->row()->addWidget(m_plot);
    auto* results = new QHBoxLayout;
    results->addWidget(frame, 1);
    results->addWidget(m_table);
    auto* close = new QPushButton(tr("Close"));
    connect(close, &QPushButton::clicked, this, &QDialog::reject);
    auto* buttons = new QHBoxLayout;
    buttons->addWidget(new ProgressStrip({&m_lane}), 1);
    buttons->addSpacing(12);
    buttons->addWidget(close);
    buttons->addWidget(m_apply);
    m_outcome->setMinimumHeight(2 * fontMetrics().lineSpacing());
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(16, 16, 16, 16);
    layout->setSpacing(8);
    layout->addLayout(goal);
    layout->addLayout(results, 1);
    layout->addWidget(m_outcome);
    layout->addLayout(buttons);
}

void TuneDialog::done(int result)
{
    m_lane.cancel();
    QDialog::done(result);
}

void TuneDialog::offerValues()
{
    const auto offer = [this](const QString& unit, int decimals, double greatest, double usual) {
        m_value->setSuffix(unit.isEmpty() ? unit : ' ' + unit);
        m_value->setDecimals(decimals);
        m_value->setRange(0, greatest);
        m_value->setValue(usual);
    };
    const auto kind = static_cast<Goal::Kind>(m_kind->currentIndex());
    const double megabytes =
        static_cast<double>(m_document.workspace().model().bytesOnDisk()) / bytesPerMegabyte;
    if (kind == Goal::Kind::MinSqnr)
        offer(tr("dB"), 1, 200, Goal().value);
    else if (kind == Goal::Kind::MaxDrop)
        offer(tr("points"), 2, 100, 1);
    else if (kind == Goal::Kind::MinAgreement)
        offer("%", 1, 100, 97);
    else if (kind == Goal::Kind::MinCosine)
        offer({}, 4, 1, 0.995);
    else if (kind == Goal::Kind::MaxKl)
        offer({}, 4, 100, 0.05);
    else
        offer(tr("MB"), 3, 1e6, megabytes / 3);
}

void TuneDialog::search()
{
    const auto kind = static_cast<Goal::Kind>(m_kind->currentIndex());
    m_goal = {kind, m_value->value() * (kind == Goal::Kind::MaxSize ? bytesPerMegabyte : 1)};
    Recipe recipe = m_base;
    if (!m_keepRules->isChecked())
        recipe.rules.clear();
    m_tuning = {};
    m_lane.start([this, recipe, goal = m_goal, workspace = m_document.workspace()](
                     const Job& job, const JobLane::Deliver& deliver) {
        const auto update = [&](const Tuning& soFar) {
            deliver([this, soFar] {
                m_tuning = soFar;
                showTuning();
            });
        };
        update(tune(workspace, recipe, goal, job, update));
    });
    showTuning();
}

QString TuneDialog::outcome() const
{
    if (!m_tuning.answer)
        return {};
    QString figures = toQString(sqnrOf(m_tuning.check));
    if (const std::optional<double> drop = dropOf(m_tuning.check))
        figures = tr("%1 and a drop of %2 points").arg(figures).arg(*drop, 0, 'f', 2);
    else if (!m_tuning.check.task.headline.empty())
        figures = tr("%1 and %2").arg(figures, toQString(m_tuning.check.task.headline));
    return (m_tuning.reached ? tr("Found, with %1: %2.")
                             : tr("No quantized model was found with %1. The nearest: %2."))
               .arg(toQString(describe(m_goal)),
                    sizeText(m_tuning.floatBytes, m_tuning.points.at(*m_tuning.answer).bytes))
        + ' '
        + tr("On %1 that the search did not fit to, it gives %2.")
              .arg(toQString(countOf(m_tuning.check.samples, "sample")), figures);
}

void TuneDialog::showTuning()
{
    PlotData plot = tradeOffPlot(m_tuning, m_goal);
    if (plot.points.empty())
        plot.placeholder = m_lane.isBusy() ? tr("Trying schemes on each layer…")
                                           : tr("Set a goal, and press Search.");
    m_plot->setPlot(std::move(plot));
    m_plot->setZoom({});
    m_table->clear();
    for (const TradeOff& point : m_tuning.points) {
        const std::optional<double> drop = dropOf(point.figures);
        auto* item = new QTreeWidgetItem(m_table,
                                         {bytesText(point.bytes), toQString(sqnrOf(point.figures)),
                                          drop ? QString::number(*drop, 'f', 2) : QString()});
        item->setData(0, csvRole, static_cast<qulonglong>(point.bytes));
        item->setSizeHint(0, {0, fontMetrics().height() + 7});
        for (int column = 0; column < m_table->columnCount(); ++column)
            item->setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
    }
    if (m_tuning.answer)
        m_table->setCurrentItem(m_table->topLevelItem(static_cast<int>(*m_tuning.answer)));
    m_apply->setEnabled(m_table->currentItem() != nullptr);
    m_outcome->setText(outcome());
}

void TuneDialog::applyPoint(std::size_t point)
{
    const TradeOff& chosen = m_tuning.points.at(point);
    m_table->setCurrentItem(m_table->topLevelItem(static_cast<int>(point)));
    m_document.attempt([&] { m_document.setRecipe(chosen.recipe, tr("Tune")); });
    m_outcome->setText(
        (outcome() + ' ' + tr("The recipe of %1 is applied.").arg(bytesText(chosen.bytes)))
            .trimmed());
}

} // namespace quantscope
