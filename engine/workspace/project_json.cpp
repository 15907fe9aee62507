#include "engine/workspace/project_json.h"

#include "engine/base/choice.h"
#include "engine/data/text/text_records.h"
#include "engine/plan/recipe_file.h"
#include "engine/workspace/preprocessing_json.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace quantscope {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr int currentVersion = 6;
constexpr int maxNesting = 8;

Path folderOf(const Path& project)
{
    return fs::weakly_canonical(fs::absolute(project).parent_path());
}

Json pathToJson(const Path& path, const Path& folder)
{
    if (path.empty() || path == "random")
        return path.string();
    // A link to the file itself is kept: in a Hugging Face cache, external data lies beside the
    // link.
    const Path full = folderOf(path) / path.filename();
    return Json::array({full.lexically_relative(folder).string(), full.string()});
}

Path pathFrom(const Json& json, const Path& folder)
{
    if (json.is_string())
        return json.get<std::string>();
    const Path near = (folder / json.at(0).get<std::string>()).lexically_normal();
    const Path full = json.at(1).get<std::string>();
    std::error_code ignored;
    return fs::exists(near, ignored) || !fs::exists(full, ignored) ? near : full;
}

Json dataToJson(const DataSettings& data, const Path& folder)
{
    Json state = Json::object();
    for (const StateLink& link : data.state)
        state[link.input] = link.output;
    Json json{{"state", state},
              {"calibration", pathToJson(data.calibration, folder)},
              {"evaluation", pathToJson(data.evaluation, folder)},
              {"labels", pathToJson(data.labels, folder)},
              {"samples", data.samples.value_or(0)},
              {"tokenizer", pathToJson(data.text.tokenizer, folder)},
              {"context", data.text.context.value_or(0)},
              {"task", data.task ? nameOf(*data.task) : ""},
              {"classes", pathToJson(data.classes, folder)}};
    json.update(preprocessingToJson(data.preprocessing));
    return json;
}

DataSettings dataFrom(const Json& json, const Path& folder)
{
    DataSettings data{pathFrom(json.at("calibration"), folder), std::nullopt,
                      pathFrom(json.at("evaluation"), folder), pathFrom(json.at("labels"), folder),
                      preprocessingFrom(json)};
    if (const auto samples = json.at("samples").get<std::size_t>(); samples > 0)
        data.samples = samples;
    data.text.tokenizer = pathFrom(json.value("tokenizer", Json("")), folder);
    if (const std::size_t context = json.value("context", std::size_t{0}); context > 0)
        data.text.context = context;
    if (const std::string task = json.value("task", ""); !task.empty())
        data.task = parseTask(task);
    data.classes = pathFrom(json.value("classes", Json("")), folder);
    const Json state = json.value("state", Json::object());
    for (const auto& link : state.items())
        data.state.push_back({link.key(), link.value().get<std::string>()});
    return data;
}

/// Null where the format could not hold them whole.
Json figuresToJson(const Comparison& figures)
{
    if (!figures.discreteOutputs.empty() || !figures.task.note.empty()
        || !figures.doubtOfLabels.empty() || !figures.doubtOfData.empty())
        return nullptr;
    Json json{{"samples", figures.samples},
              {"sampling", nameOf(figures.sampling)},
              {"labels", figures.hasLabels},
              {"why_no_top1", figures.whyNoTop1},
              {"outputs", Json::array()}};
    for (const auto& [name, agreement] : figures.outputs) {
        if (agreement.sqnr().status == Sqnr::Status::NonFinite || agreement.shapesDiffered()
            || agreement.isConstant())
            return nullptr;
        json["outputs"].push_back({{"name", name}, {"sums", agreement.sums()}});
    }
    if (figures.top1)
        json["top1"] = {figures.top1->floatModel, figures.top1->quantized, figures.top1->drop};
    if (const TaskResult& task = figures.task; !task.checks.empty())
        json["task"] = {{"kind", nameOf(task.kind)},
                        {"headline", task.headline},
                        {"grade", static_cast<int>(gradeChecks(task.checks).grade)},
                        {"reason", gradeChecks(task.checks).reason},
                        {"noise", figures.isFromNoise}};
    return json;
}

