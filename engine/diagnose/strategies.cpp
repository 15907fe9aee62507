#include "engine/diagnose/strategies.h"

#include "engine/data/input_roles.h"
#include "engine/plan/target_profile.h"
#include "engine/workspace/exporting.h"

#include <algorithm>

namespace quantscope {
namespace {

Scheme dynamicBytes()
{
    return parseScheme("dynamic", Role::Activation);
}

bool hasFewBits(const Scheme& weights)
{
    return !weights.isNone() && infoOf(weights.format).bits < 8;
}

/// The rules that were there keep the last word.
void addRules(Recipe& recipe, const Model& model, const std::vector<std::size_t>& layers,
              const Rule& like)
{
    std::vector<Rule> rules(layers.size(), like);
    for (std::size_t i = 0; i < layers.size(); ++i)
        rules[i].match = model.layers()[layers[i]].id;
    recipe.rules.insert(recipe.rules.begin(), rules.begin(), rules.end());
}

Change recovering(std::string name, RecoveryStep step, Change::Cost cost)
{
    return {std::move(name), cost, [step](Recipe& recipe) { recipe.recover.set(step); }};
}

Change withActivationPart(std::string name, const char* part, Change::Cost cost)
{
    return {std::move(name), cost, [part](Recipe& recipe) {
                recipe.activations =
                    withPart(defaultSchemes(recipe, true).activations, part, Role::Activation);
            }};
}

std::vector<std::size_t> layersInRoles(const Model& model, LayerRole one, LayerRole other)
{
    std::vector<std::size_t> layers;
    std::ranges::set_union(layersInRole(model, one), layersInRole(model, other),
                           std::back_inserter(layers));
    return layers;
}

} // namespace

Strategies::Strategies(Workspace workspace, Recipe start, Pins pins)
    : m_workspace(std::move(workspace))
    , m_start(std::move(start))
    , m_pins(pins)
{
}

bool Strategies::canRun(const Recipe& recipe) const
{
    const std::vector<LayerSchemes> schemes =
        schemesByLayer(recipe, model().layers(), m_workspace.hasData());
    for (std::size_t i = 0; i < schemes.size(); ++i) {
        if (!schemes[i].isFloat()
            && whyUnsupported(recipe.destination(), model().layers()[i], schemes[i]))
            return false;
    }
    return true;
}

std::optional<Recipe> Strategies::recipeWith(Form form, const char* weights,
                                             const std::optional<Scheme>& activations) const
{
    if (!offers(form) || (m_pins.form && form != m_start.form))
        return std::nullopt;
    Recipe recipe = m_start;
    recipe.form = form;
    recipe.weights = m_pins.weights ? m_start.weights : parseScheme(weights, Role::Weight);
    recipe.activations = m_pins.activations ? m_start.activations : activations;
    recipe.recover = m_pins.recovery ? m_start.recover : RecoverySteps();
    const auto refusalOfDefaults = [&] {
        return whyUnsupported(recipe.destination(), recipe.weights,
                              defaultSchemes(recipe, m_workspace.hasData()).activations);
    };
    if (const std::optional<Refusal> refusal = refusalOfDefaults();
        refusal && refusal->role == Role::Weight && !m_pins.weights)
        recipe.weights = refusal->nearest;
    if (refusalOfDefaults())
        return std::nullopt;
    // A layer that a rule has given schemes stays in the form that they were meant for.
    const std::vector<LayerSchemes> schemes =
        schemesByLayer(recipe, model().layers(), m_workspace.hasData());
    std::vector<std::size_t> misfits;
    for (std::size_t i = 0; i < schemes.size(); ++i) {
        if (!schemes[i].isFloat()
            && whyUnsupported(recipe.destination(), model().layers()[i], schemes[i]))
            misfits.push_back(i);
    }
    addRules(recipe, model(), misfits, {.form = m_start.form});
    return canRun(recipe) ? std::optional(recipe) : std::nullopt;
}

std::optional<Recipe> Strategies::dynamicRecipe(const Job& job) const
{
    std::optional<Recipe> recipe = recipeWith(Form::QOperator, "int8:channel", dynamicBytes());
    if (!recipe || !defaultSchemes(*recipe, true).activations.dynamic)
        return recipe;
    // An integer convolution with dynamic scales is slower than a float one.
    if (offers(Form::Storage) && !m_pins.form && !m_pins.activations)
        addRules(*recipe, model(), layersInRole(model(), LayerRole::Convolution),
                 {.activations = Scheme(), .form = Form::Storage});
    // Weights that are stored against saturation get a slower kernel, which 7 bits do not need.
    if (!m_pins.weights
        && std::ranges::count(m_workspace.plan(*recipe, job).layers, Saturation::Guarded,
                              &LayerPlan::saturation)
            > 0)
        recipe->weights = withPart(recipe->weights, "reduced", Role::Weight);
    return recipe;
}

std::optional<Strategy> Strategies::withSevenBits(const Recipe& recipe, const Job& job) const
{
    // With less of the weights on the slower kernel, the speed gained is not worth 6 dB in all.
    constexpr double leastGuardedShare = 0.25;
    if (m_pins.weights)
        return std::nullopt;
    const Plan plan = m_workspace.plan(recipe, job);
    double guarded = 0;
    double all = 0;
    for (std::size_t i = 0; i < plan.layers.size(); ++i) {
        const auto bytes = static_cast<double>(model().layers()[i].weightBytes());
        guarded += plan.layers[i].saturation == Saturation::Guarded ? bytes : 0;
        all += bytes;
    }
    if (guarded <= leastGuardedShare * all)
        return std::nullopt;
    return changed({nameOfDefaults(recipe), recipe},
                   {"with 7-bit weights", Change::Cost::Little, [](Recipe& edited) {
                        edited.weights = withPart(edited.weights, "reduced", Role::Weight);
                    }});
}

std::vector<Strategy> Strategies::forms(bool wantsSmall, const Job& job) const
{
    std::vector<Strategy> all;
    const auto add = [&all](const std::optional<Recipe>& recipe) {
        if (recipe && std::ranges::count(all, *recipe, &Strategy::recipe) == 0)
            all.push_back({nameOfDefaults(*recipe), *recipe});
    };
    const bool isTimed = profileOf(m_start.target).execution == Execution::Deployed;
    const bool hasProducts = isTimed && weightShareIn(model(), LayerRole::Product) >= 0.5;
    // Under one scale per tensor, a decoder's outliers ruin it.
    const bool isDecoder = hasProducts && hasCache(model().graph().inputs);
    const auto isWanted = [this](Form form, bool suits) {
        return m_pins.form ? m_start.form == form : suits;
    };

    add(recipeWith(isTimed && offers(Form::Storage) ? Form::Storage : Form::Qdq, "int8:channel",
                   Scheme()));
    if (isWanted(Form::NBits, hasProducts))
        add(recipeWith(Form::NBits, "uint8:block32", dynamicBytes()));
    if (!m_workspace.canEvaluate() && !all.empty())
        return all;
    if (isWanted(Form::QOperator, hasProducts && !isDecoder))
        add(dynamicRecipe(job));
    if (m_pins.form || m_pins.activations || !isDecoder) {
        const std::optional<Recipe> recipe =
            recipeWith(m_pins.form ? m_start.form : Form::Qdq, "int8:channel", std::nullopt);
        add(recipe);
        // Matrix products have their 7 bits with dynamic scales.
        if (auto faster = recipe && !hasProducts ? withSevenBits(*recipe, job) : std::nullopt)
            all.push_back(*std::move(faster));
    }
    if (isWanted(Form::NBits, hasProducts) && (isDecoder || wantsSmall))
        add(recipeWith(Form::NBits, "uint4:block32:mse", dynamicBytes()));
    if (all.empty())
        add(m_start);
    return all;
}

void Strategies::addStaticChanges(const Recipe& recipe, std::vector<Change>& changes) const
{
    using enum Change::Cost;
    if (!m_pins.activations) {
        changes.push_back(withActivationPart("with ranges by MSE", "mse", Nothing));
        changes.push_back(withActivationPart("with headroom", "headroom=25", Headroom));
    }
    if (!m_pins.recovery && !layersInRole(model(), LayerRole::Depthwise).empty())
        changes.push_back(recovering("equalized", RecoveryStep::Equalize, Little));
    if (!m_pins.recovery && weightShareIn(model(), LayerRole::Product) >= 0.5)
        changes.push_back(recovering("smoothed", RecoveryStep::Smooth, Little));
    if (!recipe.constantBOnly && !layersInRole(model(), LayerRole::Attention).empty())
        changes.push_back({"with attention in float", Little,
                           [](Recipe& edited) { edited.constantBOnly = true; }});
    if (auto change = sparing(recipe, "with depthwise layers in float",
                              layersInRole(model(), LayerRole::Depthwise)))
        changes.push_back(*std::move(change));
}

std::vector<Change> Strategies::changesTo(const Recipe& recipe) const
{
    using enum Change::Cost;
    const Scheme activations = defaultSchemes(recipe, true).activations;
    std::vector<Change> changes;
    if (traitsOf(recipe.form).packsBlocks || activations.isNone()) {
        const std::vector<std::size_t> ends =
            layersInRoles(model(), LayerRole::Embedding, LayerRole::Last);
        if (auto change = hasFewBits(recipe.weights)
                ? sparing(recipe, "with the head and embeddings at 8 bits", ends)
                : std::nullopt)
            changes.push_back(*std::move(change));
        return changes;
    }
    if (!activations.dynamic) {
        addStaticChanges(recipe, changes);
    } else {
        if (!m_pins.recovery) {
            // Smoothing alone takes longer to try and gains less, so it comes second.
            changes.push_back({"smoothed and rotated", Little, [](Recipe& edited) {
                                   edited.recover.smooth = edited.recover.rotate = true;
                               }});
            changes.push_back(recovering("smoothed", RecoveryStep::Smooth, Little));
        }
        if (!m_pins.activations)
            changes.push_back(withActivationPart("per token", "token", Much));
        if (!m_pins.weights)
            changes.push_back({"with all 8 bits", Much, [](Recipe& edited) {
                                   edited.weights = withPart(edited.weights, "", Role::Weight);
                               }});
    }
    if (auto change = sparing(recipe, "with the first and last layers in float",
                              layersInRoles(model(), LayerRole::First, LayerRole::Last)))
        changes.push_back(*std::move(change));
    return changes;
}

std::vector<Change> Strategies::finerWeights(const Recipe& recipe) const
{
    std::vector<Change> changes;
    if (m_pins.weights || !traitsOf(recipe.form).expandsAtLoad)
        return changes;
    for (const int size : {64, 16})
        changes.push_back(
            {concat("in blocks of ", size), Change::Cost::Little, [size](Recipe& edited) {
                 edited.weights = withPart(edited.weights, concat("block", size), Role::Weight);
             }});
    return changes;
}

std::optional<Change> Strategies::fitting(const Recipe& recipe) const
{
    if (m_pins.recovery || recipe.recover.gptq || m_workspace.evaluator().isStream())
        return std::nullopt;
    return recovering("with GPTQ", RecoveryStep::Gptq, Change::Cost::Nothing);
}

std::optional<Change> Strategies::sparing(const Recipe& recipe, std::string name,
                                          const std::vector<std::size_t>& layers) const
{
    Rule rule;
    if (hasFewBits(recipe.weights) && !m_pins.weights)
        rule.weights = withPart(withPart(recipe.weights,
                                         infoOf(recipe.weights.format).isSigned ? "int8" : "uint8",
                                         Role::Weight),
                                "minmax", Role::Weight);
    else if (!m_pins.activations)
        rule = {.activations = Scheme(),
                .form = offers(Form::Storage) && !m_pins.form ? std::optional(Form::Storage)
                                                              : std::nullopt};
    if (layers.empty() || rule == Rule())
        return std::nullopt;
    return Change{std::move(name), Change::Cost::Much, [this, layers, rule](Recipe& edited) {
                      addRules(edited, model(), layers, rule);
                  }};
}

std::optional<Strategy> Strategies::changed(const Strategy& strategy, const Change& change) const
{
    Strategy result{concat(strategy.name, ", ", change.name), strategy.recipe};
    change.edit(result.recipe);
    if (result.recipe == strategy.recipe || !canRun(result.recipe))
        return std::nullopt;
    return result;
}

std::string nameOfDefaults(const Recipe& recipe, std::string_view format)
{
    const Scheme activations = defaultSchemes(recipe, true).activations;
    if (format.empty())
        format = recipe.weights.isNone() ? "float" : infoOf(recipe.weights.format).name;
    if (traitsOf(recipe.form).packsBlocks)
        return concat(format, " blocks");
    if (activations.isNone())
        return concat(traitsOf(recipe.form).expandsAtLoad ? "stored " : "", format, " weights");
    return concat(activations.dynamic ? "dynamic " : "static ", format);
}

double runsToTry(const Recipe& recipe)
{
    const RecoverySteps& steps = recipe.recover;
    return 1 + (steps.equalize ? 3 : 0) + (steps.smooth ? 3 : 0) + (steps.rotate ? 2 : 0)
        + (steps.fitting().any() ? 10 : 0);
}

MeasuredRecipe tryStrategy(const Workspace& workspace, const Strategy& strategy,
                           const Evaluator& judge, std::optional<double> speed, const Job& job)
{
    const Outcome outcome =
        evaluate(workspace, strategy.recipe,
                 {.size = true, .quality = true, .time = !speed, .trialBy = &judge}, job);
    return {strategy.recipe,
            outcome.outputBytes,
            outcome.comparison.value_or(Comparison()),
            strategy.name,
            outcome.latency ? std::optional(outcome.latency->speed()) : speed,
            std::ranges::any_of(outcome.plan.layers, &LayerPlan::quantizesInputs),
            outcome.oldestRuntime};
}

void unlessRefused(const std::function<void()>& trial)
{
    try {
        trial();
    } catch (const Error& error) {
        if (error.kind() != Error::Kind::BadInput)
            throw;
    }
}

} // namespace quantscope
