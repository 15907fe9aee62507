#include "engine/plan/recipe_file.h"

#include "engine/base/error.h"
#include "engine/base/staged_output.h"
#include "engine/data/text/unicode.h"
#include "engine/plan/layer_patterns.h"
#include "engine/plan/target_profile.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

namespace quantscope {
namespace {

using Json = nlohmann::ordered_json;

constexpr int currentVersion = 4;
constexpr int maxNesting = 8;

Json parseJson(std::string_view text)
{
    // The parser would silently keep the last of two equal keys.
    std::vector<std::set<std::string>> keys;
    const auto check = [&](int depth, Json::parse_event_t event, const Json& parsed) {
        if (depth > maxNesting)
            throw badInput("it is nested more deeply than any recipe.");
        if (event == Json::parse_event_t::object_start)
            keys.emplace_back();
        else if (event == Json::parse_event_t::object_end)
            keys.pop_back();
        else if (event == Json::parse_event_t::key
                 && !keys.back().insert(parsed.get<std::string>()).second)
            throw badInput("the key ", inQuotes(parsed.get<std::string>()), " is given twice.");
        return true;
    };
    if (trimmed(text).empty())
        throw badInput("it is empty.");
    try {
        return Json::parse(text, check);
    } catch (const Json::exception& error) {
        std::string_view detail = error.what();
        detail.remove_prefix(detail.find("] ") + 2);
        throw badInput(
            "it is not valid JSON: ", printable(detail.substr(0, detail.find("; last read"))), '.');
    }
}

void requireObject(const Json& json, const std::vector<std::string>& keys)
{
    if (!json.is_object())
        throw badInput("it must be a JSON object, not ", json.type_name(), '.');
    for (const auto& item : json.items()) {
        if (std::ranges::find(keys, item.key()) == keys.end())
            throw badInput("unknown key ", inQuotes(item.key()), ". The keys are ",
                           listOf(keys, keys.size()), '.');
    }
}

std::optional<std::string> textAt(const Json& object, const std::string& key)
{
    if (!object.contains(key))
        return std::nullopt;
    if (!object[key].is_string())
        throw badInput(inQuotes(key), " must be a string, not ", object[key].type_name(), '.');
    return object[key].get<std::string>();
}

std::optional<Scheme> schemeAt(const Json& object, Role role)
{
    const std::optional<std::string> text =
        textAt(object, role == Role::Weight ? "weights" : "activations");
    return text ? std::optional(parseScheme(*text, role)) : std::nullopt;
}

void requireKnownVersion(const Json& json)
{
    if (!json.is_object() || !json.contains("version"))
        return;
    const Json& version = json["version"];
    if (!version.is_number_integer() || version < 1)
        throw badInput("'version' must be a whole number from 1 on.");
    if (version > currentVersion) {
        throw badInput("it is of version ", version.dump(),
                       ", and this QuantScope reads up to version ", currentVersion,
                       ". Use a newer release.");
    }
}

/// One rule of a file may be about both the schemes of layers and the type of nodes.
void readRule(const Json& json, Recipe& recipe)
{
    requireObject(json, {"match", "weights", "activations", "form", "float_type"});
    const std::optional<std::string> match = textAt(json, "match");
    if (!match)
        throw badInput("it has no 'match'.");
    Rule rule{*match, schemeAt(json, Role::Weight), schemeAt(json, Role::Activation)};
    if (const std::optional<std::string> form = textAt(json, "form"))
        rule.form = parseForm(*form);
    const std::optional<std::string> floatType = textAt(json, "float_type");
    if (floatType)
        recipe.typeRules.push_back({*match, parseFloatType(*floatType)});
    if (rule.weights || rule.activations || rule.form)
        recipe.rules.push_back(std::move(rule));
    else if (!floatType)
        throw badInput("it sets neither 'weights' nor 'activations' nor 'form' nor 'float_type'.");
}

Destination readDestination(const Json& json)
{
    Destination destination;
    const auto read = [&json](const char* key, auto& choice, const auto& parse) {
        if (const std::optional<std::string> name = textAt(json, key))
            choice = parse(*name);
    };
    read("target", destination.target, parseTarget);
    read("target_cpu", destination.cpu, parseTargetCpu);
    read("form", destination.form, parseForm);
    read("convention", destination.convention, parseConvention);
    // Before version 4, every target had float32.
    if (json.value("version", currentVersion) < 4 && destination.isFloat16())
        destination.floatType = DType::Float32;
    read("float_type", destination.floatType, parseFloatType);
    const Json shapes = json.value("shapes", Json::object());
    if (!shapes.is_object())
        throw badInput(R"('shapes' must be an object, such as {"input_ids": "1x128"}.)");
    for (const auto& item : shapes.items())
        destination.shapes[item.key()] = parseLengths(textAt(shapes, item.key()).value_or(""));
    if (const auto found = json.find("constant_b_only"); found != json.end()) {
        if (!found->is_boolean())
            throw badInput("'constant_b_only' must be true or false, not ", found->type_name(),
                           '.');
        destination.constantBOnly = found->get<bool>();
    }
    if (const std::optional<std::string> reason = whyNoForm(destination.target, destination.form))
        throw badInput(*reason);
    return destination;
}

RecoverySteps readRecoverySteps(const Json& json)
{
    if (json.is_string())
        return parseRecoverySteps(json.get<std::string>());
    if (!json.is_array() || !std::ranges::all_of(json, &Json::is_string))
        throw badInput(R"('recover' must be an array of names, such as ["bias", "gptq"].)");
    RecoverySteps steps;
    for (const Json& name : json)
        steps.set(parseRecoveryStep(name.get<std::string>()));
    return steps;
}

void putSchemes(Json& object, const std::optional<Scheme>& weights,
                const std::optional<Scheme>& activations)
{
    if (weights)
        object["weights"] = toString(*weights, Role::Weight);
    if (activations)
        object["activations"] = toString(*activations, Role::Activation);
}

/// A recipe is written in the oldest version that holds it, which older releases read too.
int oldestVersionFor(const Recipe& recipe)
{
    if (recipe.destination().isFloat16() || !recipe.typeRules.empty() || !recipe.shapes.empty()
        || profileOf(recipe.target).isAllInteger() || profileOf(recipe.target).isForGguf)
        return currentVersion;
    if (std::ranges::any_of(recipe.rules,
                            [](const Rule& rule) { return valueNamedBy(rule.match).has_value(); }))
        return 3;
    const auto isNewScheme = [](const std::optional<Scheme>& scheme) {
        return scheme && std::ranges::any_of(scheme->stages(), [](const Scheme& stage) {
                   return stage.isPerToken() || stage.method == RangeMethod::Headroom;
               });
    };
    const bool isNew = recipe.form == Form::Storage || recipe.recover.rotate
        || isNewScheme(recipe.activations)
        || std::ranges::any_of(recipe.rules, [&](const Rule& rule) {
                           return rule.form || isNewScheme(rule.activations);
                       });
    return isNew ? 2 : 1;
}

} // namespace

Recipe parseRecipe(std::string_view text)
{
    const Json json = parseJson(text);
    requireKnownVersion(json);
    requireObject(json,
                  {"version", "target", "target_cpu", "form", "convention", "constant_b_only",
                   "float_type", "shapes", "weights", "activations", "recover", "rules"});
    Recipe recipe;
    recipe.setDestination(readDestination(json));
    recipe.weights = schemeAt(json, Role::Weight).value_or(usualWeights(recipe.target));
    recipe.activations = schemeAt(json, Role::Activation);
    recipe.recover = readRecoverySteps(json.value("recover", Json::array()));
    const Json rules = json.value("rules", Json::array());
    if (!rules.is_array())
        throw badInput("'rules' must be an array, not ", rules.type_name(), '.');
    for (std::size_t i = 0; i < rules.size(); ++i)
        about(concat("rule ", i + 1), [&] { readRule(rules[i], recipe); });
    return recipe;
}

std::string toJson(const Recipe& recipe)
{
    Json json{{"version", oldestVersionFor(recipe)},
              {"target", nameOf(recipe.target)},
              {"form", nameOf(recipe.form)}};
    if (recipe.convention != Recipe().convention)
        json["convention"] = nameOf(recipe.convention);
    if (recipe.constantBOnly)
        json["constant_b_only"] = *recipe.constantBOnly;
    if (recipe.targetCpu != Recipe().targetCpu)
        json["target_cpu"] = nameOf(recipe.targetCpu);
    if (recipe.floatType && json["version"] == currentVersion)
        json["float_type"] = nameOf(*recipe.floatType);
    for (const auto& [input, shape] : recipe.shapes)
        json["shapes"][input] = lengthsText(shape);
    putSchemes(json, recipe.weights, recipe.activations);
    if (recipe.recover.any())
        json["recover"] = recipe.recover.names();
    json["rules"] = Json::array();
    for (const Rule& rule : recipe.rules) {
        Json entry{{"match", rule.match}};
        putSchemes(entry, rule.weights, rule.activations);
        if (rule.form)
            entry["form"] = nameOf(*rule.form);
        json["rules"].push_back(std::move(entry));
    }
    for (const TypeRule& rule : recipe.typeRules)
        json["rules"].push_back({{"match", rule.match}, {"float_type", nameOf(rule.type)}});
    try {
        return json.dump(2) + '\n';
    } catch (const Json::type_error&) {
        throw badInput("A rule names a layer whose name is not UTF-8, which JSON cannot hold.");
    }
}

Recipe loadRecipe(const Path& path)
{
    const std::string text = readTextFile(path);
    return about("The recipe " + shown(path), [&] { return parseRecipe(text); });
}

void saveRecipe(const Recipe& recipe, const Path& path, std::vector<Path> inputs)
{
    writeWholeFile(path, toJson(recipe), std::move(inputs));
}

} // namespace quantscope
