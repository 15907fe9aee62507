#include "ui/dialogs/tune_dialog.h"

#include "engine/diagnose/trials.h"
#include "engine/report/run_text.h"
#include "ui/shell/progress_strip.h"
#include "ui/widgets/labels.h"
#include "ui/widgets/saving.h"
#include "viewers/kit/words.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QDoubleSpinBox>
#include <QHeaderView>
#include <QPushButton>
#include <QTreeWidget>

#include <algorithm>

namespace quantscope {

TuneDialog::TuneDialog(Document& document, Purpose purpose, AppliedSearch& last, QWidget* parent)
    : QDialog(parent)
    , m_document(document)
    , m_purpose(purpose)
    , m_last(last)
    , m_base(document.recipe() == last.applied ? last.start : document.recipe())
    , m_preference(new QComboBox)
    , m_kind(new QComboBox)
    , m_value(new QDoubleSpinBox)
    , m_keepRules(new QCheckBox(
          tr("&Keep what the rules set (%1)").arg(toQString(countOf(m_base.rules.size(), "rule")))))
    , m_search(new QPushButton(tr("&Search")))
    , m_apply(new QPushButton(tr("&Apply")))
    , m_table(new QTreeWidget)
    , m_outcome(yielding(wrapped(plainLabel({}, "tuneOutcome"))))
{
    const bool isAuto = purpose == Purpose::Auto;
    setWindowTitle(isAuto ? tr("Auto") : tr("Tune"));
    resize(860, 500);
    m_preference->setObjectName("preference");
    m_preference->setAccessibleName(tr("Preference"));
    m_preference->addItems({tr("Prefer speed"), tr("Prefer size")});
    m_preference->setCurrentIndex(static_cast<int>(isAuto ? Preference::Speed : Preference::Size));
    m_kind->setObjectName("goal");
    m_kind->setAccessibleName(tr("Kind of goal"));
    for (const FigureInfo& info : allFigures())
        m_kind->addItem((info.isHigherBetter ? tr("with %1 of at least") : tr("with %1 of at most"))
                            .arg(toQString(concat(info.article, ' ', info.label))));
    m_kind->addItem(tr("with a good verdict"));
    m_kind->setCurrentIndex(isAuto ? m_kind->count() - 1 : 0);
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
    m_apply->setToolTip(tr("Make the selected row the recipe"));
    m_table->setObjectName("tradeOffs");
    m_table->setAccessibleName(tr("Recipes that were run"));
    m_table->setHeaderLabels({tr("Size"), tr("Speed"), tr("SQNR"), tr("Task"), tr("Recipe")});
    m_table->headerItem()->setToolTip(1, tr("As a multiple of float's"));
    m_table->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    m_table->setRootIsDecorated(false);
    m_table->setAlternatingRowColors(true);
    offerAsCsv(*m_table, tr("Save as CSV…"), document);
    arrange();

    connect(m_kind, &QComboBox::currentIndexChanged, this, &TuneDialog::offerValues);
    connect(m_search, &QPushButton::clicked, this, &TuneDialog::search);
    connect(m_table, &QTreeWidget::activated, this,
            [this](const QModelIndex& index) { applyPoint(index.row()); });
    connect(m_table, &QTreeWidget::currentItemChanged, m_apply,
            [this](const QTreeWidgetItem* item) { m_apply->setEnabled(item != nullptr); });
    connect(m_apply, &QPushButton::clicked, this,
            [this] { applyPoint(m_table->currentIndex().row()); });
    connect(&document, &Document::workspaceChanged, this, [this] {
        m_tuning = {}; // Its figures are not those of the new workspace.
        reject();
    });
    connect(&m_lane, &JobLane::failed, m_outcome, &QLabel::setText);
    connect(&m_lane, &JobLane::changed, this, [this] {
        if (!m_lane.isBusy())
            showTuning();
    });
    offerValues();
    if (isAuto)
        search();
    else
        showTuning();
}

void TuneDialog::arrange()
{
    auto* goal = new QHBoxLayout;
    goal->addWidget(m_preference);
    goal->addWidget(m_kind);
    goal->addWidget(m_value);
    goal->addSpacing(12);
    goal->addWidget(m_keepRules);
    goal->addStretch();
    goal->addWidget(m_search);
    auto* showRuns = new QPushButton(tr("Show in &Runs"));
    showRuns->setObjectName("toRuns");
    showRuns->setToolTip(tr("Close this dialog, and plot these recipes beside all others"));
    connect(showRuns, &QPushButton::clicked, this, [this] {
        emit runsRequested();
        reject();
    });
    connect(&m_lane, &JobLane::changed, showRuns,
            [this, showRuns] { showRuns->setEnabled(!m_lane.isBusy()); });

    auto* close = new QPushButton(tr("Close"));
    connect(close, &QPushButton::clicked, this, &QDialog::reject);
    auto* buttons = new QHBoxLayout;
    buttons->addWidget(new ProgressStrip({&m_lane}), 1);
    buttons->addSpacing(12);
    buttons->addWidget(showRuns);
    buttons->addWidget(close);
    buttons->addWidget(m_apply);
    m_outcome->setMinimumHeight(3 * fontMetrics().lineSpacing());
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(16, 16, 16, 16);
    layout->setSpacing(8);
    layout->addLayout(goal);
    layout->addWidget(m_table, 1);
    layout->addWidget(yielding(wrapped(quiet(plainLabel(
        tr("These figures are from the samples that the search holds out. A recipe is measured on "
           "all of the data once it is applied."))))));
    layout->addWidget(m_outcome);
    layout->addLayout(buttons);
}

void TuneDialog::done(int result)
{
    if (m_lane.isBusy())
        recordRuns();
    m_lane.abandon();
    QDialog::done(result);
}

std::optional<Figure> TuneDialog::goalFigure() const
{
    if (m_kind->currentIndex() == m_kind->count() - 1)
        return std::nullopt;
    return static_cast<Figure>(m_kind->currentIndex());
}

void TuneDialog::offerValues()
{
    const std::optional<Figure> figure = goalFigure();
    m_value->setVisible(figure.has_value());
    if (!figure)
        return;
    const FigureInfo& info = infoOf(*figure);
    const double thirdOfSize =
        static_cast<double>(m_document.workspace().model().bytesOnDisk()) / 3;
    m_value->setSuffix(toQString(concat(info.unit.empty() ? "" : " ", info.unit)));
    m_value->setDecimals(info.decimals);
    m_value->setRange(0, info.greatest);
    m_value->setValue((figure == Figure::Size ? thirdOfSize : info.limits.good) / info.unitSize);
}

void TuneDialog::search()
{
    Recipe recipe = m_base;
    if (!m_keepRules->isChecked())
        recipe.rules.clear();
    m_request = m_purpose == Purpose::Auto ? SearchRequest{.pins = Pins::of(recipe)}
                                           : tuningRequest(recipe, {});
    m_request.preference = static_cast<Preference>(m_preference->currentIndex());
    if (const std::optional<Figure> figure = goalFigure())
        m_request.goals.push_back(
            {.figure = *figure, .value = m_value->value() * infoOf(*figure).unitSize});
    m_tuning = {};
    m_lane.start([this, recipe, request = m_request, workspace = m_document.workspace()](
                     const Job& job, const JobLane::Deliver& deliver) {
        const auto update = [&](const Tuning& soFar) {
            deliver([this, soFar] {
                m_tuning = soFar;
                showTuning();
            });
        };
        deliver(
            [this, found = findRecipe(workspace, recipe, request, job, update)] { finish(found); });
    });
    showTuning();
}

void TuneDialog::finish(const Tuning& tuning)
{
    m_tuning = tuning;
    recordRuns();
    if (m_purpose == Purpose::Auto && tuning.answer)
        applyPoint(*tuning.answer);
}

void TuneDialog::recordRuns()
{
    std::vector<RecipeRun> runs;
    runs.reserve(m_tuning.points.size());
    for (const MeasuredRecipe& point : m_tuning.points)
        runs.push_back(runOf(m_document.workspace(), point));
    if (!runs.empty())
        m_document.recordSearch(runs, figuresOf(m_request.goals));
}

QString TuneDialog::outcome() const
{
    if (!m_tuning.answer && m_tuning.points.empty() && m_lane.isBusy())
        return tr("Trying the first recipe…");
    if (!m_tuning.answer)
        return m_tuning.points.empty() ? tr("Set a goal, and press Search.") : QString();
    const MeasuredRecipe& answer = m_tuning.points.at(*m_tuning.answer);
    if (m_lane.isBusy())
        return tr("The best so far is %1. Cancel stops the search and keeps it.")
            .arg(toQString(answer.name));
    QStringList sentences;
    if (m_tuning.check.samples > 0)
        sentences << (m_tuning.reached ? tr("Found, with %1.")
                                       : tr("No quantized model was found with %1."))
                         .arg(toQString(describeGoals(m_request.goals)));
    sentences << toQString(m_tuning.explanation);
    for (const std::string& caution : m_tuning.cautions)
        sentences << toQString(caution);
    const auto applied =
        std::ranges::find(m_tuning.points, m_document.recipe(), &MeasuredRecipe::recipe);
    if (applied != m_tuning.points.end())
        sentences << tr("The recipe is now %1, at %2.")
                         .arg(toQString(applied->name), bytesText(applied->bytes));
    return sentences.join(' ');
}

void TuneDialog::showTuning()
{
    m_table->clear();
    for (const MeasuredRecipe& point : m_tuning.points) {
        const QString untimed =
            traitsOf(point.recipe.form).expandsAtLoad ? tr("as float") : QString();
        auto* item = new QTreeWidgetItem(
            m_table,
            {bytesText(point.bytes),
             point.speed ? QString("%1×").arg(*point.speed, 0, 'f', 2) : untimed,
             point.figures.samples > 0 ? toQString(sqnrOf(point.figures)) : QString(),
             toQString(point.figures.task.headline), toQString(point.name)});
        item->setData(0, csvRole, static_cast<qulonglong>(point.bytes));
        for (int column = 0; column < m_table->columnCount(); ++column)
            item->setSizeHint(column,
                              {fontMetrics().horizontalAdvance(item->text(column)) + 24,
                               fontMetrics().height() + 7});
    }
    if (m_tuning.answer)
        m_table->setCurrentItem(m_table->topLevelItem(static_cast<int>(*m_tuning.answer)));
    m_apply->setEnabled(m_table->currentItem() != nullptr);
    m_outcome->setText(outcome());
}

void TuneDialog::applyPoint(std::size_t point)
{
    const MeasuredRecipe& chosen = m_tuning.points.at(point);
    m_table->setCurrentItem(m_table->topLevelItem(static_cast<int>(point)));
    m_document.attempt([&] { m_document.setRecipe(chosen.recipe, windowTitle()); });
    m_last = {m_base, chosen.recipe};
    m_outcome->setText(outcome());
}

} // namespace quantscope
