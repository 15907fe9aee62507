#include "ui/pages/rules_page.h"

#include "ui/pages/recipe_choices.h"
#include "ui/pages/rules_model.h"
#include "ui/widgets/labels.h"
#include "ui/widgets/saving.h"
#include "ui/widgets/text_question.h"
#include "viewers/kit/icons.h"
#include "viewers/kit/words.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QPainter>
#include <QStyledItemDelegate>
#include <QToolBar>
#include <QTreeView>

namespace quantscope {
namespace {

/// Patterns and schemes have no spaces, so they wrap wherever they reach the edge of their cell.
class WrappedCells : public QStyledItemDelegate {
public:
    explicit WrappedCells(QTreeView* view)
        : QStyledItemDelegate(view)
        , m_view(view)
    {
    }

    [[nodiscard]] QSize sizeHint(const QStyleOptionViewItem& option,
                                 const QModelIndex& index) const override
    {
        const QRect room = QRect(0, 0, m_view->columnWidth(index.column()), 0) - margins;
        return option.fontMetrics.boundingRect(room, flags, index.data().toString() + ' ')
            .size()
            .grownBy(margins);
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override
    {
        m_view->style()->drawPrimitive(QStyle::PE_PanelItemViewItem, &option, painter, m_view);
        painter->setPen(option.palette.color(option.state.testFlag(QStyle::State_Selected)
                                                 ? QPalette::HighlightedText
                                                 : QPalette::Text));
        painter->drawText(option.rect - margins, flags, index.data().toString());
    }

private:
    static constexpr QMargins margins{4, 4, 8, 4};
    static constexpr int flags = Qt::TextWrapAnywhere;

    const QTreeView* m_view;
};

} // namespace

RulesPage::RulesPage(Document& document, QWidget* parent)
    : QWidget(parent)
    , m_document(document)
    , m_view(new QTreeView)
{
    auto* model = new RulesModel(document, this);
    m_view->setObjectName("rules");
    m_view->setAccessibleName(tr("Rules"));
    m_view->setModel(model);
    m_view->setRootIsDecorated(false);
    m_view->setAlternatingRowColors(true);
    m_view->setSelectionMode(QAbstractItemView::ExtendedSelection);
    m_view->setSelectionBehavior(QAbstractItemView::SelectItems);
    m_view->setEditTriggers(QAbstractItemView::DoubleClicked | QAbstractItemView::EditKeyPressed
                            | QAbstractItemView::AnyKeyPressed);
    m_view->setItemDelegate(new WrappedCells(m_view));
    m_view->header()->setStretchLastSection(false);
    m_view->header()->setSectionResizeMode(QHeaderView::Fixed);
    m_view->header()->setSectionResizeMode(RulesModel::Match, QHeaderView::Stretch);
    for (const auto& [column, sample] : {std::pair(RulesModel::Weights, "uint4:block128:asym:mse"),
                                         {RulesModel::Activations, "uint16:dynamic:headroom=25"},
                                         {RulesModel::LayerForm, "qoperator"},
                                         {RulesModel::Count, "Layers"}})
        m_view->setColumnWidth(column, fontMetrics().horizontalAdvance(sample) + 20);
    connect(m_view->header(), &QHeaderView::sectionResized, m_view, &QTreeView::doItemsLayout,
            Qt::QueuedConnection);

    auto* tools = new QToolBar;
    tools->setOrientation(Qt::Vertical);
    tools->setIconSize({16, 16});
    tools->layout()->setContentsMargins({});
    const auto add = [&](const char* icon, const QString& text, const QKeySequence& key,
                         const std::function<void()>& step) {
        QAction* action = m_view->addAction(themedIcon(icon), text, key, this, step);
        action->setObjectName(QString(icon) + "Rule");
        action->setShortcutContext(Qt::WidgetShortcut);
        tools->addAction(action);
    };
    add("add", tr("Add a Rule…"), Qt::Key_Insert, [this] { addRule(); });
    add("remove", tr("Remove the Selected Rules"), QKeySequence::Delete, [this] { removeRules(); });
    add("up", tr("Move the Rule Up"), tr("Alt+Up"), [this] { moveRule(-1); });
    add("down", tr("Move the Rule Down"), tr("Alt+Down"), [this] { moveRule(1); });
    offerAsCsv(*m_view, tr("Save as CSV…"), document);

    QLabel* problem = wrapped(plainLabel({}, "ruleProblem"));
    problem->hide();
    connect(model, &RulesModel::problemChanged, problem, [problem](const QString& text) {
        problem->setText(text);
        problem->setVisible(!text.isEmpty());
    });
    auto* row = new QHBoxLayout;
    row->setSpacing(2);
    row->addWidget(m_view, 1);
    row->addWidget(tools);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(new RecipeChoices(document), 0, Qt::AlignLeft);
    layout->addLayout(row, 1);
    layout->addWidget(problem);
}

void RulesPage::addRule()
{
    const std::optional<std::size_t> layer = m_document.currentLayer();
    askForText(
        this, tr("Add a Rule"),
        tr("For a layer, a weight, a pattern such as *attention*, or an operator such as op:Conv:"),
        layer ? toQString(m_document.layers()[*layer].id) : "*", [this](const QString& text) {
            Recipe recipe = m_document.recipe();
            recipe.rules.push_back({text.trimmed().toStdString(), recipe.weights, {}});
            m_document.setRecipe(recipe, tr("Add Rule"));
            m_view->setCurrentIndex(
                m_view->model()->index(static_cast<int>(recipe.rules.size()), RulesModel::Weights));
            m_view->setFocus();
        });
}

void RulesPage::removeRules()
{
    Recipe recipe = m_document.recipe();
    std::vector<bool> isChosen(recipe.rules.size() + 1);
    for (const QModelIndex& cell : m_view->selectionModel()->selectedIndexes())
        isChosen.at(cell.row()) = true;
    recipe.rules.clear();
    for (std::size_t row = 1; row < isChosen.size(); ++row) {
        if (!isChosen[row])
            recipe.rules.push_back(m_document.recipe().rules[row - 1]);
    }
    m_document.setRecipe(recipe, tr("Remove Rules"));
}

void RulesPage::moveRule(int by)
{
    const QModelIndex current = m_view->currentIndex();
    const int to = current.row() + by;
    if (current.row() < 1 || to < 1 || to >= m_view->model()->rowCount())
        return;
    Recipe recipe = m_document.recipe();
    std::swap(recipe.rules.at(current.row() - 1), recipe.rules.at(to - 1));
    m_document.setRecipe(recipe, tr("Move Rule"));
    m_view->setCurrentIndex(current.siblingAtRow(to));
}

} // namespace quantscope
