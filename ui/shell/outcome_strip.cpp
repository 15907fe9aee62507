#include "ui/shell/outcome_strip.h"

#include "engine/report/answer_text.h"
#include "ui/widgets/action_button.h"
#include "ui/widgets/eliding_label.h"
#include "ui/widgets/labels.h"
#include "viewers/kit/colors.h"
#include "viewers/kit/words.h"

#include <QBoxLayout>
#include <QEvent>

namespace quantscope {
namespace {

void showFigure(QLabel* label, const QString& text, bool isFresh, bool isPredicted = false)
{
    label->setText(text);
    label->setVisible(!text.isEmpty());
    label->setEnabled(isFresh);
    markPredicted(*label, isPredicted);
}

} // namespace

QString sizeText(const Outcome& outcome)
{
    return sizeText(outcome.inputBytes, outcome.outputBytes);
}

QString top1Text(const Top1& top1)
{
    return top1Text(top1.floatModel, top1.quantized);
}

QString gradeText(Grade grade)
{
    return QStringList{OutcomeStrip::tr("Good"), OutcomeStrip::tr("Fair"), OutcomeStrip::tr("Poor")}
        .at(static_cast<int>(grade));
}

QString latencyText(const Latency& latency)
{
    const auto sentencesOf = [](const Latency& part) {
        const QString text =
            (part.provider == Provider::Cpu ? OutcomeStrip::tr("%1 ms → %2 ms on one thread: %3.")
                                            : OutcomeStrip::tr("%1 ms → %2 ms on the GPU: %3."))
                .arg(shortNumber(part.floatModel), shortNumber(part.quantized),
                     toQString(describeSpeed(part)));
        return part.madeUpInputs.empty()
            ? text
            : OutcomeStrip::tr("%1 That was timed on made-up inputs: %2.")
                  .arg(text, toQString(part.madeUpInputs));
    };
    return latency.prompt ? OutcomeStrip::tr("The prompt: %1 One new token: %2")
                                .arg(sentencesOf(*latency.prompt), sentencesOf(latency))
                          : sentencesOf(latency);
}

OutcomeStrip::OutcomeStrip(Document& document, const LiveResults& results, QAction* fix,
                           QWidget* parent)
    : QWidget(parent)
    , m_document(document)
    , m_results(results)
    , m_verdict(strong(plainLabel({}, "grade")))
    , m_size(strong(plainLabel({}, "size")))
    , m_speed(strong(plainLabel({}, "speed")))
    , m_task(strong(plainLabel({}, "taskFigure")))
    , m_sqnr(strong(plainLabel({}, "outputSqnr")))
    , m_top1(strong(plainLabel({}, "top1")))
    , m_fix(fix)
    , m_fixButton(buttonFor(fix, tr("Fix")))
    , m_cause(new QToolButton)
    , m_remark(quiet(new ElidingLabel("remark")))
{
    auto* layout = new QHBoxLayout(this);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred); // No figure widens the window.
    layout->setContentsMargins(8, 0, 0, 0);
    layout->setSpacing(18);
    for (QLabel* label : {m_verdict, m_size, m_speed, m_task, m_sqnr, m_top1})
        layout->addWidget(label);
    auto* remedy = new QHBoxLayout;
    remedy->setSpacing(4);
    remedy->addWidget(m_fixButton);
    remedy->addWidget(m_cause);
    remedy->addWidget(m_remark, 1);
    remedy->addStretch(0);
    layout->addLayout(remedy, 1);
    m_fixButton->setObjectName("fixVerdict");
    m_fixButton->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
    m_fixButton->hide();
    m_cause->setObjectName("cause");
    m_cause->setAutoRaise(true);
    m_cause->setSizePolicy(QSizePolicy::Maximum, QSizePolicy::Fixed);
    m_cause->setMinimumWidth(1);
    m_cause->hide();
    connect(m_cause, &QToolButton::clicked, this, [this] {
        if (const Preview* preview = m_results.previews().predicted();
            preview != nullptr && preview->worst() != nullptr)
            m_document.setCurrent({preview->worst()->id.layer, preview->worst()->id});
    });
    m_size->setToolTip(tr("The size of the model, and of its export under the present recipe"));
    m_top1->setToolTip(
        tr("The share of samples whose highest output is their label, before and after"));
    for (const auto signal : {&LiveResults::speedChanged, &LiveResults::outcomeChanged})
        connect(&results, signal, this, &OutcomeStrip::refresh);
    connect(&results.previews(), &Previews::changed, this, &OutcomeStrip::refresh);
    connect(fix, &QAction::enabledChanged, this, &OutcomeStrip::showCause);
}

void OutcomeStrip::changeEvent(QEvent* event)
{
    QWidget::changeEvent(event);
    if (event->type() == QEvent::PaletteChange)
        showVerdict();
}

void OutcomeStrip::refresh()
{
    showVerdict();
    showSpeed();
    showFigures();
    showPrediction();
    showRemark();
    showCause();
}

void OutcomeStrip::showVerdict()
{
    const std::optional<Verdict> verdict = m_results.verdict();
    m_verdict->setEnabled(verdict && !m_results.previews().isTrial());
    m_verdict->setVisible(verdict
                          || (m_results.comparison().value && !m_results.comparison().isFresh));
    if (!verdict)
        return;
    QPalette colours = palette();
    for (const auto group : {QPalette::Active, QPalette::Inactive})
        colours.setColor(group, QPalette::WindowText,
                         gradeColor(static_cast<int>(verdict->grade), palette()));
    m_verdict->setPalette(colours);
    m_verdict->setText(gradeText(verdict->grade));
    m_verdict->setToolTip(asToolTip(toQString(verdict->reason)));
}

