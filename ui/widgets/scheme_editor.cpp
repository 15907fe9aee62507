#include "ui/widgets/scheme_editor.h"

#include "engine/base/error.h"
#include "ui/widgets/choice_box.h"
#include "ui/widgets/text_question.h"
#include "viewers/kit/words.h"

#include <QAbstractItemView>
#include <QGridLayout>
#include <QMenu>
#include <QToolButton>

namespace quantscope {
namespace {

/// Each item's data is a part of a scheme as it is written. One that ends so asks for the rest of
/// it.
constexpr QChar asksMark = u'?';

} // namespace

SchemeEditor::SchemeEditor(Role role, QWidget* parent)
    : QWidget(parent)
    , m_role(role)
    , m_more(new QToolButton)
    , m_menu(new QMenu(this))
    , m_grid(new QGridLayout(this))
{
    std::array parts{QStringList(),
                     QStringList{"tensor", "channel", "block16", "block32", "block64", "block128",
                                 "block256", "block?"},
                     QStringList{"sym", "asym"},
                     QStringList{"minmax", "p99.9", "p99.99", "p99.999", "mse", "entropy", "p?",
                                 "clip=?", "range=?"}};
    if (role == Role::Activation) {
        parts[GranularityBox].insert(2, "token");
        parts[MethodBox].insert(1, "dynamic");
        parts[MethodBox] << "headroom=25";
    }
    const std::array names{"format", "granularity", "symmetry", "method"};
    const std::array titles{tr("Format"), tr("Granularity"), tr("Symmetry"), tr("Range method")};
    const std::array meanings{
        tr("The type that values are stored as: an integer, or a small float."),
        tr("Which values share a scale: the whole tensor, each channel, or each block of so many."),
        tr("Symmetric codes reach equally far on both sides of zero. Asymmetric ones follow the "
           "range, with a zero point."),
        tr("How the range is chosen. Min–max clips nothing; the others clip outliers for finer "
           "steps. A dynamic range is measured on each run.")};
    for (const Box which : {FormatBox, GranularityBox, SymmetryBox, MethodBox}) {
        auto* box = new ChoiceBox;
        m_boxes.at(which) = box;
        for (const QString& part : parts.at(which))
            box->addItem(labelFor(part), part);
        box->setObjectName(names.at(which));
        box->setToolTip(asToolTip(meanings.at(which)));
        box->setAccessibleName(titles.at(which));
        box->setMaxVisibleItems(20);
        box->setMinimumWidth(60);
        box->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
        box->view()->setMinimumWidth(box->sizeHint().width());
        connect(box, &ChoiceBox::opening, this, [this, which] { markChoices(which); });
        connect(box, &QComboBox::activated, this,
                [this, box] { setPart(box->currentData().toString()); });
    }
    offer(formats());
    m_more->setObjectName("more");
    m_more->setText("…");
    m_more->setAccessibleName(tr("More of the scheme"));
    m_more->setAutoRaise(true);
    m_more->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Preferred);
    // A menu of its own would give the button an arrow, for which there is no room.
    connect(m_more, &QToolButton::clicked, this,
            [this] { m_menu->popup(m_more->mapToGlobal(m_more->rect().bottomLeft())); });
    m_grid->setContentsMargins({});
    m_grid->setSpacing(4);
    setFolded(false);
    fillMenu();
}

void SchemeEditor::offer(std::span<const FormatInfo> choices)
{
    QComboBox* box = m_boxes.at(FormatBox);
    if (box->itemData(0) == toQString(choices.front().name))
        return;
    box->clear();
    for (const FormatInfo& info : choices)
        box->addItem(labelFor(toQString(info.name)), toQString(info.name));
    box->addItem(labelFor("none"), "none");
    box->view()->setMinimumWidth(box->view()->sizeHintForColumn(0) + 40);
    // One of ggml's types leaves nothing else to choose.
    for (const Box other : {GranularityBox, SymmetryBox, MethodBox})
        m_boxes.at(other)->setHidden(choices.front().isGgml());
    m_more->setHidden(choices.front().isGgml());
}

QString SchemeEditor::labelFor(const QString& part)
{
    const QHash<QString, QString> labels{
        {"none", tr("float")},      {"tensor", tr("per tensor")}, {"channel", tr("per channel")},
        {"token", tr("per token")}, {"minmax", tr("min–max")},    {"mse", tr("MSE")},
        {"dynamic", tr("dynamic")}, {"block?", tr("other…")},     {"p?", tr("other…")},
        {"range=?", tr("fixed…")},  {"clip=?", tr("clip…")}};
    if (labels.contains(part))
        return labels[part];
    if (part.startsWith("block"))
        return tr("block %1").arg(part.mid(5));
    if (part.contains('='))
        return (part.startsWith("clip") ? tr("clip ") : QString())
            + (part.contains("..") ? "" : "±") + part.section('=', 1).replace("..", " … ");
    return part.startsWith('p') ? part.mid(1) + '%' : part;
}

