#include "ui/destination_bar.h"

#include "ui/choice_box.h"
#include "ui/labels.h"
#include "ui/recover_button.h"

#include <QBoxLayout>

namespace quantscope {
namespace {

/// The target's box starts with ONNX Runtime on each kind of CPU.
constexpr int cpuCount = 3;

} // namespace

DestinationBar::DestinationBar(Document& document, QWidget* parent)
    : QWidget(parent)
    , m_document(document)
{
    (new QHBoxLayout(this))->setContentsMargins({});
    m_target = addBox("target", tr("Target"),
                      {tr("ONNX Runtime, this CPU"), tr("ONNX Runtime, any CPU"),
                       tr("ONNX Runtime, VNNI or Arm"), tr("TensorRT"), tr("Standard ONNX")},
                      tr("Where the export will run. On x86 CPUs without VNNI, int8 weights can "
                         "saturate ONNX Runtime's kernels; for those CPUs, the weights at risk are "
                         "stored as uint8, with the same values."));
    m_form = addBox(
        "form", tr("Form"), {tr("QDQ"), tr("QOperator"), tr("NBits")},
        tr("The operators that the export is written with: QuantizeLinear and DequantizeLinear "
           "around float ones, integer ones, or MatMulNBits for packed weights."));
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
    m_target->setCurrentIndex(destination.target == Target::Ort
                                  ? static_cast<int>(destination.cpu)
                                  : cpuCount - 1 + static_cast<int>(destination.target));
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
    const int target = m_target->currentIndex();
    destination.target =
        target < cpuCount ? Target::Ort : static_cast<Target>(target + 1 - cpuCount);
    destination.cpu = target < cpuCount ? static_cast<TargetCpu>(target) : destination.cpu;
    destination.form = static_cast<Form>(m_form->currentIndex());
    if (whyNoForm(destination.target, destination.form))
        destination.form = Form::Qdq;
    destination.convention = static_cast<Convention>(m_convention->currentIndex());
    m_document.setDestination(destination);
}

} // namespace quantscope
