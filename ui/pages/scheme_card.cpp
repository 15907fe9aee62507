#include "ui/pages/scheme_card.h"

#include "ui/pages/card_effect.h"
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

constexpr int margin = 6;
constexpr int badge = 20;
constexpr int effectStretch = 5;
constexpr const char* widestEffect = "model: ≈ 00.0 dB (+00.0) · +000 kB";
constexpr double captionScale = 0.85;
constexpr const char* widestFigures = "≈00.0 dB · 00.0 bit";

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
    label.setText(
        SchemeCard::tr("%1%2 · %3 bit")
            .arg(analysis.estimated ? "≈" : "", toQString(stats.sqnr()),
                 QString::number(analysis.bitsPerElement, 'f', analysis.scheme.isGgml() ? 2 : 1)));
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
    , m_effect(new CardEffect(results.previews()))
    , m_state(quiet(new ElidingLabel("state")))
    , m_apply(new QPushButton(tr("Apply")))
    , m_remove(new QToolButton)
    , m_weights(new SchemeEditor(Role::Weight))
    , m_activations(new SchemeEditor(Role::Activation))
    , m_weightFigures(yielding(strong(plainLabel({}, "weightFigures"), captionScale)))
    , m_activationFigures(yielding(strong(plainLabel({}, "activationFigures"), captionScale)))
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
        const Destination destination =
            m_document.destinationFor({weights, activations.value_or(schemes().activations)});
        const std::optional<Refusal> found = whyUnsupported(destination, weights, activations);
        return found && (found->role == Role::Activation) == activations.has_value()
            ? toQString(found->message)
            : QString();
    };
    m_weights->setObjection(
        [objection](const Scheme& scheme) { return objection(scheme, std::nullopt); });
    m_activations->setObjection(
        [this, objection](const Scheme& scheme) { return objection(m_weights->scheme(), scheme); });

    arrange();

    connect(m_remove, &QToolButton::clicked, this, [this] { m_document.removeCard(m_index); });
    connect(&document, &Document::cardsChanged, this, &SchemeCard::showSchemes);
    connect(&document, &Document::workspaceChanged, this, &SchemeCard::showSchemes);
    connect(&document, &Document::selectionChanged, this, &SchemeCard::showApplied);
    connect(&document, &Document::currentLayerChanged, this, &SchemeCard::predict);
    connect(&results.previews(), &Previews::keysChanged, this, &SchemeCard::predict);
    connect(m_effect, &CardEffect::changed, this, &SchemeCard::showApplied);
    connect(&results, &LiveResults::cardsChanged, this, &SchemeCard::showFigures);
    m_apply->setToolTip(tr("Give these schemes to layers of the export"));
    showSchemes();
}

void SchemeCard::arrange()
{
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(margin, margin - 1, margin, margin);
    layout->setSpacing(3);
    auto* header = m_header = new QHBoxLayout;
    header->addSpacing(badge + 7);
    header->addWidget(m_effect, effectStretch);
    header->addStretch();
    header->addWidget(m_state, 3);
    m_state->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    header->addWidget(m_apply);
    header->addWidget(m_remove);
    layout->addLayout(header);
    for (std::size_t i = 0; const auto& [title, figures, editor] :
                            {std::tuple(tr("Weights"), m_weightFigures, m_weights),
                             std::tuple(tr("Activations"), m_activationFigures, m_activations)}) {
        auto& [row, caption] = m_rows.at(i++) = {new QHBoxLayout, new QVBoxLayout};
        QLabel* name = quiet(plainLabel(title));
        name->setFont(QFont(figures->font().family(), -1, QFont::Normal).resolve(figures->font()));
        figures->setMinimumWidth(figures->fontMetrics().horizontalAdvance(widestFigures));
        caption->addWidget(name);
        caption->addWidget(figures, 1);
        row->addLayout(caption);
        row->addWidget(editor, 1);
        layout->addLayout(row);
        connect(editor, &SchemeEditor::edited, this, [this] {
            m_document.setCard(m_index, {m_weights->scheme(), m_activations->scheme()});
        });
    }
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    setMinimumWidth(fontMetrics().horizontalAdvance(tr("Activations") + widestFigures)
                    + (2 * margin));
}

