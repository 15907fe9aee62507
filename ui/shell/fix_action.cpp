#include "ui/shell/fix_action.h"

#include "engine/allocate/repair.h"

namespace quantscope {

FixAction::FixAction(Document& document, const LiveResults& results, QObject* parent)
    : QAction(tr("&Fix"), parent)
    , m_document(document)
    , m_results(results)
{
    setObjectName("fix");
    setShortcut(tr("Ctrl+Shift+X"));
    setToolTip(tr("Change the quantizers that do the harm, or else choose all of them anew"));
    setEnabled(false);
    connect(this, &QAction::triggered, this, &FixAction::start);
    connect(&results, &LiveResults::outcomeChanged, this, &FixAction::follow);
    connect(&m_lane, &JobLane::changed, this, &FixAction::follow);
    connect(&m_lane, &JobLane::failed, &document, &Document::failed);
    for (const auto signal : {&Document::workspaceChanged, &Document::recipeChanged})
        connect(&document, signal, &m_lane, &JobLane::abandon);
}

/// A grade that only the data has lowered is nothing that a recipe could mend.
void FixAction::follow()
{
    const std::optional<Comparison>& measured = m_results.comparison().value;
    setEnabled(!m_lane.isBusy() && m_results.verdict() && measured
               && m_document.workspace().canEvaluate() && !measured->isFromNoise
               && gradeChecks(measured->task.checks).grade != Grade::Good);
}

void FixAction::start()
{
    m_lane.start([this, workspace = m_document.workspace(),
                  recipe = m_document.recipe()](const Job& job, const JobLane::Deliver& deliver) {
        deliver([this, mended = repaired(workspace, recipe, job)] {
            if (mended == m_document.recipe())
                emit searchNeeded();
            else
                m_document.attempt([&] { m_document.setRecipe(mended, tr("Fix")); });
        });
    });
}

} // namespace quantscope
