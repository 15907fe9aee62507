#include "ui/pages/answers_page.h"

#include "engine/workspace/exporting.h"
#include "ui/widgets/airy_rows.h"
#include "ui/widgets/labels.h"
#include "viewers/answers/answer_view.h"
#include "viewers/kit/plot_view.h"
#include "viewers/kit/words.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QHeaderView>
#include <QTreeWidget>

namespace quantscope {
namespace {

QString sampleName(const SampleResult& sample)
{
    return sample.name.empty() ? QString("#%1").arg(sample.index) : toQString(sample.name);
}

} // namespace

AnswersPage::AnswersPage(Document& document, QWidget* parent)
    : QStackedWidget(parent)
    , m_document(document)
    , m_empty(new PlotView)
    , m_list(new QTreeWidget)
    , m_title(yielding(strong(plainLabel({}, "answerTitle"), 1.1)))
    , m_outputs(new QComboBox)
    , m_column(new QVBoxLayout)
    , m_answers(
          [](const RecipeKey& key, const Job& job, const auto&) {
              return evaluate(*key.workspace, key.recipe, {.answers = true}, job).answers;
          },
          [this](std::size_t, std::size_t) { showResult(); })
{
    m_answers.setWatched(false);
    m_empty->setObjectName("noAnswers");
    m_list->setObjectName("answerList");
    m_list->setAccessibleName(tr("Samples"));
    m_list->setHeaderLabels({tr("Sample"), tr("SQNR")});
    m_list->setItemDelegate(new AiryRows(this));
    m_list->setRootIsDecorated(false);
    m_list->setItemsExpandable(false);
    m_list->setIndentation(8);
    m_list->setTextElideMode(Qt::ElideMiddle);
    m_list->setFixedWidth(34 * fontMetrics().averageCharWidth());
    m_list->header()->setStretchLastSection(false);
    m_list->header()->setSectionResizeMode(0, QHeaderView::Stretch);
    m_list->header()->setSectionResizeMode(1, QHeaderView::ResizeToContents);
    m_outputs->setObjectName("answerView");
    m_outputs->setAccessibleName(tr("What to show"));
    m_outputs->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    m_outputs->setMaximumWidth(240);

    auto* top = new QHBoxLayout;
    top->addWidget(m_title, 1);
    top->addWidget(m_outputs);
    m_column->addLayout(top);
    auto* content = new QWidget;
    auto* row = new QHBoxLayout(content);
    row->setContentsMargins({});
    row->setSpacing(8);
    row->addWidget(m_list);
    row->addLayout(m_column, 1);
    addWidget(m_empty);
    addWidget(content);

    connect(m_empty, &PlotView::dataRequested, this, &AnswersPage::dataRequested);
    connect(m_list, &QTreeWidget::currentItemChanged, this, &AnswersPage::showSample);
    connect(m_outputs, &QComboBox::activated, this, &AnswersPage::showSample);
    for (const auto signal : {&Document::workspaceChanged, &Document::recipeChanged})
        connect(&document, signal, this, &AnswersPage::follow);
    connect(&lane(), &JobLane::changed, this, [this] {
        if (!lane().isBusy() && m_shown.empty())
            showResult();
    });
}

void AnswersPage::follow()
{
    std::vector<RecipeKey> keys;
    if (m_document.workspace().canEvaluate())
        keys.push_back({m_document.sharedWorkspace(), m_document.recipe()});
    m_answers.want(std::move(keys));
    if (m_shown.empty())
        showResult();
}

QString AnswersPage::absence() const
{
    const auto& result = m_answers.only();
    if (m_document.isCheckpoint())
        return toQString(m_document.workspace().model().whyNoGraph());
    if (!m_document.isOpen() || !m_document.workspace().canEvaluate())
        return tr(
            "With data, this page shows the float model's answers beside the quantized model's.");
    if (result.isFresh)
        return result.problem.isEmpty() ? tr("The model has no output that can be compared.")
                                        : result.problem;
    return m_answers.lane().isBusy() ? tr("Running both models…")
                                     : tr("That was cancelled. F5 runs the models again.");
}

void AnswersPage::showResult()
{
    const auto& result = m_answers.only();
    m_shown.clear();
    m_list->clear();
    if (!result.isFresh || !result.value || result.value->empty()) {
        m_empty->setPlot({.placeholder = absence(),
                          .offersData = m_document.isOpen() && !m_document.isCheckpoint()
                              && !m_document.workspace().canEvaluate()});
        setCurrentIndex(0);
        return;
    }
    m_shown = *result.value;
    const QString chosen = m_outputs->currentText();
    m_outputs->clear();
    if (hasTaskView(m_shown.front()))
        m_outputs->addItem(tr("The answer"), -1);
    for (int i = 0; const OutputPair& output : m_shown.front().outputs)
        m_outputs->addItem(tr("Output %1").arg(toQString(output.name)), i++);
    m_outputs->setCurrentText(chosen);

    QFont heading = font();
    heading.setWeight(QFont::DemiBold);
    QTreeWidgetItem* group = nullptr;
    for (std::size_t i = 0; i < m_shown.size(); ++i) {
        const SampleAnswer& answer = m_shown[i];
        if (i == 0 || answer.isTypical != m_shown[i - 1].isTypical) {
            group = new QTreeWidgetItem(m_list, {answer.isTypical ? tr("Typical") : tr("Worst")});
            group->setFlags(Qt::ItemIsEnabled);
            group->setFont(0, heading);
        }
        const bool hasChanged = answer.sample.changedShare > 0;
        auto* item =
            new QTreeWidgetItem(group,
                                {sampleName(answer.sample) + (hasChanged ? tr("  changed") : ""),
                                 toQString(answer.sample.sqnr)});
        item->setData(0, Qt::UserRole, static_cast<qulonglong>(i));
        item->setToolTip(0, asToolTip(sampleName(answer.sample) + '\n' + toQString(answer.change)));
    }
    m_list->expandAll();
    m_list->setCurrentItem(m_list->topLevelItem(0)->child(0));
    setCurrentIndex(1);
}

void AnswersPage::showSample()
{
    const QTreeWidgetItem* item = m_list->currentItem();
    if (m_shown.empty() || item == nullptr || item->parent() == nullptr)
        return;
    const SampleAnswer& answer = m_shown.at(item->data(0, Qt::UserRole).toULongLong());
    m_title->setText(tr("Sample %1").arg(sampleName(answer.sample))
                     + (answer.change.empty() ? "" : ":  " + toQString(answer.change)));
    const int output = m_outputs->currentData().toInt();
    delete m_view;
    m_view = makeAnswerView(answer,
                            output < 0 && hasTaskView(answer)
                                ? std::nullopt
                                : std::optional<std::size_t>(std::max(output, 0)),
                            m_document.workspace().dataSettings().preprocessing.bgr);
    m_column->addWidget(m_view, 1);
}

void AnswersPage::showEvent(QShowEvent* event)
{
    QStackedWidget::showEvent(event);
    m_answers.setWatched(true);
}

void AnswersPage::hideEvent(QHideEvent* event)
{
    QStackedWidget::hideEvent(event);
    m_answers.setWatched(false);
}

} // namespace quantscope
