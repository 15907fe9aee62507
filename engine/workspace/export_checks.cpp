#include "engine/workspace/export_checks.h"

#include "engine/measure/evaluator.h"
#include "engine/workspace/exporting.h"

#include <algorithm>

namespace quantscope {
namespace {

/// Of fewer, a single sample would be held out, which says less than all of them do.
constexpr std::size_t fewestToHoldOut = 8;

/// Two draws of samples give figures that differ by about this much, even for the same file.
constexpr double samplingNoiseDb = 1;

/// Twice the noise. Integer kernels, which round their sums once more, cost less.
constexpr double miscomputedDb = 3;

Sqnr worstOf(const Comparison& figures)
{
    return figures.worstSqnr().value_or(Sqnr());
}

bool isWorseBy(double decibels, const Comparison& figures, const Comparison& other)
{
    return worstOf(figures).rank() < worstOf(other).rank() - decibels;
}

Grade gradeOf(const Comparison& figures)
{
    return gradeChecks(figures.task.checks).grade;
}

bool fitsToData(const Workspace& workspace, const Recipe& recipe)
{
    const Model& model = workspace.model();
    return recipe.recover.any()
        || needsCalibration(model, schemesByLayer(recipe, model.layers(), true), true,
                            recipe.destination());
}

} // namespace

Comparison figuresForNewData(const Workspace& workspace, const Recipe& recipe, Comparison own,
                             const std::optional<Comparison>& known, const Job& job)
{
    if (!fitsToData(workspace, recipe) || !workspace.evaluatesOnCalibration())
        return own;
    own.sampling = Sampling::Calibration;
    const std::optional<Workspace> apart =
        own.samples >= fewestToHoldOut ? workspace.withSamplesHeldOut() : std::nullopt;
    if (!apart)
        return own;
    Comparison heldOut = known && known->samples == apart->evaluationSource()->sampleCount()
        ? *known
        : evaluate(*apart, recipe, {.size = true, .quality = true, .trialBy = &apart->evaluator()},
                   job)
              .comparison.value_or(own);
    heldOut.sampling = Sampling::HeldOut;
    // The export's own figures rest on more samples. They alone show a held-out sample that ruins
    // it by widening a range, and how a stream drifts over its whole length.
    own.sampling = Sampling::Confirmed;
    const bool isFlattered = gradeOf(heldOut) != gradeOf(own)
        ? gradeOf(heldOut) > gradeOf(own)
        : isWorseBy(samplingNoiseDb, heldOut, own);
    return isFlattered ? heldOut : own;
}

void requireFiniteOutputs(const Workspace& workspace, const Session& exported,
                          const std::optional<Comparison>& own, const Job& job)
{
    const auto check = [&](const Evaluator& evaluator, const char* inputs) {
        if (const std::optional<std::string> output = evaluator.findBrokenOutput(exported, job))
            throw failure("The export was not written: on ", inputs, ", its output ",
                          inQuotes(*output),
                          " holds NaN or infinity where the float model's does not. Choose a "
                          "finer scheme, or leave the layers before that output in float.");
    };
    const Evaluator& evaluator = workspace.evaluator();
    if (!own) {
        check(evaluator.onFewFeeds(job), "made-up inputs");
        return;
    }
    if (std::ranges::any_of(own->outputs, [](const NamedAgreement& output) {
            return output.agreement.sqnr().status == Sqnr::Status::NonFinite
                || output.agreement.shapesDiffered();
        }))
        check(evaluator, "this data");
    if (workspace.calibrationSource() != workspace.evaluationSource())
        check(evaluator.on(workspace.calibrationSource()), "the calibration data");
}

std::optional<std::string> whyWrongByDefault(const Evaluator& evaluator,
                                             const std::function<Session(Execution)>& load,
                                             Execution measured, const Job& job)
{
    const char* advice = measured == Execution::Rounded
        ? " To run it there, turn graph optimizations off."
        : " To run it there, turn graph optimizations off, or export for the target 'ort'.";
    const Evaluator few = evaluator.onFewFeeds(job);
    const Comparison exact = few.measure(load(measured), measured, job);
    try {
        const Comparison fused = few.measure(load(Execution::Deployed), Execution::Deployed, job);
        if (!isWorseBy(miscomputedDb, fused, exact))
            return std::nullopt;
        return concat("With its default settings, ONNX Runtime computes this file wrongly: ",
                      toString(worstOf(fused)), " where ", toString(worstOf(exact)), " are due.",
                      advice);
    } catch (const Error&) {
        job.throwIfCancelled();
        return concat("With its default settings, ONNX Runtime cannot run this file.", advice);
    }
}

} // namespace quantscope
