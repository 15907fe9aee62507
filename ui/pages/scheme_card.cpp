#include "ui/pages/scheme_card.h"

#include "ui/widgets/labels.h"
#include "ui/widgets/scheme_editor.h"
#include "viewers/kit/words.h"

#include <QBoxLayout>
#include <QMenu>
#include <QPainter>
#include <QPushButton>
#include <QToolButton>

namespace quantscope {
namespace {

constexpr int margin = 9;
constexpr int badge = 20;

/// Sets the label to the SQNR and bits of `part`, with the other figures in its tooltip.
void showPart(QLabel& label, const PartAnalysis& part)
{
    if (!part.analysis || !part.absence.empty()) {
        const QString blank = part.analysis ? SchemeCard::tr("stays float") : "–";
        label.setText(part.needsData ? SchemeCard::tr("needs data") : blank);
        label.setToolTip(asToolTip(toQString(part.absence)));
        return;
    }
    const TensorAnalysis& analysis = *part.analysis;
    const ErrorStats& stats = analysis.stats;
    label.setText(SchemeCard::tr("%1%2 · %3 bit")
                      .arg(analysis.estimated ? "≈" : "", toQString(stats.sqnr()),
                           QString::number(analysis.bitsPerElement, 'f', 1)));
    QString details =
        SchemeCard::tr("SQNR, and bits per value with the scales counted.\nMean squared error: "
                       "%1\nGreatest error: %2\nClipped: %3% of the values")
            .arg(shortNumber(stats.mse()), shortNumber(stats.maxAbsError),
                 shortNumber(100 * stats.clippedFraction()));
    if (analysis.estimated)
        details += '\n' + SchemeCard::tr("Estimated from a sample of the values.");
    label.setToolTip(asToolTip(details));
}

} // namespace

SchemeCard::SchemeCard(Document& document, const LiveResults& results, std::size_t index,
                       QWidget* parent)
    : QFrame(parent)
    , m_document(document)
    , m_results(results)
    , m_index(index)
    , m_state(yielding(quiet(plainLabel({}, "state"))))
    , m_apply(new QPushButton(tr("Apply")))
    , m_remove(new QToolButton)
    , m_weights(new SchemeEditor(Role::Weight))
    , m_activations(new SchemeEditor(Role::Activation))
    , m_weightFigures(yielding(strong(plainLabel({}, "weightFigures"))))
    , m_activationFigures(yielding(strong(plainLabel({}, "activationFigures"))))
{
    m_weights->setObjectName("weights");
    m_activations->setObjectName("activations");
    m_remove->setObjectName("remove");
    m_remove->setText("×");
    m_remove->setAutoRaise(true);
    m_remove->setToolTip(tr("Remove this card"));
    m_remove->setAccessibleName(m_remove->toolTip());
    addApplyMenu();
    const auto objection = [this](const Scheme& weights, const std::optional<Scheme>& activations) {
        const Destination destination = m_document.currentDestination();
        const std::optional<Refusal> found = whyUnsupported(destination, weights, activations);
        return found && (found->role == Role::Activation) == activations.has_value()
            ? toQString(found->message)
            : QString();
    };
    m_weights->setObjection(
        [objection](const Scheme& scheme) { return objection(scheme, std::nullopt); });
    m_activations->setObjection(
        [this, objection](const Scheme& scheme) { return objection(m_weights->scheme(), scheme); });

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(margin, margin, margin, margin);
    layout->setSpacing(3);
    auto* header = new QHBoxLayout;
    header->addSpacing(badge + 7);
    header->addWidget(m_state, 1);
    header->addWidget(m_apply);
    header->addWidget(m_remove);
    layout->addLayout(header);
    for (const auto& [title, figures, editor] :
         {std::tuple(tr("Weights"), m_weightFigures, m_weights),
          std::tuple(tr("Activations"), m_activationFigures, m_activations)}) {
        auto* row = new QHBoxLayout;
        row->addWidget(quiet(plainLabel(title)));
        row->addWidget(figures, 1);
        figures->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
        layout->addSpacing(2);
        layout->addLayout(row);
        layout->addWidget(editor);
        connect(editor, &SchemeEditor::edited, this, [this] {
            m_document.setCard(m_index, {m_weights->scheme(), m_activations->scheme()});
        });
    }
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    setMinimumWidth(fontMetrics().horizontalAdvance(tr("Activations") + "  ≈00.0 dB · 00.0 bit")
                    + (2 * margin));

    connect(m_remove, &QToolButton::clicked, this, [this] { m_document.removeCard(m_index); });
    connect(&document, &Document::cardsChanged, this, &SchemeCard::showSchemes);
    connect(&document, &Document::workspaceChanged, this, &SchemeCard::showSchemes);
    for (const auto signal : {&Document::recipeChanged, &Document::selectionChanged})
        connect(&document, signal, this, &SchemeCard::showApplied);
    connect(&results, &LiveResults::cardsChanged, this, &SchemeCard::showFigures);
    m_apply->setToolTip(tr("Give these schemes to layers of the export"));
    showSchemes();
}

LayerSchemes SchemeCard::schemes() const
{
    return m_document.usable(m_document.cards().at(m_index).schemes);
}

std::optional<Refusal> SchemeCard::refusal() const
{
    const Destination destination = m_document.currentDestination();
    return whyUnsupported(destination, schemes().weights, schemes().activations);
}

void SchemeCard::addApplyMenu()
{
    auto* menu = new QMenu(this);
    m_useNearest = menu->addAction({}, this, [this] {
        LayerSchemes changed = m_document.cards().at(m_index).schemes;
        if (const std::optional<Refusal> found = refusal())
            (found->role == Role::Weight ? changed.weights : changed.activations) = found->nearest;

        m_document.setCard(m_index, changed);
    });
    m_useNearest->setObjectName("useNearest");
    menu->addAction(
            tr("To This &Layer"), this,
            [this] { m_document.apply(schemes(), {m_document.currentLayer().value_or(0)}); })
        ->setObjectName("applyToLayer");
    m_applyToSelection =
        menu->addAction({}, this, [this] { m_document.apply(schemes(), m_document.selection()); });
    m_applyToSelection->setObjectName("applyToSelection");
    menu->addAction(tr("To &All Ticked Layers"), this,
                    [this] { m_document.applyEverywhere(schemes()); })
        ->setObjectName("applyToAll");
    m_apply->setObjectName("apply");
    m_apply->setMenu(menu);
}

void SchemeCard::showSchemes()
{
    if (!exists()) {
        hide();
        return;
    }
    const Card& card = m_document.cards()[m_index];
    setAccessibleName(tr("Card %1").arg(slotLetter(card.slot)));
    m_weights->setScheme(card.schemes.weights);
    m_activations->setScheme(card.schemes.activations);

    m_remove->setVisible(m_document.cards().size() > Document::minCards);
    if (parentWidget() != nullptr)
        show();
    showApplied();
    update();
}

void SchemeCard::showFigures()
{
    if (!exists() || m_index >= m_results.cards().size())
        return;
    const Live<CardResult>& result = m_results.cards()[m_index];
    for (const auto& [label, part] :
         {std::pair(m_weightFigures, Part::Weight), std::pair(m_activationFigures, Part::Input)}) {
        label->setEnabled(result.isFresh);
        showPart(*label, result.value ? result.value->analysis[part] : PartAnalysis());
    }
    showApplied();
}

void SchemeCard::showApplied()
{
    const std::optional<std::size_t> current = m_document.currentLayer();
    if (!exists() || !current)
        return;
    const Layer& layer = m_document.layers()[*current];
    QString state;
    QString why =
        m_index < m_results.cards().size() ? m_results.cards()[m_index].problem : QString();
    const std::optional<Refusal> unexportable = refusal();
    if (!why.isEmpty()) {
        state = why;
    } else if (unexportable) {
        state = tr("for inspection only");
        why = toQString(unexportable->message);
    } else if (schemes().relevantTo(layer)
               == m_document.appliedTo(*current).inAnyForm().relevantTo(layer)) {
        state = tr("✓ applied");
        why = tr("The export gives this layer these schemes.");
    }
    m_state->setText(state);
    m_state->setToolTip(why.isEmpty() ? why : asToolTip(why));
    for (QAction* action : m_apply->menu()->actions())
        action->setEnabled(unexportable.has_value() == (action == m_useNearest));
    m_useNearest->setVisible(unexportable.has_value());
    if (unexportable)
        m_useNearest->setText((unexportable->role == Role::Weight
                                   ? tr("&Change the Weights to %1, Which Works")
                                   : tr("&Change the Activations to %1, Which Works"))
                                  .arg(toQString(unexportable->nearest, unexportable->role)));
    m_applyToSelection->setText(tr("To the &Selection (%1)").arg(m_document.selection().size()));
    m_applyToSelection->setEnabled(!unexportable && !m_document.selection().empty());
}

void SchemeCard::paintEvent(QPaintEvent* /*event*/)
{
    if (!exists())
        return;
    const int slot = m_document.cards()[m_index].slot;
    const QColor color = slotColor(slot, palette());
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(withAlpha(color, 170));
    painter.setBrush(inkColor(palette(), 0));
    painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6);

    const QRect mark(margin, m_apply->geometry().center().y() + 1 - (badge / 2), badge, badge);
    painter.setPen(Qt::NoPen);
    painter.setBrush(color);
    painter.drawRoundedRect(mark, 5, 5);
    painter.setPen(isDark(palette()) ? Qt::black : Qt::white);
    painter.setFont(m_weightFigures->font());
    painter.drawText(mark, Qt::AlignCenter, slotLetter(slot));
}

void SchemeCard::resizeEvent(QResizeEvent* event)
{
    QFrame::resizeEvent(event);
    // In steps, so that cards that differ by a pixel fold together.
    const bool folded = (width() / 8 * 8) - (2 * margin) < m_weights->unfoldedWidth();
    m_weights->setFolded(folded);
    m_activations->setFolded(folded);
}

} // namespace quantscope
