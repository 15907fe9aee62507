// A program that was written against version 0.1. It must compile and give the same answers with
// every later version, so never edit it. Usage: api_0_1 MODEL DATA FOLDER
#include "engine/backends/devices.h"
#include "engine/data/array_file.h"
#include "engine/data/array_writer.h"
#include "engine/diagnose/diagnosis.h"
#include "engine/diagnose/tuning.h"
#include "engine/plan/recipe_file.h"
#include "engine/quantizers/array_quantization.h"
#include "engine/quantizers/modelopt.h"
#include "engine/quantizers/pytorch.h"
#include "engine/workspace/about.h"
#include "engine/workspace/inspection.h"
#include "engine/workspace/project.h"
#include "engine/workspace/workspace.h"

#include <iostream>

using namespace quantscope;

namespace {

template <typename T>
void say(const char* name, const T& value)
{
    std::cout << name << '=' << value << '\n';
}

void useModel(const Model& model)
{
    say("layers", model.layers().size());
    say("outlets", model.outlets().size());
    say("found_outlets", findOutlets(model.graph(), model.index(), model.layers()).size());
    const Node& first = model.graph().nodes.at(model.layers().front().node);
    say("first", floatOperatorOf(first));
    say("is_layer", isLayerOperator(first) && !isQuantizedOperator(first));
    say("is_plain", !commutesWithRounding(first) && !isIrregularPool(first));
}

void usePlans(const Workspace& workspace)
{
    const Model& model = workspace.model();
    const Backend& backend = workspace.backend();
    const Calibration& calibration = *workspace.calibration();
    requireKnownTarget(targetName);
    requireKnownForm(formName);
    say("usual", toString(usualActivations(), Role::Activation));
    say("exportable", !whyNotExportable(usualActivations()));
    say("offers", !capabilities().empty() && takesForm({Target::Ort, Form::NBits}, "MatMul"));

    const std::vector<LayerSchemes> schemes = schemesByLayer({}, model.layers(), true);
    const Plan plan = makePlan(model, schemes, TargetCpu::Any, &calibration, backend);
    const CodedValues coded = placeOutputQuantizers(model, plan.layers, calibration, backend);
    say("quantized", plan.quantized.size());
    say("same_placement", !coded.empty() && coded == plan.coded);
    say("asked", askedOf(plan) == schemes && needsCalibration(model, schemes, true));
    say("execution", nameOf(executionOf(plan)));

    const ResidualInputs residuals =
        placeResidualQuantizers(model, plan.layers, calibration, backend);
    say("residuals", residuals.size());
    const LayerSchemes blocks{parseScheme("int4:block64", Role::Weight), {}};
    const Layer& layer = model.layers().front();
    say("refused",
        whyTensorRtRefuses(layer, planLayer(model, layer, blocks, nullptr, backend)).has_value());
    say("analyzed",
        analyzeLayer(model, layer, blocks, &calibration, Detail::Figures, backend).sqnr().rank()
            > 10);
}

void useExport(const Workspace& workspace, const Path& folder)
{
    const Recipe recipe = parseRecipe(toJson(Recipe{.targetCpu = TargetCpu::Any}));
    const Path file = folder / "out.onnx";
    const Outcome outcome = workspace.exportModel(recipe, {file, true, {}});
    const Comparison figures = outcome.comparison.value_or(Comparison());
    say("sizes_agree",
        workspace.forecast(recipe).outputBytes == outcome.outputBytes
            && workspace.evaluate(recipe).outputBytes == outcome.outputBytes);
    say("samples", figures.samples);
    say("missed", missedThresholds(figures, {20, {}}).size());

    const Model& model = workspace.model();
    const SampleSource& source = *workspace.evaluationSource();
    const Session reference(model.file(), Execution::Deployed);
    const Session candidate(file, Execution::Deployed);
    const GraphFile written = readOnnx(file).content;
    requireSameInterface(model, written);
    say("same_sqnr",
        compareOutputs(model, reference, candidate, source).worstSqnr().value_or(Sqnr()).db
            == figures.worstSqnr().value_or(Sqnr()).db);
    say("timed", measureLatency(model, reference, candidate, source).floatModel > 0);
    say("kernels",
        layersByKernel(findKernels(model, outcome.plan, written))
            .count("QLinearConv, on integers"));

    const FileComparison audited = workspace.compareWith(file);
    const std::string& output = model.graph().outputs.front().name;
    say("audited", compareLayers(model, *audited.audit, source).size());
    say("values", compareValues(model, written, {{"out", output, output}}, source).size());
    say("stored",
        toString(workspace.analyze(1, *audited.audit, Detail::Figures).schemes.weights,
                 Role::Weight));

    saveProject(workspace, {recipe, completeCards({}), 3, figures}, folder / "work.qscope");
    say("reopened", openProject(folder / "work.qscope", backendFor("cpu")).choices.currentLayer);
}

void useSearches(const Workspace& workspace)
{
    Recipe recipe;
    for (const RecoveryStep step : allRecoverySteps)
        recipe.recover.set(step, step == RecoveryStep::Bias);
    say("steps", allRecoverySteps.size());
    say("recovered", summaryOf(workspace.recovered(recipe).recoveryNotes()).starts_with("bias on"));
    say("inspected", inspect(workspace, withDefaults({}, true)).size());

    Trials trials(workspace, {}, workspace.evaluationSource(), quietly({}));
    const LayerSchemes usual = defaultSchemes({}, true);
    say("alone", sqnrOf(trials.runAlone(0, usual, {})).rank() > 20);
    say("built",
        trials.build(trials.planAlone(0, usual, {}), {}).graph.nodes.size()
            > workspace.model().graph().nodes.size());
    const Model& model = workspace.model();
    const Segments segments(model, {workspace.evaluationSource()->read()()},
                            {model.graph().outputs.front().name}, {});
    say("segments", segments.run(model.file(), Execution::Deployed, {}).size());

    say("diagnosed", diagnose(workspace, {}).layers.size());
    say("tuned", tune(workspace, {}, {Goal::Kind::MinSqnr, 20}).reached);
}

} // namespace

int main(int argc, char** argv)
try {
    if (argc != 4)
        return 2;
    const Workspace workspace = Workspace::open(argv[1], backendFor("cpu")).withData({argv[2], 12});
    say("evaluated_on", workspace.evaluationSamples());
    say("has_version", !productVersion().empty());
    const ArrayResult array =
        quantizeArray(Tensor::from<float>({2}, {-1, 127}), {parseScheme("int8", Role::Array)},
                      workspace.backend());
    say("scale", array.quantized.params.scales.front());
    useModel(workspace.model());
    usePlans(workspace);
    useExport(workspace, argv[3]);
    useSearches(workspace);
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