LayerSchemes SchemeCard::schemes() const
{
    return m_document.usable(m_document.cards().at(m_index).schemes);
}

std::optional<Refusal> SchemeCard::refusal() const
{
    return whyUnsupported(m_document.destinationFor(schemes()), schemes().weights,
                          schemes().activations);
}

/// The wider effects take longer, so they are predicted only while the menu shows them.
void SchemeCard::predict()
{
    std::vector<Recipe> recipes;
    if (exists() && m_document.currentLayer() && !refusal()) {
        recipes.push_back(m_document.withCurrent(schemes()));
        if (m_isMenuOpen)
            recipes.insert(recipes.end(),
                           {m_document.withLayers(schemes(), m_document.selection()),
                            m_document.withAll(schemes())});
    }
    m_effect->setRecipes(recipes);
    const std::optional<QuantizerId>& quantizer = m_document.currentQuantizer();
    m_weights->setEnabled(!quantizer || quantizer->kind == QuantizerKind::Weights);
    m_activations->setEnabled(!quantizer || quantizer->kind != QuantizerKind::Weights);
    showApplied();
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
    m_applyToCurrent = menu->addAction({}, this, [this] {
        m_document.setRecipe(m_document.withCurrent(schemes()), tr("Apply Card"));
    });
    m_applyToCurrent->setObjectName("applyToLayer");
    m_applyToSelection =
        menu->addAction({}, this, [this] { m_document.apply(schemes(), m_document.selection()); });
    m_applyToSelection->setObjectName("applyToSelection");
    m_applyToAll = menu->addAction({}, this, [this] { m_document.applyEverywhere(schemes()); });
    m_applyToAll->setObjectName("applyToAll");
    for (const auto signal : {&QMenu::aboutToShow, &QMenu::aboutToHide})
        connect(menu, signal, this, [this, signal] {
            m_isMenuOpen = signal == &QMenu::aboutToShow;
            predict();
        });
    m_apply->setObjectName("apply");
    m_apply->setMenu(menu);
}

void SchemeCard::showSchemes()
{
    if (!exists()) {
        hide();
        predict();
        return;
    }
    const Card& card = m_document.cards()[m_index];
    setAccessibleName(tr("Card %1").arg(slotLetter(card.slot)));
    m_weights->offer(m_document.isGguf() ? ggmlFormats() : formats());
    for (QWidget* part :
         {m_rows.back().second->itemAt(0)->widget(), m_rows.back().second->itemAt(1)->widget(),
          static_cast<QWidget*>(m_activations)})
        part->setHidden(m_document.isGguf());
    m_weights->setScheme(card.schemes.weights);
    m_activations->setScheme(card.schemes.activations);

    m_remove->setVisible(m_document.cards().size() > Document::minCards);
    if (parentWidget() != nullptr)
        show();
    predict();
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
    if (!result.value)
        return;
    if (const Scheme& taken = result.value->analysis.applied.weights; taken.isGgml()
        && infoOf(taken.format).name
            != infoOf(result.value->analysis.schemes.weights.format).name) {
        m_weightFigures->setText(
            tr("as %1: %2").arg(toQString(taken, Role::Weight), m_weightFigures->text()));
        m_weightFigures->setToolTip(asToolTip(
            tr("This tensor's rows are no multiple of that type's blocks, so it gets this one.")));
    }
}

bool SchemeCard::isApplied(std::size_t layer) const
{
    if (const std::optional<QuantizerId>& quantizer = m_document.currentQuantizer()) {
        const Preview* preview = m_results.previews().latest();
        const QuantizerState* state = preview != nullptr ? preview->find(*quantizer) : nullptr;
        return state != nullptr
            && state->scheme
            == (quantizer->kind == QuantizerKind::Weights ? schemes().weights
                                                          : schemes().activations);
    }
    const Layer& found = m_document.layers()[layer];
    return schemes().relevantTo(found) == m_document.appliedTo(layer).inAnyForm().relevantTo(found);
}

