#include "ui/dialogs/verdict_banner.h"

#include "engine/report/run_text.h"
#include "ui/shell/outcome_strip.h"
#include "ui/widgets/labels.h"
#include "viewers/kit/colors.h"
#include "viewers/kit/words.h"

#include <QGridLayout>

namespace quantscope {

VerdictBanner::VerdictBanner(QWidget* parent)
    : QWidget(parent)
    , m_grade(strong(plainLabel({}, "exportVerdict"), 2))
    , m_quality(strong(plainLabel({}, "exportQuality"), 1.25))
    , m_speed(strong(plainLabel({}, "exportSpeed"), 1.25))
    , m_size(strong(plainLabel({}, "exportSize"), 1.25))
    , m_reason(yielding(wrapped(plainLabel({}, "exportReason"))))
{
    auto* grid = new QGridLayout(this);
    grid->setContentsMargins({});
    grid->setHorizontalSpacing(28);
    grid->setVerticalSpacing(2);
    grid->addWidget(m_grade, 0, 0, 2, 1);
    for (int column = 1;
         const auto& [title, figure] :
         {std::pair(tr("Quality"), m_quality), {tr("Speed"), m_speed}, {tr("Size"), m_size}}) {
        grid->addWidget(quiet(plainLabel(title)), 0, column);
        grid->addWidget(figure, 1, column);
        grid->setColumnStretch(column++, 1);
    }
    grid->setRowMinimumHeight(2, 6);
    grid->addWidget(m_reason, 3, 0, 1, 4);
}

void VerdictBanner::setFigures(const std::optional<Verdict>& verdict, const RecipeRun& run,
                               std::uint64_t floatBytes)
{
    m_grade->setText(verdict ? gradeText(verdict->grade) : "…");
    QPalette colours = palette();
    if (verdict)
        colours.setColor(QPalette::WindowText,
                         gradeColor(static_cast<int>(verdict->grade), palette()));
    m_grade->setPalette(colours);
    m_reason->setText(verdict ? toQString(verdict->reason) : QString());
    if (verdict && verdict->grade != Grade::Good)
        m_reason->setText(m_reason->text() + ' ' + tr("Auto searches for a better recipe."));

    QStringList quality{toQString(run.headline), toQString(describeFigure(run, Figure::Sqnr))};
    quality.removeAll({});
    m_quality->setText(quality.isEmpty() ? tr("not measured") : quality.join(", "));
    m_speed->setText(run.figures.contains(Figure::Speed)
                         ? tr("%1 float's").arg(toQString(describeFigure(run, Figure::Speed)))
                         : tr("not timed"));
    m_size->setText(
        run.figures.contains(Figure::Size)
            ? sizeText(floatBytes, static_cast<std::uint64_t>(run.figures.at(Figure::Size)))
            : bytesText(floatBytes) + " → …");
}

} // namespace quantscope