Comparison figuresFrom(const Json& json)
{
    Comparison figures{.samples = json.at("samples").get<std::size_t>(),
                       .hasLabels = json.at("labels").get<bool>(),
                       .whyNoTop1 = json.at("why_no_top1").get<std::string>()};
    figures.sampling = parseSampling(json.at("sampling").get<std::string>());
    for (const Json& output : json.at("outputs"))
        figures.outputs.push_back({output.at("name").get<std::string>(),
                                   Agreement(output.at("sums").get<Agreement::Sums>())});
    if (json.contains("top1")) {
        const auto [before, after, drop] = json["top1"].get<std::array<double, 3>>();
        figures.top1 = {before, after, drop};
    }
    if (json.contains("task")) {
        const Json& task = json["task"];
        const int grade = task.at("grade").get<int>();
        figures.task = {
            .kind = parseTask(task.at("kind").get<std::string>()),
            .headline = task.at("headline").get<std::string>(),
            .checks = {{.grade = grade == 0 || grade == 1 ? static_cast<Grade>(grade) : Grade::Poor,
                        .sentence = task.at("reason").get<std::string>(),
                        .isLeading = true}}};
        figures.isFromNoise = task.at("noise").get<bool>();
    }
    return figures;
}

constexpr std::array<std::string_view, 3> originNames{"hand", "search", "file"};
constexpr std::array<std::string_view, 3> gradeNames{"good", "fair", "poor"};

Json runFiguresToJson(const FigureValues& figures)
{
    Json json = Json::object();
    for (const auto& [figure, value] : figures)
        json[infoOf(figure).key] = value;
    return json;
}

FigureValues runFiguresFrom(const Json& json)
{
    FigureValues figures;
    for (const auto& item : json.items())
        figures[parseFigure(item.key())] = item.value().get<double>();
    return figures;
}

Json runToJson(const RecipeRun& run, const Path& folder)
{
    Json byLayer = Json::array();
    for (const std::optional<double>& sqnr : run.sqnrByLayer)
        byLayer.push_back(sqnr ? Json(*sqnr) : Json());
    return {{"number", run.number},
            {"name", run.name},
            {"named", run.isNamed},
            {"origin", originNames.at(static_cast<std::size_t>(run.origin))},
            {"recipe", Json::parse(toJson(run.recipe))},
            {"file", pathToJson(run.file, folder)},
            {"data", run.data},
            {"runtime", run.runtime},
            {"samples", run.samples},
            {"on_part", run.isOnPart},
            {"figures", runFiguresToJson(run.figures)},
            {"task", nameOf(run.task)},
            {"headline", run.headline},
            {"quality", run.quality ? nameOf(*run.quality) : ""},
            {"sqnr_by_layer", byLayer}};
}

RecipeRun runFrom(const Json& json, const Path& folder)
{
    const auto text = [&json](const char* key) { return json.at(key).get<std::string>(); };
    RecipeRun run{.number = json.at("number").get<int>(),
                  .name = text("name"),
                  .isNamed = json.at("named").get<bool>(),
                  .origin = parseChoice<RecipeRun::Origin>(text("origin"), originNames, "origin"),
                  .recipe = parseRecipe(json.at("recipe").dump()),
                  .file = pathFrom(json.at("file"), folder),
                  .data = text("data"),
                  .runtime = json.value("runtime", ""),
                  .samples = json.at("samples").get<std::size_t>(),
                  .isOnPart = json.at("on_part").get<bool>(),
                  .figures = runFiguresFrom(json.at("figures")),
                  .task = parseTask(text("task")),
                  .headline = text("headline")};
    if (!text("quality").empty())
        run.quality = parseChoice<Grade>(text("quality"), gradeNames, "grade");
    for (const Json& sqnr : json.at("sqnr_by_layer"))
        run.sqnrByLayer.push_back(sqnr.is_null() ? std::nullopt
                                                 : std::optional(sqnr.get<double>()));
    return run;
}

void migrateToVersion4(Json& json, const Path& folder)
{
    const Json& data = json.at("data");
    // No samples were held out.
    if (!json.at("figures").is_null())
        json["figures"]["sampling"] =
            nameOf(data.at("evaluation").get<std::string>().empty() ? Sampling::Calibration
                                                                    : Sampling::Independent);
    // The fingerprint was of the first samples, and left out some of the files that are read now,
    // so it would take such data for changed.
    const auto coversMoreNow = [&](const char* key) {
        const Path path = pathFrom(data.at(key), folder);
        std::error_code ignored;
        return isTextFile(path) || fs::exists(path / "test_data_set_0", ignored);
    };
    if (data.at("samples") != 0 || coversMoreNow("calibration") || coversMoreNow("evaluation"))
        json.erase("data_fingerprint");
}

} // namespace

