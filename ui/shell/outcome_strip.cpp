#include "ui/shell/outcome_strip.h"

#include "engine/report/answer_text.h"
#include "ui/widgets/labels.h"
#include "viewers/kit/words.h"

#include <QBoxLayout>

namespace quantscope {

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

OutcomeStrip::OutcomeStrip(const Document& document, const LiveResults& results, QWidget* parent)
    : QWidget(parent)
    , m_document(document)
    , m_results(results)
    , m_verdict(strong(plainLabel({}, "grade")))
    , m_size(strong(plainLabel({}, "size")))
    , m_speed(strong(plainLabel({}, "speed")))
    , m_task(strong(plainLabel({}, "taskFigure")))
    , m_sqnr(strong(plainLabel({}, "outputSqnr")))
    , m_top1(strong(plainLabel({}, "top1")))
    , m_remark(yielding(quiet(plainLabel({}, "remark"))))
{
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(8, 0, 0, 0);
    layout->setSpacing(22);
    for (QLabel* label : {m_verdict, m_size, m_speed, m_task, m_sqnr, m_top1, m_remark})
        layout->addWidget(label, label == m_remark ? 1 : 0);
    m_size->setToolTip(tr("The size of the model, and of its export under the present recipe"));
    m_top1->setToolTip(
        tr("The share of samples whose highest output is their label, before and after"));
    connect(&results, &LiveResults::outcomeChanged, this, &OutcomeStrip::refresh);
    for (const auto signal : {&LiveResults::speedChanged, &LiveResults::outcomeChanged}) {
        connect(&results, signal, this, &OutcomeStrip::showSpeed);
        connect(&results, signal, this, &OutcomeStrip::showVerdict);
    }
}

void OutcomeStrip::showVerdict()
{
    const std::optional<Verdict> verdict = m_results.verdict();
    m_verdict->setEnabled(verdict.has_value());
    m_verdict->setVisible(verdict
                          || (m_results.comparison().value && !m_results.comparison().isFresh));
    if (!verdict)
        return;
    m_verdict->setText(gradeText(verdict->grade));
    m_verdict->setToolTip(asToolTip(toQString(verdict->reason)));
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
    m_speed->setEnabled(speed.isFresh || speed.isPartial);
    m_speed->setToolTip(asToolTip(details.join("\n\n").trimmed()));
}

void OutcomeStrip::refresh()
{
    const Live<Outcome>& outcome = m_results.outcome();
    const Live<Comparison>& comparison = m_results.comparison();
    const auto show = [](QLabel* label, const QString& text, bool isFresh) {
        label->setText(text);
        label->setVisible(!text.isEmpty());
        label->setEnabled(isFresh);
    };
    show(m_size, outcome.value ? sizeText(*outcome.value) : QString(), outcome.isFresh);

    const Comparison found = comparison.value.value_or(Comparison());
    show(m_task, found.top1 ? QString() : toQString(found.task.headline), comparison.isFresh);
    m_task->setToolTip(asToolTip(
        toQString(concat(describeTask(found.task), ' ', gradeQuality(comparison.value).reason))));
    const std::optional<Sqnr> worst = found.worstSqnr();
    show(m_sqnr, worst ? tr("output SQNR %1").arg(toQString(*worst)) : QString(),
         comparison.isFresh);
    show(m_top1, found.top1 ? tr("top-1 %1").arg(top1Text(*found.top1)) : QString(),
         comparison.isFresh);
    QStringList outputs{
        tr("How far the outputs stand above their quantization noise; the lowest of these:")};
    for (const auto& [name, agreement] : found.outputs)
        outputs << toQString(name) + ": " + toQString(describeOutput(agreement));
    m_sqnr->setToolTip(asToolTip(outputs.join('\n')));

    QString remark;
    if (comparison.isFresh && !comparison.problem.isEmpty())
        remark = comparison.problem;
    else if (m_document.hasData() && !m_document.workspace().canEvaluate() && !comparison.value)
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
