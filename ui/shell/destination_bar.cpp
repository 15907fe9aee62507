#include "ui/shell/destination_bar.h"

#include "engine/plan/target_profile.h"
#include "ui/shell/recover_button.h"
#include "ui/widgets/choice_box.h"
#include "ui/widgets/labels.h"

#include <QBoxLayout>

namespace quantscope {
namespace {

/// One row of the target's box.
struct TargetChoice {
    Target target;
    std::optional<TargetCpu> cpu; ///< Unset where the target does not depend on it.
    QString text;
};

std::vector<TargetChoice> targetChoices()
{
    const std::array cpus{std::pair(TargetCpu::This, DestinationBar::tr("%1, this CPU")),
                          std::pair(TargetCpu::Any, DestinationBar::tr("%1, any CPU")),
                          std::pair(TargetCpu::Vnni, DestinationBar::tr("%1, VNNI or Arm"))};
    std::vector<TargetChoice> choices;
    for (const TargetProfile& profile : targetProfiles()) {
        const Target target = parseTarget(profile.name);
        if (!profile.dependsOnCpu) {
            choices.push_back({target, std::nullopt, toQString(profile.title)});
            continue;
        }
        for (const auto& [cpu, text] : cpus)
            choices.push_back({target, cpu, text.arg(toQString(profile.title))});
    }
    return choices;
}

} // namespace

DestinationBar::DestinationBar(Document& document, QWidget* parent)
    : QWidget(parent)
    , m_document(document)
{
    (new QHBoxLayout(this))->setContentsMargins({});
    QStringList targets;
    for (const TargetChoice& choice : targetChoices())
        targets << choice.text;
    m_target = addBox("target", tr("Target"), targets,
                      tr("Where the export will run. On x86 CPUs without VNNI, int8 weights can "
                         "saturate ONNX Runtime's kernels; for those CPUs, the weights at risk are "
                         "stored as uint8, with the same values."));
    m_form = addBox(
        "form", tr("Form"), {tr("QDQ"), tr("QOperator"), tr("NBits"), tr("Storage")},
        tr("The operators that the export is written with: QuantizeLinear and DequantizeLinear "
           "around float ones, integer ones, or MatMulNBits for packed weights. Storage expands "
           "the "
           "weights once, at load: it is as fast as float, and saves file size but not memory. A "
           "rule can give some layers another form."));
    QStringList conventions;
    for (const Convention convention : allConventions)
        conventions << toQString(titleOf(convention));
    m_convention = addBox("convention", tr("Rounding"), conventions,
                          tr("Whose arithmetic turns the weights into codes. They differ only near "
                             "ties; the Error plot can show where."));
    layout()->addWidget(new RecoverButton(document));
    follow();
    connect(&document, &Document::modelChanged, this, &DestinationBar::follow);
    connect(&document, &Document::recipeChanged, this, &DestinationBar::follow);
}

ChoiceBox* DestinationBar::addBox(const char* name, const QString& title,
                                  const QStringList& choices, const QString& meaning)
{
    auto* box = new ChoiceBox;
    box->setObjectName(name);
    box->setAccessibleName(title);
    box->setToolTip(asToolTip(meaning));
    box->addItems(choices);
    // It shrinks in a narrow window, where the toolbar would otherwise hide all of these.
    box->setMinimumWidth(12 * fontMetrics().averageCharWidth());
    QLabel* label = quiet(plainLabel(title));
    label->setContentsMargins(6, 0, 0, 0);
    layout()->addWidget(label);
    layout()->addWidget(box);
    connect(box, &QComboBox::activated, this, &DestinationBar::apply);
    return box;
}

void DestinationBar::follow()
{
    const Destination destination = m_document.recipe().destination();
    setEnabled(m_document.isOpen());
    for (const auto& [target, cpu, text] : targetChoices()) {
        if (target == destination.target && cpu.value_or(destination.cpu) == destination.cpu)
            m_target->setCurrentText(text);
    }
    m_form->setCurrentIndex(static_cast<int>(destination.form));
    m_convention->setCurrentIndex(static_cast<int>(destination.convention));
    for (int row = 0; row < m_form->count(); ++row)
        m_form->setObjection(
            row, toQString(whyNoForm(destination.target, static_cast<Form>(row)).value_or("")),
            false);
}

void DestinationBar::apply()
{
    Destination destination = m_document.recipe().destination();
    const TargetChoice choice = targetChoices().at(m_target->currentIndex());
    destination.target = choice.target;
    destination.cpu = choice.cpu.value_or(destination.cpu);
    destination.form = static_cast<Form>(m_form->currentIndex());
    if (whyNoForm(destination.target, destination.form))
        destination.form = Form::Qdq;
    destination.convention = static_cast<Convention>(m_convention->currentIndex());
    m_document.setDestination(destination);
}

} // namespace quantscope