void SchemeEditor::fillMenu()
{
    const std::array<std::pair<const char*, QString>, 4> uses{
        {{"", tr("&Usual Codes")},
         {"full", tr("&All Codes")},
         {"narrow", tr("&Narrow: Without the Lowest")},
         {"reduced", tr("&Reduced: Half of Them")}}};
    for (const auto& [part, text] : uses) {
        QAction* action =
            m_menu->addAction(text, this, [this, chosen = QString(part)] { setPart(chosen); });
        action->setObjectName(QString("codes-") + part);
        action->setCheckable(true);
        action->setData(part);
    }
    m_menu->addSeparator();
    m_menu
        ->addAction(tr("&Type the Scheme…"), this,
                    [this] {
                        ask(tr("Scheme"),
                            tr("Such as int8:channel@1:codes=-64..63, or "
                               "int4:block128+fp8e4m3:tensor to round twice:"),
                            toQString(m_scheme, m_role),
                            [this](const std::string& text) { return parseScheme(text, m_role); });
                    })
        ->setObjectName("type");
}

void SchemeEditor::setFolded(bool folded)
{
    m_grid->removeWidget(m_more);
    for (int i = 0; i < 4; ++i) {
        m_grid->removeWidget(m_boxes.at(i));
        m_grid->addWidget(m_boxes.at(i), folded ? i / 2 : 0, folded ? i % 2 : i);
        m_grid->setColumnStretch(i, folded && i >= 2 ? 0 : m_boxes.at(i)->sizeHint().width());
    }
    m_grid->addWidget(m_more, 0, folded ? 2 : 4, folded ? 2 : 1, 1);
}

int SchemeEditor::unfoldedWidth() const
{
    int total = m_more->sizeHint().width();
    for (const QComboBox* box : m_boxes)
        total += box->sizeHint().width() + m_grid->spacing();
    return total;
}

void SchemeEditor::choose(Box box, const QString& part)
{
    constexpr int ownRole = Qt::UserRole + 1;
    QComboBox* combo = m_boxes.at(box);
    if (combo->findData(part) < 0) {
        // One place is kept for whatever the list lacks.
        combo->removeItem(combo->findData(true, ownRole));
        combo->insertItem(0, labelFor(part), part);
        combo->setItemData(0, true, ownRole);
    }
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
    for (QAction* action : m_menu->actions()) {
        if (action->isCheckable()) {
            action->setEnabled(!scheme.isNone() && !infoOf(scheme.format).isFloat());
            action->setChecked(action->data() == toQString(parts.codes));
        }
    }
    // The boxes do not show these parts, so the button says that there are some.
    const bool hasMore = !parts.codes.empty() || !scheme.laterStages.empty();
    m_more->setText(hasMore ? "+" : "…");
    m_more->setToolTip(asToolTip(hasMore
                                     ? toQString(scheme, m_role)
                                     : tr("The range of the codes, and schemes that are typed")));
}

Scheme SchemeEditor::scheme() const
{
    return m_scheme;
}

void SchemeEditor::markChoices(Box box)
{
    auto* combo = qobject_cast<ChoiceBox*>(m_boxes.at(box));
    for (int row = 0; row < combo->count(); ++row) {
        const QString part = combo->itemData(row).toString();
        if (part.endsWith(asksMark))
            continue;
        try {
            const Scheme result = withPart(m_scheme, part.toStdString(), m_role);
            combo->setObjection(row, m_objection ? m_objection(result) : QString(), true);
        } catch (const Error& error) {
            combo->setObjection(row, QString::fromUtf8(error.what()), false);
        }
    }
}

void SchemeEditor::setPart(const QString& part)
{
    Scheme chosen = m_scheme;
    try {
        if (part.endsWith(asksMark))
            askForPart(part.chopped(1));
        else
            chosen = withPart(m_scheme, part.toStdString(), m_role);
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): the keys of a closed box reach what
                             // its list would not allow.
    }
    setScheme(chosen);
    emit edited();
}

void SchemeEditor::ask(const QString& title, const QString& question, const QString& start,
                       const std::function<Scheme(const std::string&)>& read)
{
    askForText(this, title, question, start, [this, read](const QString& text) {
        setScheme(read(text.trimmed().toStdString()));
        emit edited();
    });
}

void SchemeEditor::askForPart(const QString& kind)
{
    const auto read = [this, prefix = kind.toStdString()](const std::string& text) {
        const bool isAmax = prefix == "range=" && text.find("..") == std::string::npos;
        return withPart(m_scheme, (isAmax ? "amax=" : prefix) + text, m_role);
    };
    if (kind == "block")
        ask(tr("Block Size"), tr("Values that share a scale:"), "32", read);
    else if (kind == "p")
        ask(tr("Percentile"), tr("Percentage of the values that the range holds:"), "99.95", read);
    else
        ask(kind == "clip=" ? tr("Clip Range") : tr("Fixed Range"),
            tr("The greatest magnitude, such as 6, or both ends, such as -1..6:"), "6", read);
}

} // namespace quantscope
