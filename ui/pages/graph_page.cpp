#include "ui/pages/graph_page.h"

#include "engine/plan/recipe_edits.h"
#include "engine/plan/target_profile.h"
#include "ui/widgets/labels.h"
#include "ui/widgets/saving.h"
#include "viewers/graph/graph_picture.h"
#include "viewers/graph/graph_view.h"
#include "viewers/kit/colors.h"
#include "viewers/kit/words.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QLineEdit>
#include <QMenu>
#include <QScopedValueRollback>

namespace quantscope {

GraphPage::GraphPage(Document& document, LiveResults& results, QWidget* parent)
    : QWidget(parent)
    , m_document(document)
    , m_results(results)
    , m_search(new QLineEdit)
    , m_colouring(new QComboBox)
    , m_showsShapes(new QCheckBox(tr("Shape arithmetic")))
    , m_status(yielding(quiet(plainLabel({}, "graphStatus"))))
    , m_description(yielding(wrapped(plainLabel({}, "graphItem"))))
    , m_view(new GraphView)
    , m_outline(
          [](const SharedWorkspace& workspace, const Job&, const auto&) {
              return std::make_shared<Outline>(outlineOf(workspace->model()));
          },
          [this](std::size_t, std::size_t) { followOutline(); })
    , m_layout(
          [](const LayoutKey& key, const Job& job, const auto&) {
              return std::make_shared<LaidOutGraph>(key.outline,
                                                    layOut(*key.outline, key.folding, job));
          },
          [this](std::size_t, std::size_t) { draw(); }, "Laying out the graph")
{
    m_outline.setWatched(false);
    arrange();
    addActions();
    m_redraw.setSingleShot(true);
    connect(&m_redraw, &QTimer::timeout, this, &GraphPage::draw);

    connect(m_view, &GraphView::itemPicked, this, &GraphPage::pick);
    connect(m_view, &GraphView::itemActivated, this, &GraphPage::activate);
    connect(m_search, &QLineEdit::textChanged, this, [this] { findNext(true); });
    connect(m_search, &QLineEdit::returnPressed, this, [this] { findNext(false); });
    connect(m_showsShapes, &QCheckBox::clicked, this,
            [this](bool isOn) { setFolding({m_folding.open, isOn}); });
    connect(m_colouring, &QComboBox::activated, this, [this] {
        m_isColouringChosen = true;
        if (colouring() == Colouring::Harm && !m_document.workspace().canPredict())
            emit dataRequested();
        draw();
    });

    connect(&document, &Document::modelChanged, this, [this] {
        m_isColouringChosen = false;
        m_outline.want({m_document.sharedWorkspace()});
    });
    connect(&document, &Document::workspaceChanged, this, [this] {
        const bool showsHarm = m_document.workspace().canPredict();
        if (!m_isColouringChosen)
            m_colouring->setCurrentIndex(
                static_cast<int>(showsHarm ? Colouring::Harm : Colouring::Bytes));
    });
    connect(&document, &Document::selectionChanged, this, &GraphPage::followSelection);
    connect(&results.previews(), &Previews::changed, this, [this] {
        m_formats.reset();
        if (isVisible()
            && (m_results.previews().current().isFresh || m_results.previews().isOutdated()))
            m_redraw.start(0);
    });
    connect(&results, &LiveResults::speedChanged, this, &GraphPage::redrawSoon);
    connect(&results, &LiveResults::layersChanged, this, &GraphPage::redrawSoon);
}

void GraphPage::arrange()
{
    m_view->setObjectName("graph");
    m_search->setObjectName("graphSearch");
    m_search->setPlaceholderText(tr("Find a node (Enter for the next)"));
    m_search->setAccessibleName(tr("Find a node"));
    m_search->setClearButtonEnabled(true);
    m_search->setFixedWidth(fontMetrics().horizontalAdvance(m_search->placeholderText()) + 40);
    m_colouring->setObjectName("colouring");
    m_colouring->setAccessibleName(tr("What the colours show"));
    m_colouring->addItems({tr("Colour by harm"), tr("Colour by time"), tr("Colour by bytes")});
    m_showsShapes->setObjectName("showShapes");
    m_showsShapes->setToolTip(tr("Show the nodes that only compute shapes and indices"));
    m_description->setFixedHeight(2 * fontMetrics().lineSpacing());
    m_description->setAlignment(Qt::AlignTop);

    auto* menu = new QMenu(this);
    menu->setObjectName("graphMenu");
    connect(menu, &QMenu::aboutToShow, this, [this, menu] { fillMenu(*menu); });
    auto* more = new QPushButton(tr("Actions"));
    more->setMenu(menu);
    m_view->setContextMenuPolicy(Qt::CustomContextMenu);
    connect(m_view, &QWidget::customContextMenuRequested, menu,
            [this, menu](const QPoint& where) { menu->popup(m_view->mapToGlobal(where)); });

    auto* top = new QHBoxLayout;
    top->addWidget(m_search);
    top->addWidget(m_colouring);
    top->addWidget(m_showsShapes);
    top->addSpacing(8);
    top->addWidget(m_status, 1);
    top->addWidget(more);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addLayout(top);
    layout->addWidget(m_view, 1);
    layout->addWidget(m_description);
}

void GraphPage::addActions()
{
    const auto add = [this](const char* name, const QString& text, const QKeySequence& key,
                            const std::function<void()>& step) {
        QAction* action = m_view->addAction(text, key, this, [this, step] {
            if (m_shown && m_view->scene().graph)
                step();
        });
        action->setObjectName(name);
        action->setShortcutContext(Qt::WidgetShortcut);
    };
    add("foldBlock", tr("Fold &This Block"), Qt::Key_Backspace, [this] {
        const std::size_t item = m_view->focusedItem().value_or(0);
        if (const std::size_t block =
                m_folding.open.contains(item) ? item : m_shown->items[item].parent;
            block != 0)
            activate(block);
    });
    add("openAll", tr("&Open All Blocks"), Qt::Key_Asterisk, [this] {
        Folding all = m_folding;
        for (std::size_t i = 1; i < m_shown->items.size(); ++i) {
            if (m_shown->items[i].isBlock())
                all.open.insert(i);
        }
        setFolding(all);
    });
    add("foldAll", tr("&Fold All Blocks"), {},
        [this] { setFolding({{}, m_folding.showsShapeArithmetic}); });
    add("findNode", tr("Fin&d a Node"), Qt::Key_Slash, [this] { m_search->setFocus(); });
    add("saveGraphSvg", tr("Save as &SVG…"), {}, [this] {
        askAndWrite(window(), m_document, tr("Save Graph"), ".graph.svg",
                    graphSvg(m_view->scene(), palette()).toStdString());
    });
    add("saveGraphPng", tr("Save as &PNG…"), {}, [this] {
        askAndWrite(window(), m_document, tr("Save Graph"), ".graph.png",
                    graphPng(m_view->scene(), palette()).toStdString());
    });
}

void GraphPage::fillMenu(QMenu& menu)
{
    menu.clear();
    const std::vector<std::size_t> layers = m_document.selection();
    const QString count = toQString(countOf(layers.size(), "layer"));
    for (const Card& card : m_document.cards()) {
        const LayerSchemes schemes = m_document.usable(card.schemes);
        QAction* action = menu.addAction(
            tr("Apply Card &%1 (%2) to %3")
                .arg(slotLetter(card.slot), toQString(schemes.weights, Role::Weight), count),
            this, [this, schemes, layers] { m_document.apply(schemes, layers); });
        action->setObjectName("applyCard" + slotLetter(card.slot));
        action->setEnabled(!layers.empty()
                           && !whyUnsupported(m_document.destinationFor(schemes), schemes.weights,
                                              schemes.activations));
    }
    QAction* toFloat = menu.addAction(tr("&Leave %1 in Float").arg(count), this, [this, layers] {
        m_document.setLayersQuantized(layers, false);
    });
    toFloat->setObjectName("leaveInFloat");
    toFloat->setEnabled(!layers.empty());
    addFloatTypeAction(menu);
    menu.addSeparator();
    menu.addActions(m_view->actions());
}

void GraphPage::addFloatTypeAction(QMenu& menu)
{
    const Preview* preview = m_results.previews().latest();
    const std::optional<std::size_t> item = m_view->focusedItem();
    if (preview == nullptr || !preview->plan.floatTypes || !item || !m_shown)
        return;
    const NodeType* type = preview->plan.floatTypes->find(m_shown->items[*item].result);
    if (type == nullptr || m_shown->items[*item].isBlock()
        || (!type->isFloat16() && type->cause != NodeType::Cause::Rule))
        return;
    QAction* keep = menu.addAction(tr("&Keep This Node in float32"));
    keep->setObjectName("keepInFloat32");
    keep->setCheckable(true);
    keep->setChecked(!type->isFloat16());
    connect(keep, &QAction::triggered, this, [this, node = *type](bool keeps) {
        m_document.setRecipe(keptInFloat32(m_document.recipe(), node, keeps),
                             tr("Change Float Type"));
    });
}

Colouring GraphPage::colouring() const
{
    return static_cast<Colouring>(m_colouring->currentIndex());
}

void GraphPage::followOutline()
{
    const Live<SharedOutline>& result = m_outline.only();
    m_shown = result.isFresh ? result.value.value_or(nullptr) : nullptr;
    m_formats.reset();
    m_wanted.reset();
    m_layout.want({});
    if (m_shown)
        setFolding(Folding::usualFor(*m_shown));
    draw();
}

void GraphPage::setFolding(const Folding& folding)
{
    m_folding = folding;
    m_showsShapes->setChecked(folding.showsShapeArithmetic);
    if (m_shown)
        m_layout.want({{m_shown, folding}});
}

void GraphPage::followSelection()
{
    if (m_isPicking)
        return;
    m_view->setFocusedItem(std::nullopt);
    if (const std::optional<std::size_t> layer = m_document.currentLayer(); layer && m_shown)
        m_wanted = m_shown->itemOfLayer.at(*layer);
    if (isVisible())
        m_redraw.start(0);
}

void GraphPage::redrawSoon()
{
    if (isVisible() && !m_redraw.isActive())
        m_redraw.start(150);
}

ItemFigures GraphPage::figures() const
{
    if (colouring() == Colouring::Harm)
        return sumOverBlocks(*m_shown, m_results.previews().harmByLayer());
    if (const std::optional<Outcome>& timed = m_results.speed().value;
        colouring() == Colouring::Time)
        return timed ? sumOverBlocks(*m_shown, timed->nodeTimes, &NodeTime::quantizedMs)
                     : ItemFigures();
    std::vector<std::optional<double>> bytes(m_document.layers().size());
    for (std::size_t i = 0; i < bytes.size(); ++i) {
        if (const std::optional<LayerFigures>& layer = m_results.layer(i).value;
            layer && layer->storedBytes > 0)
            bytes[i] = static_cast<double>(layer->storedBytes);
    }
    return sumOverBlocks(*m_shown, bytes);
}

QString GraphPage::status() const
{
    if (!m_search->text().trimmed().isEmpty() && m_shown) {
        const std::size_t count = m_shown->find(m_search->text().trimmed().toStdString()).size();
        return count == 0 ? tr("No node matches.")
                          : tr("Match %1 of %2").arg((m_match % count) + 1).arg(count);
    }
    if (m_formats && !m_formats->float32Nodes.empty() && m_formats->float32Nodes.front() > 0)
        return tr("Dashed: %1 kept in float32")
            .arg(toQString(countOf(m_formats->float32Nodes.front(), "node")));
    if (colouring() == Colouring::Harm) {
        if (!m_document.workspace().canPredict())
            return tr("Predicting harm needs data.");
        if (!m_results.previews().isOutdated())
            return tr("The harm is predicted.");
        const QString problem = m_results.previews().problem();
        return problem.isEmpty() ? tr("Predicting the harm…") : problem;
    }
    if (colouring() == Colouring::Time
        && profileOf(m_document.recipe().target).execution != Execution::Deployed)
        return tr("This target cannot be timed here.");
    if (colouring() == Colouring::Time)
        return m_results.speed().isFresh ? m_results.speed().problem : tr("Timing the nodes…");
    return {};
}

void GraphPage::draw()
{
    const auto& laidOut = m_layout.only();
    if (!m_shown || !laidOut.value) {
        const QString problem = m_outline.only().problem + laidOut.problem;
        m_view->setScene({});
        m_view->setPlaceholder(problem.isEmpty() ? tr("Laying out the graph…") : problem);
        m_description->clear();
        return;
    }
    if (const Preview* preview = m_results.previews().latest(); !m_formats && preview != nullptr)
        m_formats = formatsOf(m_document.workspace().model(), *m_shown, preview->plan);
    GraphScene scene{*laidOut.value, m_formats.value_or(GraphFormats()), colouring(), figures()};
    scene.isOutdated = colouring() == Colouring::Harm
        ? m_results.previews().isOutdated()
        : colouring() == Colouring::Time && !m_results.speed().isFresh;
    mark(scene);
    m_view->setScene(std::move(scene));
    m_status->setText(status());
    m_status->setToolTip(asToolTip(m_status->text()));
    if (const std::optional<std::size_t> wanted =
            laidOut.isFresh ? std::exchange(m_wanted, {}) : std::nullopt) {
        m_view->setFocusedItem(wanted);
        m_view->bringIntoView(*wanted);
    }
}

/// Marks the selection, and says what the item in focus is.
void GraphPage::mark(GraphScene& scene)
{
    const std::vector<std::optional<std::size_t>>& placeOf = scene.graph->layout.placeOf;
    std::optional<std::size_t> item = m_wanted ? m_wanted : m_view->focusedItem();
    if (m_view->scene().graph && m_view->scene().graph->outline != m_shown)
        item.reset();
    const auto add = [&placeOf](std::set<std::size_t>& places, std::size_t each) {
        if (const std::optional<std::size_t>& place = placeOf.at(each))
            places.insert(*place);
    };
    if (!item || !m_shown->items[*item].layers.empty()) {
        for (const std::size_t layer : m_document.selection())
            add(scene.marked, m_shown->itemOfLayer.at(layer));
    }
    if (!item) {
        m_description->setText(tr(
            "Click a box to select it. A double click opens a block, or shows a layer in Compare. "
            "The wheel scrolls, and zooms with Ctrl."));
        return;
    }
    add(scene.marked, *item);
    std::vector<std::string> outputs;
    for (const std::size_t output : m_shown->outputsFedBy(*item)) {
        add(scene.fed, output);
        outputs.push_back(m_shown->items[output].name);
    }
    m_description->setText(
        describe(*item, scene)
        + (outputs.empty() ? "" : '\n' + tr("It feeds: %1").arg(toQString(listOf(outputs, 5)))));
}

QString GraphPage::describe(std::size_t item, const GraphScene& scene) const
{
    const OutlineItem& found = m_shown->items[item];
    QStringList facts{toQString(found.id),
                      toQString(found.isBlock() ? countOf(found.nodes, "node") : found.op)};
    if (!scene.formats.kernels.empty() && !scene.formats.kernels[item].empty())
        facts << tr("runs as %1").arg(toQString(scene.formats.kernels[item]));
    if (!scene.formats.whyFloat32.empty() && !scene.formats.whyFloat32[item].empty())
        facts << tr("stays in float32: %1").arg(toQString(scene.formats.whyFloat32[item]));
    if (const std::vector<std::string> inFloat = floatOperatorsIn(*m_shown, scene.formats, item);
        found.isBlock() && !inFloat.empty() && scene.formats.integerNodes.at(item) > 0)
        facts << tr("in float: %1").arg(toQString(listOf(inFloat, 4)));
    if (const std::optional<double> harm =
            sumOverBlocks(*m_shown, m_results.previews().harmByLayer())[item];
        harm && !m_results.previews().isOutdated())
        facts << tr("%1 of the harm").arg(percentText(*harm));
    if (const Live<Outcome>& timed = m_results.speed(); timed.isFresh && timed.value) {
        const auto timeIn = [&](double NodeTime::* model) {
            return sumOverBlocks(*m_shown, timed.value->nodeTimes, model)[item];
        };
        if (const std::optional<double> before = timeIn(&NodeTime::floatMs))
            facts << tr("%1 ms → %2 ms")
                         .arg(shortNumber(*before),
                              shortNumber(timeIn(&NodeTime::quantizedMs).value_or(0)));
    }
    return facts.join("  ·  ");
}

void GraphPage::pick(std::size_t item, bool adds)
{
    if (!m_shown)
        return;
    const QScopedValueRollback picking(m_isPicking, true);
    const std::vector<std::size_t>& own = m_shown->items[item].layers;
    std::vector<std::size_t> layers;
    std::ranges::set_symmetric_difference(adds ? m_document.selection()
                                               : std::vector<std::size_t>(),
                                          own, std::back_inserter(layers));
    if (!own.empty())
        m_document.setCurrentLayer(own.front());
    m_document.setSelection(std::move(layers));
    m_view->setFocusedItem(item);
    draw();
}

void GraphPage::activate(std::size_t item)
{
    pick(item, false);
    if (m_shown && m_shown->items[item].isBlock()) {
        Folding changed = m_folding;
        if (changed.open.erase(item) == 0)
            changed.open.insert(item);
        m_wanted = item;
        setFolding(changed);
    } else if (m_shown && !m_shown->items[item].layers.empty()) {
        emit layerOpened();
    }
}

void GraphPage::findNext(bool startsOver)
{
    if (!m_shown)
        return;
    m_match = startsOver ? 0 : m_match + 1;
    const std::vector<std::size_t> found = m_shown->find(m_search->text().trimmed().toStdString());
    if (!found.empty()) {
        const std::size_t item = found[m_match % found.size()];
        pick(item, false);
        Folding revealing = m_folding;
        revealing.reveal(*m_shown, item);
        m_wanted = item;
        setFolding(revealing);
    }
    draw();
}

void GraphPage::resetZoom()
{
    m_view->resetZoom();
}

void GraphPage::showEvent(QShowEvent* event)
{
    QWidget::showEvent(event);
    m_outline.setWatched(true);
    m_redraw.start(0);
}

void GraphPage::hideEvent(QHideEvent* event)
{
    QWidget::hideEvent(event);
    m_outline.setWatched(false);
}

} // namespace quantscope
