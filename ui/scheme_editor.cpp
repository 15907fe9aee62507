#include "ui/scheme_editor.h"

#include "engine/base/text.h"
#include "viewers/words.h"

#include <QAbstractItemView>
#include <QComboBox>
#include <QGridLayout>
#include <QInputDialog>

namespace quantscope {
namespace {

/// Each item's data is a part of a scheme as it is written; this one asks for a number instead.
constexpr const char* otherPart = "other";

} // namespace

SchemeEditor::SchemeEditor(Role role, QWidget* parent)
    : QWidget(parent)
    , m_role(role)
    , m_grid(new QGridLayout(this))
{
    QStringList formatParts;
    for (const FormatInfo& info : formats())
        formatParts << toQString(info.name);
    const std::array parts{
        formatParts << "none",
        QStringList{"tensor", "channel", "block16", "block32", "block64", "block128", "block256",
                    otherPart},
        QStringList{"sym", "asym"},
        QStringList{"minmax", "p99.9", "p99.99", "p99.999", "mse", "entropy", otherPart}};
    const std::array names{"format", "granularity", "symmetry", "method"};
    const std::array meanings{
        tr("The integer type that values are stored as."),
        tr("Which values share a scale: the whole tensor, each channel, or each block of so many."),
        tr("Symmetric codes reach equally far on both sides of zero. Asymmetric ones follow the "
           "range, with a zero point."),
        tr("How the range is chosen. Min–max clips nothing; the others clip outliers for finer "
           "steps.")};
    for (const Box which : {FormatBox, GranularityBox, SymmetryBox, MethodBox}) {
        auto* box = m_boxes.at(which) = new QComboBox;
        for (const QString& part : parts.at(which))
            box->addItem(labelFor(part), part);
        box->setObjectName(names.at(which));
        box->setToolTip(asToolTip(meanings.at(which)));
        box->setAccessibleName(meanings.at(which));
        box->setMinimumWidth(60);
        box->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
        box->view()->setMinimumWidth(box->sizeHint().width());
        connect(box, &QComboBox::activated, this, [this, which] { onChosen(which); });
    }
    m_grid->setContentsMargins({});
    m_grid->setSpacing(4);
    setFolded(false);
}

QString SchemeEditor::labelFor(const QString& part)
{
    const QHash<QString, QString> labels{
        {"none", tr("float")},     {"tensor", tr("per tensor")}, {"channel", tr("per channel")},
        {"minmax", tr("min–max")}, {"mse", tr("MSE")},           {otherPart, tr("other…")}};
    if (part.startsWith("block"))
        return tr("block %1").arg(part.mid(5));
    return labels.value(part, part.startsWith('p') ? part.mid(1) + '%' : part);
}

void SchemeEditor::setFolded(bool folded)
{
    for (int i = 0; i < 4; ++i) {
        m_grid->removeWidget(m_boxes.at(i));
        m_grid->addWidget(m_boxes.at(i), folded ? i / 2 : 0, folded ? i % 2 : i);
        m_grid->setColumnStretch(i, folded && i >= 2 ? 0 : m_boxes.at(i)->sizeHint().width());
    }
}

int SchemeEditor::unfoldedWidth() const
{
    int total = 0;
    for (const QComboBox* box : m_boxes)
        total += box->sizeHint().width() + m_grid->spacing();
    return total;
}

void SchemeEditor::choose(Box box, const QString& part)
{
    QComboBox* combo = m_boxes.at(box);
    if (combo->findData(part) < 0)
        combo->insertItem(combo->count() - 1, labelFor(part), part);
    combo->setCurrentIndex(combo->findData(part));
}

void SchemeEditor::setScheme(const Scheme& scheme)
{
    m_scheme = scheme;
    const SchemeParts parts = partsOf(scheme);
    choose(FormatBox, toQString(parts.format));
    for (const auto& [box, part] :
         {std::pair(GranularityBox, parts.granularity), std::pair(SymmetryBox, parts.symmetry),
          std::pair(MethodBox, parts.method)}) {
        m_boxes.at(box)->setEnabled(!scheme.isNone());
        if (!scheme.isNone())
            choose(box, toQString(part));
    }
}

Scheme SchemeEditor::scheme() const
{
    return m_scheme;
}

void SchemeEditor::onChosen(Box box)
{
    const auto partIn = [this](Box which) {
        return m_boxes.at(which)->currentData().toString().toStdString();
    };
    if (partIn(box) == otherPart) {
        setScheme(m_scheme);
        askForNumber(box);
        return;
    }
    Scheme chosen = parseScheme(partIn(FormatBox), m_role);
    // A format brings its usual symmetry along, unless it is as signed as the one before.
    const bool keepSymmetry =
        !m_scheme.isNone() && infoOf(chosen.format).isSigned == infoOf(m_scheme.format).isSigned;
    if (!chosen.isNone())
        chosen =
            parseScheme(concat(partIn(FormatBox), ':', partIn(GranularityBox), ':',
                               partIn(MethodBox), keepSymmetry ? ':' + partIn(SymmetryBox) : ""),
                        m_role);
    setScheme(chosen);
    emit edited();
}

void SchemeEditor::askForNumber(Box box)
{
    const bool isBlock = box == GranularityBox;
    auto* dialog = new QInputDialog(this);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(isBlock ? tr("Block Size") : tr("Percentile"));
    dialog->setLabelText(isBlock ? tr("Values that share a scale:")
                                 : tr("Percentage of the values that the range holds:"));
    dialog->setDoubleDecimals(isBlock ? 0 : 4);
    dialog->setDoubleRange(1, isBlock ? 1e6 : 100);
    dialog->setDoubleValue(isBlock ? 32 : 99.95);
    connect(dialog, &QInputDialog::doubleValueSelected, this, [this, box, isBlock](double value) {
        choose(box,
               toQString(isBlock ? concat("block", std::llround(value)) : 'p' + formatReal(value)));
        onChosen(box);
    });
    dialog->open();
}

} // namespace quantscope
