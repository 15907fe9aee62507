#include "engine/workspace/project.h"

#include "engine/calibrate/calibration_bytes.h"
#include "engine/calibrate/calibration_digest.h"
#include "engine/data/array_file.h"
#include "engine/data/array_writer.h"
#include "engine/plan/layer_patterns.h"
#include "engine/sensitivity/sensitivity_bytes.h"
#include "engine/workspace/project_json.h"

namespace quantscope {
namespace {

Tensor asBytes(const std::string& text)
{
    return Tensor::view(DType::UInt8, {std::ssize(text)}, text.data());
}

std::string textOf(const ArrayFile& file, const std::string& name)
{
    const Tensor bytes = file.open(name).readAll();
    return {bytes.values<char>().begin(), bytes.values<char>().end()};
}

ArrayFile openArchive(const Path& path)
{
    if (MappedFile(path).text().starts_with("PK")) {
        try {
            if (ArrayFile file(path); file.contains("project"))
                return file;
        } catch (const Error&) {
            throw badInput("The project ", shown(path), " is damaged or cut short.");
        }
    }
    throw badInput(shown(path), " is not a QuantScope project.");
}

ProjectHeader headerOf(const ArrayFile& file, const Path& path)
{
    return about("The project " + shown(path),
                 [&] { return parseProjectHeader(textOf(file, "project"), path); });
}

std::optional<Calibration> savedCalibrationIn(const ArrayFile& file)
{
    if (file.contains("calibration"))
        return decodeCalibration(textOf(file, "calibration"));
    if (!file.contains("histograms"))
        return std::nullopt;
    Calibration digest = decodeCalibration(textOf(file, "histograms"));
    digest.isDigest = true;
    return digest;
}

/// Data that is missing too is looked for where it would be if it had moved with the model.
void followModel(const Path& model, ProjectHeader& header)
{
    DataSettings& data = header.data;
    for (Path* path :
         {&data.calibration, &data.evaluation, &data.labels, &data.classes, &data.text.tokenizer}) {
        const Path moved =
            (model.parent_path() / path->lexically_relative(header.model.parent_path()))
                .lexically_normal();
        if (std::error_code ignored; path->is_absolute() && !std::filesystem::exists(*path, ignored)
            && std::filesystem::exists(moved, ignored))
            *path = moved;
    }
    header.model = model;
}

void dropRulesThatMatchNothing(const Model& model, Recipe& recipe,
                               std::vector<std::string>& notices)
{
    const LayerPatterns patterns(model.layers());
    std::vector<std::string> dropped;
    std::erase_if(recipe.rules, [&](const Rule& rule) {
        try {
            return patterns.match(rule.match).empty();
        } catch (const Error&) {
            dropped.push_back(inQuotes(rule.match));
            return true;
        }
    });
    if (!dropped.empty())
        notices.push_back(concat(
            "These rules no longer match any layer, and were left out: ", listOf(dropped), '.'));
}

/// It may not where the release that saved it found fewer layers in the model, as in fused nodes.
bool coversEveryLayer(const Calibration& calibration, const Model& model)
{
    return std::ranges::all_of(model.layers(), [&](const Layer& layer) {
        return std::ranges::all_of(layer.activations, [&](const LayerActivation& input) {
            return calibration.find(input.name) != nullptr;
        });
    });
}

/// Drops whatever was computed from samples that have changed since.
void noticeChangedData(const ProjectHeader& header, std::optional<Calibration>& calibration,
                       OpenedProject& opened, const Job& job)
{
    const std::string now = opened.workspace.dataFingerprint(job);
    if (header.dataFingerprint.empty() || header.dataFingerprint == now)
        return;
    opened.choices.figures.reset();
    const bool holds = split(now, ' ').front() == split(header.dataFingerprint, ' ').front();
    if (!holds)
        calibration.reset();
    const Path& changed =
        holds && !header.data.evaluation.empty() ? header.data.evaluation : header.data.calibration;
    opened.notices.push_back(concat("The data ", shown(changed),
                                    header.data.labels.empty() ? "" : " or its labels",
                                    " has changed since the project was saved, so the model is ",
                                    holds ? "measured again." : "calibrated again."));
}

/// A project from before version 3 has the figures of its recipe, which become its first run.
void addRunOfSavedFigures(OpenedProject& opened)
{
    Choices& choices = opened.choices;
    if (!choices.figures || !choices.runs.runs.empty())
        return;
    RecipeRun run = runOf(opened.workspace, choices.recipe);
    run.adopt(*choices.figures);
    choices.runs.record(std::move(run));
}

void addData(const ProjectHeader& header, std::optional<Calibration> calibration,
             std::optional<Sensitivity> sensitivity, OpenedProject& opened, const Job& job,
             const std::function<void(const OpenedProject&)>& onSaved)
{
    const DataSettings& data = header.data;
    try {
        opened.workspace = opened.workspace.withData(data, job);
        noticeChangedData(header, calibration, opened, job);
        if (calibration && !coversEveryLayer(*calibration, opened.workspace.model())) {
            calibration.reset();
            opened.choices.figures.reset();
        }
        if (!calibration)
            sensitivity.reset();
        // A digest only stands in until the model has been calibrated, or where the data is gone.
        if (onSaved && sensitivity && calibration && calibration->isDigest)
            onSaved({opened.workspace.withMissingData(data)
                         .withCalibration(*calibration)
                         .withSensitivity(*sensitivity),
                     opened.choices});
        if (!calibration || calibration->isDigest) {
            opened.workspace.calibration(job);
            calibration.reset();
        }
    } catch (const Error& error) {
        if (error.kind() != Error::Kind::BadInput)
            throw;
        opened.workspace = opened.workspace.withMissingData(data);
        opened.notices.push_back(concat(error.what(),
                                        calibration ? " The saved calibration is used, but outputs "
                                                      "cannot be measured until data is chosen."
                                                    : " Choose the data again."));
        // Saving again must not drop examples that nothing could make again.
        opened.choices.keepsExamples |= calibration && !calibration->isDigest;
        if (opened.choices.keepsExamples && !header.choices.keepsExamples)
            opened.notices.emplace_back("The project holds examples from that data, and keeps them "
                                        "until you choose to save it without.");
    }
    if (calibration)
        opened.workspace = opened.workspace.withCalibration(*std::move(calibration));
    if (sensitivity)
        opened.workspace = opened.workspace.withSensitivity(*std::move(sensitivity));
}

/// A model whose sensitivity cannot be measured is still saved.
std::string sensitivityToSave(const Workspace& workspace, const Choices& choices, const Job& job)
{
    try {
        const Sensitivity& whole = workspace.sensitivity(job);
        return encodeSensitivity(choices.keepsExamples ? whole
                                                       : digestOf(whole, workspace.model()));
    } catch (const Error& error) {
        if (error.kind() != Error::Kind::BadInput)
            throw;
        return {};
    }
}

} // namespace

void saveProject(const Workspace& workspace, const Choices& choices, const Path& path,
                 bool withCalibration, const Job& job, const std::vector<Path>& otherInputs)
{
    const Path modelPath = workspace.model().path();
    if (modelPath.empty())
        throw badInput("A model that is in no file cannot be saved in a project.");
    std::vector<Path> inputs = workspace.inputPaths();
    std::ranges::copy(otherInputs, std::back_inserter(inputs));
    StagedOutput output(path, std::move(inputs));
    job.report("Saving the project");
    const std::string header =
        toJson({modelPath, workspace.fingerprint(job), workspace.dataSettings(), choices,
                workspace.dataFingerprint(job), workspace.runtime().info().description()},
               path);
    std::vector<NamedTensor> arrays{{"project", asBytes(header)}};
    const Calibration* whole = withCalibration ? workspace.calibration(job) : nullptr;
    std::string encoded;
    if (whole != nullptr && choices.keepsExamples && !whole->isDigest) {
        encoded = encodeCalibration(*whole);
        arrays.push_back({"calibration", asBytes(encoded)});
    } else if (const auto digest = whole != nullptr ? digestOf(*whole) : std::nullopt) {
        encoded = encodeCalibration(*digest);
        arrays.push_back({"histograms", asBytes(encoded)});
    }
    // It is kept wherever the samples are enough for a calibration to be kept.
    const std::string gains = encoded.empty() ? "" : sensitivityToSave(workspace, choices, job);
    if (!gains.empty())
        arrays.push_back({"sensitivity", asBytes(gains)});
    writeNpz(arrays, output);
    output.commit();
}

Path modelOfProject(const Path& path)
{
    return headerOf(openArchive(path), path).model;
}

OpenedProject openProject(const Path& path, std::shared_ptr<const Backend> backend, const Job& job)
{
    return openProjectWith(path, {}, std::move(backend), job);
}

OpenedProject openProjectWith(const Path& path, const Path& model,
                              std::shared_ptr<const Backend> backend, const Job& job,
                              const SharedRuntime& runtime,
                              const std::function<void(const OpenedProject&)>& onSaved)
{
    const std::string subject = "The project " + shown(path);
    const ArrayFile file = openArchive(path);
    ProjectHeader header = headerOf(file, path);
    if (!model.empty())
        followModel(model, header);
    OpenedProject opened{
        about(subject, [&] { return Workspace::open(header.model, std::move(backend), job); })
            .withRuntime(runtime),
        header.choices,
        {}};

    // Figures from another runtime are measured again.
    if (!header.runtime.empty() && header.runtime != runtime->info().description())
        opened.choices.figures.reset();
    else if (opened.choices.figures)
        opened.choices.figures->runtime = runtime->info();
    std::optional<Calibration> calibration;
    std::optional<Sensitivity> sensitivity; // A project from before version 5 has none.
    if (header.fingerprint.empty() || header.fingerprint != opened.workspace.fingerprint(job)) {
        opened.notices.push_back(concat(
            shown(header.model.filename()), " has changed since the project was saved.",
            header.data.calibration.empty() ? "" : " The saved calibration does not hold for it."));
        opened.choices.figures.reset();
        for (RecipeRun& run : opened.choices.runs.runs) {
            run.data = "another model";
            run.sqnrByLayer.clear();
        }
    } else {
        calibration = about(subject, [&] { return savedCalibrationIn(file); });
        if (file.contains("sensitivity"))
            sensitivity =
                about(subject, [&] { return decodeSensitivity(textOf(file, "sensitivity")); });
    }
    dropRulesThatMatchNothing(opened.workspace.model(), opened.choices.recipe, opened.notices);
    if (!calibration && header.dataFingerprint.empty())
        opened.choices.figures.reset();
    if (!header.data.calibration.empty())
        addData(header, std::move(calibration), std::move(sensitivity), opened, job, onSaved);
    opened.workspace.dataFingerprint(job);
    addRunOfSavedFigures(opened);
    return opened;
}

} // namespace quantscope
