// Flags that are accepted, but change nothing for this command, data or target.
#include "app/cli/commands.h"
#include "engine/data/image_input.h"
#include "engine/data/input_roles.h"
#include "engine/data/text/text_records.h"
#include "engine/measure/evaluator.h"
#include "engine/model/operators.h"
#include "engine/plan/target_profile.h"

#include <algorithm>

namespace quantscope::cli {
namespace {

/// `reason` is a clause.
void noteIdle(const Context& context, std::initializer_list<const char*> flags,
              const std::string& reason)
{
    std::vector<std::string> given;
    std::ranges::copy_if(flags, std::back_inserter(given),
                         [&context](const char* flag) { return context.given.contains(flag); });
    if (!given.empty())
        context.console.addNote(concat(listOf(given), given.size() == 1 ? " has" : " have",
                                       " no effect: ", reason, '.'));
}

/// Names serve a task that has classes, and labels that are given by name.
void noteIdleClasses(const Workspace& workspace, const Context& context)
{
    if (!context.given.contains("--classes") || workspace.evaluationSource()->hasLabels())
        return;
    const TaskKind kind = workspace.evaluator().task(context.job).kind;
    if (kind != TaskKind::Classification && kind != TaskKind::Detection
        && kind != TaskKind::Segmentation)
        noteIdle(context, {"--classes"},
                 concat("the task is ", inQuotes(nameOf(kind)), ", which has no classes"));
}

void noteIdleEvaluationFlags(const Workspace& workspace, const Context& context)
{
    const std::set<std::string>& given = context.given;
    if (given.contains("inspect"))
        noteIdle(context, {"--eval-data", "--labels", "--task", "--classes"},
                 "'inspect' does not measure the model's outputs");
    else if (given.contains("profile"))
        noteIdle(context, {"--labels", "--task", "--classes"},
                 "'profile' does not measure the model's outputs");
    else if (given.contains("--no-verify") && !given.contains("--auto"))
        noteIdle(context, {"--eval-data", "--labels", "--task", "--classes"},
                 "with --no-verify, the model's outputs are not measured");
    else
        noteIdleClasses(workspace, context);
    if (given.contains("compare") && given.contains("--eval-data"))
        noteIdle(context, {"--data", "--samples"}, "'compare' runs on --eval-data alone");
}

void noteIdlePictureFlags(const Workspace& workspace, const Context& context)
{
    if (!workspace.calibrationSource()->holdsPictures()
        && !workspace.evaluationSource()->holdsPictures()) {
        noteIdle(context,
                 {"--preprocess", "--mean", "--std", "--size", "--fit", "--resample", "--bgr"},
                 "only a folder of pictures is preprocessed by flags");
        return;
    }
    const DataSettings data = workspace.dataSettings();
    std::vector<ValueInfo> inputs = workspace.model().graph().inputs;
    std::erase_if(inputs, [&data](const ValueInfo& each) {
        return std::ranges::count(data.state, each.name, &StateLink::input) > 0;
    });
    if (inputs.empty())
        return;
    const ImageInput input(inputs, data.preprocessing);
    if (input.isGrey())
        noteIdle(context, {"--bgr"}, "the model takes grey pictures");
    if (!input.resizes())
        noteIdle(context, {"--fit"}, "without --size, each picture keeps its own size");
    if (input.takesBytes() && data.preprocessing.scaling != Preprocessing::Scaling::Raw)
        noteIdle(context, {"--preprocess"}, "the model takes uint8 pixels, which are not scaled");
}

bool multipliesByVariable(const Layer& layer)
{
    return kindOf(layer) == LayerKind::MatMul
        && std::ranges::count(layer.weights, 1, &LayerWeight::input) == 0;
}

/// For a recipe that is exported as it is, and not searched from.
void noteIdleFlagsOfFixedRecipe(const Workspace& workspace, const Recipe& recipe,
                                const Context& context)
{
    const std::vector<Layer>& layers = workspace.model().layers();
    const std::vector<LayerSchemes> schemes = schemesByLayer(recipe, layers, workspace.hasData());
    const auto noLayer = [&schemes](const auto& holds) {
        return std::ranges::none_of(schemes, holds);
    };
    if (profileOf(recipe.target).dependsOnCpu) {
        if (noLayer([](const LayerSchemes& each) { return !each.activations.isNone(); }))
            noteIdle(context, {"--target-cpu"}, "no activation is quantized");
        else if (noLayer([](const LayerSchemes& each) {
                     return !each.activations.isNone()
                         && infoOf(each.activations.format).isByteInteger()
                         && (each.weights.format == Format::Int8
                             || each.activations.format == Format::Int8);
                 }))
            noteIdle(context, {"--target-cpu"}, "no layer multiplies 8-bit activations by int8");
    }
    if (context.given.contains("--no-verify") && !recipe.recover.any() && !workspace.model().gguf()
        && !recipe.destination().isFloat16() && schemes == schemesByLayer(recipe, layers, false)
        && noLayer([](const LayerSchemes& each) {
               return !each.activations.isNone() && !each.activations.dynamic;
           }))
        noteIdle(context, {"--data"},
                 "no activation needs calibration, and with --no-verify nothing is measured");
}

} // namespace

void noteIdleDataFlags(const Workspace& workspace, const Context& context)
{
    const DataSettings data = workspace.dataSettings();
    noteIdlePictureFlags(workspace, context);
    if (workspace.model().gguf())
        noteIdle(context, {"--tokenizer", "--runtime", "--provider"},
                 "llama.cpp runs a GGUF model, with the file's own tokenizer");
    if (!isTextFile(data.calibration) && !isTextFile(data.evaluation)) {
        // With arrays of token ids, the tokenizer still spells the tokens out.
        if (std::ranges::count(workspace.model().graph().inputs, InputRole::Tokens, roleOf) > 0)
            noteIdle(context, {"--context"}, "the data is not text");
        else
            noteIdle(context, {"--tokenizer", "--context"}, "the data is not text");
    }
    if (data.samples > workspace.calibrationSamples())
        noteIdle(context, {"--samples"},
                 "the data has only " + countOf(workspace.calibrationSamples(), "sample"));
    noteIdleEvaluationFlags(workspace, context);
}

void noteIdleRecipeFlags(const Workspace& workspace, const Recipe& recipe, const Context& context)
{
    const std::vector<Layer>& layers = workspace.model().layers();
    if (std::ranges::none_of(layers,
                             [](const Layer& layer) { return kindOf(layer) == LayerKind::MatMul; }))
        noteIdle(context, {"--constant-b-only", "--no-constant-b-only"}, "the model has no MatMul");
    else if (std::ranges::none_of(layers, multipliesByVariable))
        noteIdle(context, {"--constant-b-only", "--no-constant-b-only"},
                 "the second input of every MatMul is constant");
    if (!workspace.model().gguf())
        noteIdle(context, {"--requantize"}, "the model is no GGUF file");
    if (const TargetProfile& target = profileOf(recipe.target); !target.dependsOnCpu)
        noteIdle(context, {"--target-cpu"},
                 concat("an export for the target ", inQuotes(target.name),
                        " is the same for every CPU"));
    const bool isAllocated = (context.given.contains("quantize") || context.given.contains("harm"))
        && std::ranges::none_of(std::array{"--recipe", "--weights", "--activations", "--form"},
                                [&](const char* flag) { return context.given.contains(flag); });
    if (!context.given.contains("--auto") && !context.given.contains("tune")
        && !(isAllocated && workspace.hasData()))
        noteIdleFlagsOfFixedRecipe(workspace, recipe, context);
}

void noteIdleMachineFlags(const Context& context)
{
    if (context.given.contains("layers") || context.given.contains("tensor"))
        noteIdle(context, {"--runtime", "--provider"}, "this command runs no model");
    if (context.given.contains("layers") || context.given.contains("targets"))
        noteIdle(context, {"--device"}, "this command quantizes nothing");
}

} // namespace quantscope::cli