void OutcomeStrip::showCause()
{
    const Previews& previews = m_results.previews();
    const bool isOffered = m_fix->isEnabled() && !previews.isTrial();
    const QuantizerState* worst =
        isOffered && previews.freshPrediction() != nullptr ? previews.latest()->worst() : nullptr;
    m_fixButton->setVisible(isOffered);
    m_cause->setVisible(worst != nullptr);
    // Doubt of the labels bears on the verdict, so it keeps its place.
    m_remark->setVisible(
        worst == nullptr
        || !m_results.comparison().value.value_or(Comparison()).doubtOfLabels.empty());
    if (worst == nullptr)
        return;
    const QString text = tr("%1 of the harm is from %2")
                             .arg(percentText(previews.freshPrediction()->quantizers.front().share),
                                  m_document.titleOf({worst->id.layer, worst->id}));
    m_cause->setText(QString(text).replace("&", "&&"));
    m_cause->setToolTip(asToolTip(tr("%1. Click to show that quantizer.").arg(text)));
}

void OutcomeStrip::showPrediction()
{
    const Previews& previews = m_results.previews();
    const Preview* preview =
        previews.current().isFresh || previews.isTrial() ? previews.latest() : nullptr;
    if (preview == nullptr)
        return;
    if (previews.isTrial() || !m_results.outcome().isFresh)
        showFigure(m_size,
                   tr("%1 → ≈ %2")
                       .arg(bytesText(m_document.workspace().model().bytesOnDisk()),
                            bytesText(preview->bytes)),
                   true, true);
    const Live<Comparison>& measured = m_results.comparison();
    if (!preview->prediction || preview->isOnlyFloat16()
        || (measured.isFresh && measured.value && !previews.isTrial()))
        return;
    const Noise& noise = preview->prediction->whole;
    showFigure(m_sqnr, tr("output SQNR %1").arg(predictedText(noise, TaskKind::None)), true, true);
    m_sqnr->setToolTip(tr("This is predicted. The measured figure replaces it when it arrives."));
    if (const std::string headline = predictedTask(preview->prediction->task, noise).headline;
        !headline.empty())
        showFigure(m_task, toQString(headline).replace(" ", " ≈ "), true, true);
}

void OutcomeStrip::showSpeed()
{
    const Live<Outcome>& speed = m_results.speed();
    QString text = speed.problem.isEmpty() ? QString() : tr("not timed");
    QStringList details{speed.problem};
    if (speed.value && speed.value->latency) {
        const Latency& latency = *speed.value->latency;
        text = (latency.madeUpInputs.empty() || m_document.hasData()
                    ? tr("speed %1×")
                    : tr("speed %1× on made-up inputs"))
                   .arg(latency.speed(), 0, 'f', 2);
        details = QStringList{latencyText(latency), toQString(speed.value->slownessWarning())};
    }
    m_speed->setText(text);
    m_speed->setVisible(!text.isEmpty());
    m_speed->setEnabled((speed.isFresh || speed.isPartial) && !m_results.previews().isTrial());
    m_speed->setToolTip(asToolTip(details.join("\n\n").trimmed()));
}

void OutcomeStrip::showFigures()
{
    const Live<Outcome>& outcome = m_results.outcome();
    const Live<Comparison>& comparison = m_results.comparison();
    const bool isFresh = comparison.isFresh && !m_results.previews().isTrial();
    showFigure(m_size, outcome.value ? sizeText(*outcome.value) : QString(), outcome.isFresh);

    const Comparison found = comparison.value.value_or(Comparison());
    showFigure(m_task, found.top1 ? QString() : toQString(found.task.headline), isFresh);
    m_task->setToolTip(asToolTip(
        toQString(concat(describeTask(found.task), ' ', gradeQuality(comparison.value).reason))));
    const std::optional<Sqnr> worst = found.worstSqnr();
    showFigure(m_sqnr, worst ? tr("output SQNR %1").arg(toQString(*worst)) : QString(), isFresh);
    showFigure(m_top1, found.top1 ? tr("top-1 %1").arg(top1Text(*found.top1)) : QString(), isFresh);
    QStringList outputs{
        tr("How far the outputs stand above their quantization noise; the lowest of these:")};
    for (const auto& [name, agreement] : found.outputs)
        outputs << toQString(name) + ": " + toQString(describeOutput(agreement));
    m_sqnr->setToolTip(asToolTip(outputs.join('\n')));
}

void OutcomeStrip::showRemark()
{
    const Live<Comparison>& comparison = m_results.comparison();
    const Comparison found = comparison.value.value_or(Comparison());
    QString remark;
    if (comparison.isFresh && !comparison.problem.isEmpty())
        remark = comparison.problem;
    else if (m_document.hasData() && !m_document.workspace().canEvaluate() && !comparison.value
             && !m_document.loading().isBusy())
        remark = tr("Choose the data again to measure the outputs.");
    else if (!m_document.hasData())
        remark = tr("Choose data to quantize activations and to measure the outputs.");
    else if (comparison.value)
        remark =
            tr("run %1, by %2, on %3")
                .arg(toQString(describe(found.execution)), toQString(found.runtime.description()),
                     toQString(found.describeSamples()));
    if (m_document.workspace().hasRandomData() && comparison.problem.isEmpty())
        remark = tr("from random noise, which says little about real inputs");
    if (comparison.isFresh && !found.doubtOfLabels.empty())
        remark = tr("Top-1 says nothing here: %1.").arg(toQString(found.doubtOfLabels));
    m_remark->setText(remark);
    m_remark->setToolTip(asToolTip(remark));
}

} // namespace quantscope
