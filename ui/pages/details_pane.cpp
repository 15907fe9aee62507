#include "ui/pages/details_pane.h"

#include "engine/plan/explanations.h"
#include "engine/recover/recovery.h"
#include "ui/widgets/rich_text.h"
#include "viewers/kit/words.h"

#include <QEvent>

#include <algorithm>
#include <utility>

namespace quantscope {

DetailsPane::DetailsPane(const Document& document, const LiveResults& results, QWidget* parent)
    : QTextBrowser(parent)
    , m_document(document)
    , m_results(results)
{
    setObjectName("details");
    setAccessibleName(tr("Details of the layer"));
    setTabChangesFocus(true);
    this->document()->setDocumentMargin(9);
    connect(&results, &LiveResults::cardsChanged, this, &DetailsPane::refresh);
    connect(&results, &LiveResults::outcomeChanged, this, &DetailsPane::refresh);
    connect(&results, &LiveResults::speedChanged, this, &DetailsPane::refresh);
}

void DetailsPane::changeEvent(QEvent* event)
{
    QTextBrowser::changeEvent(event);
    if (event->type() == QEvent::PaletteChange && m_document.isOpen())
        refresh();
}

QString DetailsPane::rangeOf(Part part) const
{
    for (const Live<CardResult>& card : m_results.cards()) {
        if (!card.value || !card.isFresh)
            continue;
        if (const std::optional<TensorAnalysis>& analysis = card.value->analysis[part].analysis)
            return toQString(analysis->range);
    }
    return "–";
}

void DetailsPane::describeAudited(const Layer& layer, RichText& text) const
{
    const FileComparison& audited = m_document.audited();
    if (!audited.audit || m_results.cards().empty())
        return;
    QStringList facts;
    if (const Live<CardResult>& last = m_results.cards().back(); last.isFresh && last.value) {
        const std::optional<TensorAnalysis>& weight = last.value->analysis[Part::Weight].analysis;
        facts << (weight ? tr("weights %1 at %2")
                               .arg(toQString(weight->scheme, Role::Weight),
                                    toQString(weight->stats.sqnr()))
                         : tr("no integer weights"));
    }
    if (const StoredLayer* stored = audited.audit->stored(m_document.currentLayer().value_or(0))) {
        if (const std::string_view how =
                audited.audit->rewriting(m_document.currentLayer().value_or(0));
            !how.empty())
            facts << tr("%1 before it was quantized").arg(toQString(how));
        if (stored->input)
            facts << tr("input %1 with scale %2 and zero point %3")
                         .arg(toQString(infoOf(stored->input->format).name),
                              shortNumber(stored->input->scales[0]))
                         .arg(stored->input->zeroPoints[0]);
        else if (stored->hasDynamicInput)
            facts << tr("input quantized dynamically");
    }
    if (const auto found = std::ranges::find(audited.layers, layer.id, &NamedAgreement::name);
        found != audited.layers.end())
        facts << tr("%1 after this layer").arg(toQString(found->agreement.sqnr()));
    if (const std::optional<Sqnr> worst = audited.outputs.worstSqnr())
        facts << tr("%1 at the outputs").arg(toQString(*worst));
    text.addRow(tr("File %1").arg(slotLetter(Document::auditedSlot)), facts.join("; "));
}

void DetailsPane::describeRecovery(const Layer& layer, RichText& text) const
{
    const SharedWorkspace recovered = m_results.recovered();
    if (!recovered)
        return;
    for (const RecoveryNote& note : recovered->recovery()->notes()) {
        if (note.id != layer.id)
            continue;
        QString line = toQString(note.detail);
        if (!note.isApplied)
            line = tr("not applied: %1").arg(line);
        else if (note.figures)
            line = tr("result %1; %2").arg(toQString(note.change("→")), line);
        text.addRow(toQString(nameOf(note.step)), line);
    }
}

void DetailsPane::describeTime(const Layer& layer, RichText& text) const
{
    const Live<Outcome>& speed = m_results.speed();
    if (!speed.isFresh || !speed.value)
        return;
    const std::vector<NodeTime>& nodes = speed.value->nodeTimes;
    const auto node = std::ranges::find(nodes, layer.id, &NodeTime::id);
    if (node == nodes.end())
        return;
    const auto named = [](const std::string& kernel) {
        return kernel.empty() ? tr("none of its own") : toQString(kernel);
    };
    text.addRow(tr("Kernel"), named(node->floatKernel) + " → " + named(node->kernels()));
    const bool isMadeUp = !speed.value->latency.value_or(Latency()).madeUpInputs.empty();
    text.addRow(tr("Time"),
                (isMadeUp ? tr("%1 ms → %2 ms, on made-up inputs") : tr("%1 ms → %2 ms"))
                    .arg(shortNumber(node->floatMs), shortNumber(node->quantizedMs)));
}

void DetailsPane::describeTensors(const Layer& layer, RichText& text) const
{
    for (const LayerWeight& weight : layer.weights) {
        text.addRow(tr("Weight"), toQString(weight.name));
        const QString shape =
            toQString(concat(nameOf(layer.dtype), ' ', toString(weight.values.shape())));
        text.addRow(tr("Shape"),
                    weight.axes.channel
                        ? tr("%1, channels on axis %2").arg(shape).arg(*weight.axes.channel)
                        : shape);
        text.addRow(tr("Range"),
                    rangeOf(&weight == layer.weights.data() ? Part::Weight : Part::SecondWeight));
    }
    if (m_document.hasData()) {
        const std::optional<QuantizerId>& quantizer = m_document.currentQuantizer();
        const bool isOfResult = quantizer && quantizer->kind == QuantizerKind::Result;
        if (quantizer && quantizer->kind != QuantizerKind::Weights)
            text.addRow(tr("Tensor"),
                        toQString(tensorOf(m_document.workspace().model(), *quantizer)));
        text.addRow(isOfResult ? tr("Result") : tr("Input"), rangeOf(Part::Input));
        if (!isOfResult)
            text.addRow(tr("Output"), rangeOf(Part::Output));
    }
}

void DetailsPane::refresh()
{
    RichText text(palette());
    const Model& model = m_document.workspace().model();
    if (const std::optional<std::size_t> current = m_document.currentLayer()) {
        const Layer& layer = model.layers()[*current];
        const Live<Outcome>& outcome = m_results.outcome();

        const LayerSchemes applied = outcome.isFresh && outcome.value
            ? outcome.value->plan.layers.at(*current).applied()
            : m_document.appliedTo(*current);
        text.addHeading(toQString(layer.id) + "  ·  " + toQString(layer.op));
        describeTensors(layer, text);
        text.addRow(tr("Applied"),
                    tr("weights %1, activations %2")
                        .arg(toQString(applied.weights, Role::Weight),
                             toQString(applied.activations, Role::Activation)));
        describeTime(layer, text);
        describeRecovery(layer, text);
        describeAudited(layer, text);
        if (outcome.isFresh && outcome.value) {
            if (outcome.value->plan.layers.at(*current).fittedCodes(0) != nullptr)
                text.addParagraph(tr("Its recovered weights are less accurate than the nearest "
                                     "codes, so that its result is more so."));

            for (const std::string& sentence : explainLayer(model, outcome.value->plan, *current))
                text.addParagraph(toQString(sentence));
        }
    } else {
        text.addParagraph(tr("This model has no layer that can be quantized."));
        for (const auto& [id, reason] : model.otherWeights())
            text.addParagraph(toQString(concat(id, ": ", reason, '.')));
    }
    if (const std::optional<std::string>& complaint = model.checkerWarning())
        text.addParagraph(
            tr("ONNX's checker objects to the float model: %1").arg(toQString(*complaint)));
    if (std::exchange(m_shown, text.html()) != text.html())
        setHtml(m_shown);
}

} // namespace quantscope