std::string toJson(const ProjectHeader& header, const Path& project)
{
    const Path folder = folderOf(project);
    const Choices& choices = header.choices;
    Json json{{"version", currentVersion},
              {"model", pathToJson(header.model, folder)},
              {"fingerprint", header.fingerprint},
              {"data", dataToJson(header.data, folder)},
              {"recipe", Json::parse(toJson(choices.recipe))},
              {"cards", Json::array()},
              {"current_layer", choices.currentLayer},
              {"figures", choices.figures ? figuresToJson(*choices.figures) : Json()}};
    for (const auto& [slot, schemes] : choices.cards)
        json["cards"].push_back({{"slot", slot},
                                 {"weights", toString(schemes.weights, Role::Weight)},
                                 {"activations", toString(schemes.activations, Role::Activation)}});
    json["examples"] = choices.keepsExamples;
    json["runtime"] = header.runtime;
    json["data_fingerprint"] = header.dataFingerprint;
    json["goals"] = runFiguresToJson(choices.runs.goals);
    json["runs"] = Json::array();
    for (const RecipeRun& run : choices.runs.runs)
        json["runs"].push_back(runToJson(run, folder));
    try {
        return json.dump(2) + '\n';
    } catch (const Json::type_error&) {
        throw badInput("A path or an output's name is not UTF-8, which a project cannot hold.");
    }
}

ProjectHeader parseProjectHeader(std::string_view text, const Path& project)
{
    try {
        Json json =
            Json::parse(text, [](int depth, Json::parse_event_t /*event*/, const Json& /*parsed*/) {
                return depth <= maxNesting;
            });
        if (const int version = json.at("version").get<int>(); version > currentVersion)
            throw badInput("it is of version ", version,
                           ", and this QuantScope reads up to version ", currentVersion,
                           ". Use a newer release.");
        const Path folder = folderOf(project);
        if (json["version"] < 4)
            migrateToVersion4(json, folder);
        ProjectHeader header{pathFrom(json.at("model"), folder),
                             json.at("fingerprint").get<std::string>(),
                             dataFrom(json.at("data"), folder),
                             {parseRecipe(json.at("recipe").dump()),
                              {},
                              json.at("current_layer").get<std::size_t>(),
                              std::nullopt}};
        for (const Json& card : json.at("cards"))
            header.choices.cards.push_back(
                {card.at("slot").get<int>(),
                 {parseScheme(card.at("weights").get<std::string>(), Role::Weight),
                  parseScheme(card.at("activations").get<std::string>(), Role::Activation)}});
        header.runtime = json.value("runtime", "");
        if (!json.at("figures").is_null())
            header.choices.figures = figuresFrom(json["figures"]);
        header.choices.keepsExamples = json.value("examples", false);
        header.dataFingerprint = json.value("data_fingerprint", "");
        header.choices.runs.goals = runFiguresFrom(json.value("goals", Json::object()));
        for (const Json& each : json.value("runs", Json::array())) {
            const RecipeRun run = runFrom(each, folder);
            if (run.number < 1 || run.number == std::numeric_limits<int>::max())
                throw badInput("it is damaged: a run has the number ", run.number, '.');
            header.choices.runs.replace(run.number, run);
        }
        return header;
    } catch (const Json::parse_error& error) {
        throw badInput("it is damaged: its settings stop making sense at byte ", error.byte, '.');
    } catch (const Json::out_of_range& error) {
        // The library names a missing key between single quotes.
        const std::vector<std::string_view> parts = split(error.what(), '\'');
        throw badInput("it is damaged: ",
                       parts.size() == 3 ? concat("the entry ", inQuotes(parts[1]), " is missing.")
                                         : "an entry is too short, or a number is out of range.");
    } catch (const Json::exception&) {
        throw badInput("it is damaged: an entry is not of the kind that the format has there.");
    }
}

} // namespace quantscope