void SchemeCard::showApplied()
{
    const std::optional<std::size_t> current = m_document.currentLayer();
    if (!exists() || !current)
        return;
    QString state =
        m_index < m_results.cards().size() ? m_results.cards()[m_index].problem : QString();
    QString why = state;
    const std::optional<Refusal> unexportable = refusal();
    if (why.isEmpty() && (unexportable || !m_effect->problem().isEmpty())) {
        state = tr("for inspection only");
        why = unexportable ? toQString(unexportable->message) : m_effect->problem();
    } else if (why.isEmpty() && isApplied(*current)) {
        state = tr("✓ applied");
        why = tr("The export has these schemes here.");
    }
    m_state->setText(state);
    m_state->setToolTip(why.isEmpty() ? why : asToolTip(why));
    m_state->setHidden(state.isEmpty());
    m_effect->setHidden(unexportable.has_value());
    showMenu();
}

void SchemeCard::showMenu()
{
    const std::optional<Refusal> unexportable = refusal();
    m_useNearest->setVisible(unexportable.has_value());
    if (unexportable)
        m_useNearest->setText((unexportable->role == Role::Weight
                                   ? tr("&Change the Weights to %1, Which Works")
                                   : tr("&Change the Activations to %1, Which Works"))
                                  .arg(toQString(unexportable->nearest, unexportable->role)));
    const std::optional<QuantizerId>& quantizer = m_document.currentQuantizer();
    m_applyToCurrent->setText((quantizer ? tr("To This &Quantizer") : tr("To This &Layer")) + '\t'
                              + m_effect->textOf(0));
    m_applyToSelection->setText(tr("To the &Selection (%1)").arg(m_document.selection().size())
                                + '\t' + m_effect->textOf(1));
    m_applyToAll->setText(tr("To &All Ticked Layers") + '\t' + m_effect->textOf(2));
    m_applyToCurrent->setEnabled(!unexportable && m_effect->problem().isEmpty());
    m_applyToSelection->setEnabled(!unexportable && !m_document.selection().empty());
    m_applyToAll->setEnabled(!unexportable);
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
    QFont letter = font();
    letter.setWeight(QFont::DemiBold);
    painter.setFont(letter);
    painter.drawText(mark, Qt::AlignCenter, slotLetter(slot));
}

void SchemeCard::resizeEvent(QResizeEvent* event)
{
    QFrame::resizeEvent(event);
    // In steps, so that cards that differ by a pixel fold together.
    const int room = (width() / 8 * 8) - (2 * margin);
    const int beside = room - m_weightFigures->minimumWidth();
    // A box may be a little narrower than its longest choice.
    const int needed = m_weights->unfoldedWidth() * 7 / 8;
    const bool isBeside = beside >= needed;
    m_weights->setFolded(room < needed);
    m_activations->setFolded(room < needed);
    for (const auto& [row, caption] : m_rows) {
        row->setDirection(isBeside ? QBoxLayout::LeftToRight : QBoxLayout::TopToBottom);
        row->setSpacing(isBeside ? 0 : 2);
        caption->setDirection(isBeside ? QBoxLayout::TopToBottom : QBoxLayout::LeftToRight);
        caption->setSpacing(isBeside ? 0 : 8);
    }
    // In a narrow card the prediction takes a line of its own.
    const bool isInHeader =
        room - badge - m_apply->sizeHint().width() - m_remove->sizeHint().width()
        >= m_effect->fontMetrics().horizontalAdvance(widestEffect);
    if (isInHeader == (m_header->indexOf(m_effect) >= 0))
        return;
    auto* column = qobject_cast<QBoxLayout*>(layout());
    (isInHeader ? column : m_header)->removeWidget(m_effect);
    (isInHeader ? m_header : column)->insertWidget(1, m_effect, isInHeader ? effectStretch : 0);
}

} // namespace quantscope
