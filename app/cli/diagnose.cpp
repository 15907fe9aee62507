#include "app/cli/commands.h"

#include "engine/report/answer_text.h"

namespace quantscope::cli {

ExitCode runDiagnose(const DiagnoseArguments& arguments, const Context& context)
{
    Budget budget(arguments.limits.budgetSeconds);
    const auto [workspace, recipe] = openWithRecipe(arguments, context, budget);
    Console& console = context.console;
    warnOfInputs(console, workspace);
    std::optional<Diagnosis> soFar;
    const auto show = [&](const Diagnosis& update) {
        if (console.wantsJson())
            return;
        if (!soFar)
            console.print(describeProof(update.proof));
        soFar = update;
    };
    Diagnosis diagnosis;
    try {
        diagnosis = diagnoseWithin({budget.secondsLeft(), arguments.limits.coversAllLayers},
                                   workspace, recipe, context.job, show);
    } catch (const Error& error) {
        if (soFar && error.kind() == Error::Kind::Cancelled)
            console.print(describeRemedies(*soFar) + describeRanking(*soFar));
        throw;
    }
    console.print(console.wantsJson()
                      ? diagnosisAsJson(workspace, diagnosis)
                      : concat(describeRemedies(diagnosis), describeRanking(diagnosis), '\n',
                               verdictOn(diagnosis), '\n',
                               describeOldestRuntime(diagnosis.oldestRuntime), '\n',
                               describeVerdict(diagnosis.verdict), '\n'));
    return ExitCode::Done;
}

} // namespace quantscope::cli
