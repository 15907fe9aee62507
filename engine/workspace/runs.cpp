#include "engine/workspace/runs.h"

#include "engine/measure/evaluator.h"
#include "engine/workspace/file_comparison.h"

#include <algorithm>

namespace quantscope {
namespace {

double finiteDb(const Sqnr& sqnr)
{
    return std::clamp(sqnr.rank(), -endlessFigure, endlessFigure);
}

} // namespace

void RecipeRun::adopt(const Comparison& comparison)
{
    samples = comparison.samples;
    isOnPart = isOnPart || comparison.sampling == Sampling::HeldOut;
    task = comparison.task.kind;
    headline = comparison.task.headline;
    quality = gradeQuality(comparison).grade;
    for (const auto& [figure, value] : figuresOf(comparison))
        figures[figure] = value;
}

void RecipeRun::adopt(const Outcome& outcome)
{
    figures[Figure::Size] = static_cast<double>(outcome.outputBytes);
    if (outcome.comparison)
        adopt(*outcome.comparison);
    if (outcome.latency)
        figures[Figure::Speed] = outcome.latency->speed();
}

void RecipeRun::adopt(const std::vector<std::optional<Sqnr>>& byLayer)
{
    sqnrByLayer.clear();
    for (const std::optional<Sqnr>& sqnr : byLayer)
        sqnrByLayer.push_back(sqnr ? std::optional(finiteDb(*sqnr)) : std::nullopt);
}

bool RecipeRun::isSameAs(const RecipeRun& other) const
{
    const auto sizeOf = [](const RecipeRun& run) {
        return run.file.empty() || !run.figures.contains(Figure::Size)
            ? 0
            : run.figures.at(Figure::Size);
    };
    return data == other.data && (runtime.empty() || runtime == other.runtime) && file == other.file
        && recipe == other.recipe && sizeOf(*this) == sizeOf(other);
}

void RunLog::record(RecipeRun run)
{
    const auto known =
        std::ranges::find_if(runs, [&run](const RecipeRun& each) { return each.isSameAs(run); });
    if (known == runs.end()) {
        run.number = ++lastNumber;
        if (const auto oldest = std::ranges::find(runs, false, &RecipeRun::isNamed);
            runs.size() >= mostRuns && oldest != runs.end())
            runs.erase(oldest);
        runs.push_back(std::move(run));
        return;
    }
    if (!run.sqnrByLayer.empty())
        known->sqnrByLayer = run.sqnrByLayer;
    const bool isBetterFounded = run.samples > 0
        && (known->samples == 0 || run.origin != RecipeRun::Origin::Search
            || (known->isOnPart && run.samples >= known->samples));
    for (const auto& [figure, value] : run.figures) {
        if (isBetterFounded || !infoOf(figure).isOfQuality())
            known->figures[figure] = value;
    }
    if (isBetterFounded)
        std::tie(known->samples, known->isOnPart, known->task, known->headline, known->quality) =
            std::tie(run.samples, run.isOnPart, run.task, run.headline, run.quality);
}

const RecipeRun* RunLog::find(int number) const
{
    const auto found = std::ranges::find(runs, number, &RecipeRun::number);
    return found == runs.end() ? nullptr : &*found;
}

void RunLog::replace(int number, const std::optional<RecipeRun>& run)
{
    std::erase_if(runs, [number](const RecipeRun& each) { return each.number == number; });
    lastNumber = std::max(lastNumber, number);
    if (run)
        runs.insert(std::ranges::lower_bound(runs, number, {}, &RecipeRun::number), *run);
}

std::string describeBriefly(const Recipe& recipe, bool hasData)
{
    const LayerSchemes schemes = defaultSchemes(recipe, hasData);
    std::vector<std::string> parts{toString(schemes.weights, Role::Weight)};
    if (!schemes.activations.isNone())
        parts.front() += " + " + toString(schemes.activations, Role::Activation);
    if (recipe.form != Recipe().form)
        parts.emplace_back(nameOf(recipe.form));
    if (recipe.target != Recipe().target)
        parts.emplace_back(titleOf(recipe.target));
    for (const auto& step : recipe.recover.names())
        parts.emplace_back(step);
    if (!recipe.rules.empty())
        parts.push_back(countOf(recipe.rules.size(), "rule"));
    return listOf(parts, parts.size());
}

RecipeRun runOf(const Workspace& workspace, const Recipe& recipe)
{
    return {.name = describeBriefly(recipe, workspace.hasData()),
            .recipe = recipe,
            .data = workspace.dataFingerprint(),
            .runtime = workspace.runtime().info().description()};
}

RecipeRun runOf(const Workspace& workspace, const Path& file, const FileComparison& compared)
{
    RecipeRun run{.name = file.filename().string(),
                  .origin = RecipeRun::Origin::File,
                  .file = std::filesystem::absolute(file),
                  .data = workspace.dataFingerprint(),
                  .runtime = workspace.runtime().info().description(),
                  .figures = {{Figure::Size, static_cast<double>(compared.bytes)}}};
    if (compared.latency)
        run.figures[Figure::Speed] = compared.latency->speed();
    if (compared.outputs.samples == 0)
        return run;
    run.adopt(compared.outputs);
    run.adopt(sqnrByLayer(workspace.model(), compared));
    return run;
}

std::vector<std::optional<Sqnr>> sqnrByLayer(const Workspace& workspace, const Recipe& recipe,
                                             const Job& job)
{
    // Recovery may rescale inner values, so they are compared with those of the rescaled model.
    const Workspace source = workspace.recovered(recipe, job);
    const Plan plan = source.plan(recipe, job);
    return source.evaluator().forTrials(job).sqnrByLayer(
        source.model(), Candidate{source.model(), plan, source.backend()}.runnableGraph(job), job);
}

} // namespace quantscope
