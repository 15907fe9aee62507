#include "ui/pages/recipe_choices.h"

#include "ui/pages/recover_button.h"
#include "ui/widgets/choice_box.h"
#include "ui/widgets/labels.h"

#include <QBoxLayout>
#include <QLineEdit>

namespace quantscope {
RecipeChoices::RecipeChoices(Document& document, QWidget* parent)
    : QWidget(parent)
    , m_document(document)
{
    (new QHBoxLayout(this))->setContentsMargins({});
    m_form = addBox(
        "form", tr("Form"), {tr("QDQ"), tr("QOperator"), tr("NBits"), tr("Storage")},
        tr("The operators that the export is written with: QuantizeLinear and DequantizeLinear "
           "around float ones, integer ones, or MatMulNBits for packed weights. Storage expands "
           "the weights once, at load: it is as fast as float, and saves file size but not memory. "
           "A "
           "rule can give some layers another form."));
    QStringList conventions;
    for (const Convention convention : allConventions)
        conventions << toQString(titleOf(convention));
    m_convention = addBox("convention", tr("Rounding"), conventions,
                          tr("Whose arithmetic turns the weights into codes. They differ only near "
                             "ties; the Error plot can show where."));
    m_floatType = addBox("floatType", tr("Float type"), {"float32", "float16"},
                         tr("The type of whatever is not quantized. With float16, the nodes that "
                            "would overflow stay in float32, and Graph shows which and why."));
    layout()->addWidget(new RecoverButton(document));
    m_shapes = new QLineEdit;
    m_shapes->setObjectName("shapes");
    m_shapes->setAccessibleName(tr("Fixed shapes"));
    m_shapes->setPlaceholderText(tr("Fixed shapes"));
    m_shapes->setToolTip(asToolTip(
        tr("Shapes for the export's inputs, with commas between them, such as input_ids=1x128")));
    layout()->addWidget(m_shapes);
    connect(m_shapes, &QLineEdit::returnPressed, this, &RecipeChoices::applyShapes);
    follow();
    connect(&document, &Document::modelChanged, this, &RecipeChoices::follow);
    connect(&document, &Document::recipeChanged, this, &RecipeChoices::follow);
}

ChoiceBox* RecipeChoices::addBox(const char* name, const QString& title, const QStringList& choices,
                                 const QString& meaning)
{
    auto* box = new ChoiceBox;
    box->setObjectName(name);
    box->setAccessibleName(title);
    box->setToolTip(asToolTip(meaning));
    box->addItems(choices);
    QLabel* label = quiet(plainLabel(title));
    layout()->addWidget(label);
    layout()->addWidget(box);
    connect(box, &QComboBox::activated, this, &RecipeChoices::apply);
    return box;
}

void RecipeChoices::follow()
{
    const Destination destination = m_document.recipe().destination();
    setEnabled(m_document.isOpen());
    m_form->setCurrentIndex(static_cast<int>(destination.form));
    m_convention->setCurrentIndex(static_cast<int>(destination.convention));
    m_floatType->setCurrentIndex(destination.isFloat16() ? 1 : 0);
    QStringList shapes;
    for (const auto& [input, shape] : destination.shapes)
        shapes << toQString(concat(input, '=', lengthsText(shape)));
    m_shapes->setText(shapes.join(", "));
    for (int row = 0; row < m_form->count(); ++row)
        m_form->setObjection(
            row, toQString(whyNoForm(destination.target, static_cast<Form>(row)).value_or("")),
            false);
}

void RecipeChoices::applyShapes()
{
    m_document.attempt([this] {
        Destination destination = m_document.recipe().destination();
        destination.shapes.clear();
        for (const QString& shape : m_shapes->text().trimmed().split(',', Qt::SkipEmptyParts))
            addShape(destination.shapes, shape.toStdString());
        Graph declared{.inputs = m_document.workspace().model().graph().inputs};
        fixInputShapes(declared, destination.shapes);
        m_document.setDestination(destination);
    });
}

void RecipeChoices::apply()
{
    Destination destination = m_document.recipe().destination();
    destination.form = static_cast<Form>(m_form->currentIndex());
    destination.convention = static_cast<Convention>(m_convention->currentIndex());
    if (const bool wantsFloat16 = m_floatType->currentIndex() == 1;
        wantsFloat16 != destination.isFloat16())
        destination.floatType = wantsFloat16 ? DType::Float16 : DType::Float32;
    m_document.setDestination(destination);
}

} // namespace quantscope
