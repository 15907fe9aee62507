#include "ui/shell/warnings_button.h"

#include "ui/widgets/question_box.h"
#include "viewers/kit/words.h"

namespace quantscope {

WarningsButton::WarningsButton(const Document& document, const LiveResults& results,
                               QWidget* parent)
    : QToolButton(parent)
    , m_document(document)
    , m_results(results)
{
    setObjectName("warnings");
    setAutoRaise(true);
    hide();
    for (const auto signal : {&LiveResults::outcomeChanged, &LiveResults::speedChanged})
        connect(&results, signal, this, &WarningsButton::follow);
    connect(this, &QToolButton::clicked, this, [this] {
        askQuestion(window(), m_warnings.join("\n\n"),
                    {{"ok", tr("OK"), QMessageBox::AcceptRole, {}}}, QMessageBox::Warning);
    });
}

void WarningsButton::follow()
{
    std::vector<std::string> all = m_document.workspace().dataWarnings();
    if (const Live<Outcome>& outcome = m_results.outcome(); outcome.isFresh && outcome.value)
        std::ranges::copy(outcome.value->warnings(), std::back_inserter(all));
    if (const Live<Outcome>& timed = m_results.speed(); timed.isFresh && timed.value)
        all.push_back(timed.value->slownessWarning());
    m_warnings.clear();
    for (const std::string& warning : all)
        m_warnings << toQString(warning);
    m_warnings << m_results.previews().problem() << m_results.comparison().problem;
    m_warnings.removeAll({});
    m_warnings.removeDuplicates();
    setText("⚠ " + toQString(countOf(m_warnings.size(), "warning")));
    setToolTip(asToolTip(m_warnings.join("\n\n")));
    setHidden(m_warnings.isEmpty());
}

} // namespace quantscope
