#include "engine/allocate/approaches.h"

#include "engine/data/input_roles.h"
#include "engine/model/operators.h"
#include "engine/plan/target_profile.h"

#include <algorithm>
#include <set>

namespace quantscope {
namespace {

using SchemeTexts = std::vector<const char*>;

/// By the weights that are multiplied, and not just looked up.
bool isMostlyProducts(const Model& model)
{
    std::uint64_t products = 0;
    std::uint64_t others = 0;
    for (const Layer& layer : model.layers()) {
        if (operatorOf(layer).isProduct() || kindOf(layer) == LayerKind::Recurrent)
            products += layer.weightBytes();
        else if (kindOf(layer) != LayerKind::Lookup)
            others += layer.weightBytes();
    }
    return products > 0 && products >= others;
}

template <typename Item>
void addOnce(std::vector<Item>& items, const Item& item)
{
    if (std::ranges::count(items, item) == 0)
        items.push_back(item);
}

class ApproachMaker {
public:
    ApproachMaker(const Workspace& workspace, const Recipe& start, const SearchRequest& request,
                  Reach reach)
        : m_workspace(workspace)
        , m_start(start)
        , m_pins(request.pins)
        , m_wantsSize(request.preference == Preference::Size)
        , m_reach(reach)
    {
    }

    /// The first of `weights` and of `activations` make the base. Unset activations are the usual
    /// static ones.
    void add(Form form, const SchemeTexts& weights, const std::optional<Scheme>& activations)
    {
        const std::optional<Recipe> base = baseFor(form, weights.front(), activations);
        if (!base || std::ranges::count(all, *base, &Approach::base) > 0)
            return;
        // Where size is wanted, pinned activations are only where the choice starts from.
        Approach approach{*base, {}, m_pins};
        approach.pins.activations = m_pins.activations && !m_wantsSize;
        const Scheme usual = defaultSchemes(*base, m_workspace.hasData()).activations;
        for (const Scheme& weight : weightsFor(base->destination(), weights)) {
            for (const Scheme& input : approach.pins.activations
                     ? std::vector{usual}
                     : variantsOf(usual, form, profileOf(m_start.target).isAllInteger()))
                approach.menu.push_back({weight, input});
        }
        if (traitsOf(form).packsBlocks && m_workspace.model().seq2seq() != nullptr)
            addEncoderEntries(approach);
        if (!profileOf(m_start.target).isAllInteger())
            addEscapes(approach, usual);
        all.push_back(approach);
        if (m_reach == Reach::Safe || m_pins.recovery
            || (m_wantsSize && !m_pins.form && !m_pins.activations))
            return;
        for (const RecoverySteps steps : rewritesFor(m_workspace.model(), *base)) {
            approach.base.recover = steps;
            all.push_back(approach);
        }
    }

    std::vector<Approach> all;

private:
    [[nodiscard]] std::optional<Recipe> baseFor(Form form, const char* weights,
                                                const std::optional<Scheme>& activations) const
    {
        if (whyNoForm(m_start.target, form) || (m_pins.form && form != m_start.form))
            return std::nullopt;
        Recipe recipe = m_start;
        recipe.form = form;
        recipe.weights = weightsFor(recipe.destination(), {weights}).front();
        recipe.activations = m_pins.activations ? m_start.activations : activations;
        recipe.recover = m_pins.recovery ? m_start.recover : RecoverySteps();
        if (whyUnsupported(recipe.destination(), recipe.weights,
                           defaultSchemes(recipe, m_workspace.hasData()).activations))
            return std::nullopt;
        // A layer that a rule has given schemes stays in the form that they were meant for.
        const std::vector<Layer>& layers = m_workspace.model().layers();
        for (std::size_t i = 0;
             const LayerSchemes& schemes : schemesByLayer(recipe, layers, m_workspace.hasData())) {
            const Layer& layer = layers[i++];
            if (!schemes.isFloat() && whyUnsupported(recipe.destination(), layer, schemes))
                recipe.rules.insert(recipe.rules.begin(),
                                    {.match = layer.id, .form = m_start.form});
        }
        return recipe;
    }

    /// Each is replaced by the nearest that the destination takes.
    [[nodiscard]] std::vector<Scheme> weightsFor(const Destination& destination,
                                                 const SchemeTexts& texts) const
    {
        if (m_pins.weights)
            return {m_start.weights};
        std::vector<Scheme> schemes;
        for (const char* text : texts) {
            const Scheme scheme = parseScheme(text, Role::Weight);
            const std::optional<Refusal> refusal =
                whyUnsupported(destination, scheme, std::nullopt);
            if (schemes.empty() || m_reach == Reach::Whole || infoOf(scheme.format).bits >= 8)
                addOnce(schemes, refusal ? refusal->nearest : scheme);
        }
        if (m_start.weights != usualWeights(m_start.target))
            addOnce(schemes, m_start.weights);
        return schemes;
    }

    [[nodiscard]] static std::vector<Scheme> variantsOf(const Scheme& usual, Form form,
                                                        bool isAllInteger)
    {
        std::vector schemes{usual};
        if (usual.isNone() || traitsOf(form).roundsInKernel)
            return schemes;
        addOnce(schemes, withPart(usual, usual.dynamic ? "token" : "mse", Role::Activation));
        if (usual.dynamic)
            return schemes;
        if (infoOf(usual.format).bits <= 8)
            addOnce(schemes, widened(usual, Role::Activation));
        else if (isAllInteger)
            schemes.back() = withPart(usual, "uint8", Role::Activation);
        else
            addOnce(schemes, Scheme());
        return schemes;
    }

    /// An encoder reads many rows at once, which is faster with dynamic scales than in blocks. A
    /// rotation on top gains Whisper and T5 nothing that this choice does not.
    void addEncoderEntries(Approach& approach) const
    {
        if (m_pins.form || m_pins.weights || m_pins.activations)
            return;
        for (const char* weights : {"int8:channel", "int8:channel:reduced"}) {
            for (const Scheme& input :
                 variantsOf(parseScheme("dynamic", Role::Activation), Form::QOperator, false))
                approach.menu.push_back(
                    {parseScheme(weights, Role::Weight), input, Form::QOperator});
        }
    }

    /// For layers that cannot bear the form: weights that are used in float, and then no codes.
    void addEscapes(Approach& approach, const Scheme& usual) const
    {
        const bool isStored = !m_pins.form && !whyNoForm(m_start.target, Form::Storage)
            && profileOf(m_start.target).execution == Execution::Deployed;
        const LayerSchemes place{.form = isStored && approach.base.form != Form::Storage
                                     ? std::optional(Form::Storage)
                                     : std::nullopt};
        const Scheme activations = approach.pins.activations ? usual : Scheme();
        for (const Scheme& weights : weightsFor(place.within(approach.base.destination()),
                                                {"int8:channel", "int16:channel"})) {
            if (activations.isNone())
                addOnce(approach.menu, {weights, Scheme(), place.form});
        }
        if (!m_pins.weights)
            addOnce(approach.menu, {Scheme(), activations});
    }

    const Workspace& m_workspace;
    const Recipe& m_start;
    Pins m_pins;
    bool m_wantsSize;
    Reach m_reach;
};

/// Of two types that come to the same in a layer, the earlier is taken.
SchemeTexts ggmlTypesFor(const Model& model, const SearchRequest& request)
{
    SchemeTexts types{"q8_0", "q5_1", "q5_0", "q4_1",   "q4_0", "iq4_nl",
                      "q6_k", "q5_k", "q4_k", "iq4_xs", "q3_k", "q2_k"};
    // The lattices take ten times as long to round to, and GPTQ cannot serve them. They pay only
    // below this many bits for each weight.
    constexpr double mostBitsForLattices = 3.5;
    double weights = 0;
    for (const Layer& layer : model.layers())
        weights += static_cast<double>(layer.weights.front().values.size());
    if (std::ranges::any_of(request.goals, [weights](const Goal& goal) {
            return goal.figure == Figure::Size && 8 * goal.value < mostBitsForLattices * weights;
        }))
        types.insert(types.end(),
                     {"iq3_s", "iq3_xxs", "iq2_s", "iq2_xs", "iq2_xxs", "iq1_m", "iq1_s"});
    return types;
}

void addUsualApproaches(const Workspace& workspace, const Recipe& start,
                        const SearchRequest& request, ApproachMaker& maker)
{
    const Model& model = workspace.model();
    const bool isTimed = profileOf(start.target).execution == Execution::Deployed;
    const bool hasProducts = isTimed && isMostlyProducts(model);
    // Under one scale per tensor, a decoder's outliers ruin it.
    const bool isDecoder = hasProducts && hasCache(model.graph().inputs);
    const Pins& pins = request.pins;
    const Scheme dynamic = parseScheme("dynamic", Role::Activation);
    const SchemeTexts bytes{"int8:channel", "int8:channel:reduced"};
    const SchemeTexts anySize{"int8:channel", "int8:tensor", "int8:block32", "int4:block32:mse",
                              "int4:channel:mse"};

    maker.add(isTimed && !pins.form ? Form::Storage : start.form, anySize, Scheme());
    SchemeTexts blocks{"uint8:block32", "uint8:block64", "uint8:block128", "uint4:block32:mse",
                       "uint4:block64:mse"};
    if (std::ranges::count(request.goals, Figure::Size, &Goal::figure) > 0)
        blocks.push_back("uint4:block128:mse");
    if (pins.form || hasProducts)
        maker.add(Form::NBits, blocks, dynamic);
    // A decoder reads all its weights for each token, so 8-bit blocks are as safe, and faster on
    // any CPU.
    if (isDecoder && maker.all.size() == 2 && !pins.weights)
        std::swap(maker.all.front(), maker.all.back());
    // Stored weights would leave each token of an answer as slow as in float.
    if (model.seq2seq() != nullptr && maker.all.front().base.form == Form::NBits && !pins.form
        && request.preference == Preference::Speed)
        maker.all.resize(1);
    if (!workspace.canEvaluate() && !maker.all.empty())
        return;
    if (pins.form || (hasProducts && !isDecoder))
        maker.add(Form::QOperator, bytes, dynamic);
    // Products gain little more from static scales, and lose much accuracy.
    if (pins.form || pins.activations || !hasProducts)
        maker.add(pins.form ? start.form : Form::Qdq,
                  isTimed && !pins.form && request.preference == Preference::Speed
                      ? bytes
                      : SchemeTexts{"int8:channel", "int8:channel:reduced", "int4:block32:mse",
                                    "int4:channel:mse"},
                  std::nullopt);
}

} // namespace

std::vector<Approach> approachesFor(const Workspace& workspace, const Recipe& start,
                                    const SearchRequest& request, Reach reach)
{
    ApproachMaker maker(workspace, start, request, reach);
    if (profileOf(start.target).isAllInteger())
        maker.add(start.form, {"int8:channel", "int16:channel"}, std::nullopt);
    else if (workspace.model().gguf())
        maker.add(start.form, ggmlTypesFor(workspace.model(), request), Scheme());
    else
        addUsualApproaches(workspace, start, request, maker);
    if (maker.all.empty())
        maker.all.push_back({start, {defaultSchemes(start, workspace.hasData())}, request.pins});
    return maker.all;
}

std::vector<RecoverySteps> rewritesFor(const Model& model, const Recipe& recipe)
{
    const Scheme activations = defaultSchemes(recipe, true).activations;
    if (activations.isNone() || traitsOf(recipe.form).roundsInKernel)
        return {};
    std::vector<RecoverySteps> rewrites;
    if (isMostlyProducts(model))
        rewrites.push_back({.smooth = true, .rotate = activations.dynamic});
    if (!activations.dynamic && std::ranges::any_of(model.layers(), isDepthwiseLayer))
        rewrites.push_back({.equalize = true});
    return rewrites;
}

std::string nameOf(const Recipe& recipe, const std::vector<Layer>& layers)
{
    std::set<std::pair<int, std::string>> formats;
    const auto counts = countSchemes(recipe, layers);
    for (const auto& [schemes, count] : counts) {
        if (const FormatInfo& info = infoOf(schemes.weights.format); !schemes.weights.isNone())
            formats.emplace(info.bits, info.name);
    }
    std::string format = formats.empty() ? "float" : "";
    for (const auto& [bits, name] : formats)
        format += concat(format.empty() ? "" : "/", name);
    if (formats.size() > 3)
        format = concat(formats.begin()->first, "- to ", formats.rbegin()->first, "-bit");
    const Scheme activations = defaultSchemes(recipe, true).activations;
    std::string name = concat(activations.dynamic ? "dynamic " : "static ", format);
    if (traitsOf(recipe.form).packsBlocks)
        name = format + " blocks";
    else if (activations.isNone())
        name = concat(traitsOf(recipe.form).expandsAtLoad ? "stored " : "", format, " weights");
    if (!activations.isNone() && infoOf(activations.format).bits == 16)
        name += ", with 16-bit activations";
    if (recipe.weights.codeUse == CodeUse::Reduced)
        name += ", with 7-bit weights";
    const RecoverySteps& steps = recipe.recover;
    return concat(name, steps.equalize ? ", equalized" : "", steps.smooth ? ", smoothed" : "",
                  steps.rotate ? ", rotated" : "", recipe.rules.empty() ? "" : ", chosen by layer",
                  steps.gptq ? ", with GPTQ" : "");
}

std::vector<std::pair<LayerSchemes, std::size_t>> countSchemes(const Recipe& recipe,
                                                               const std::vector<Layer>& layers)
{
    using Count = std::pair<LayerSchemes, std::size_t>;
    std::vector<Count> counts;
    const std::vector<LayerSchemes> schemes = schemesByLayer(recipe, layers, true);
    for (std::size_t i = 0; i < layers.size(); ++i) {
        const LayerSchemes own = schemes[i].relevantTo(layers[i]);
        const auto known = std::ranges::find(counts, own, &Count::first);
        ++(known != counts.end() ? *known : counts.emplace_back(own, 0)).second;
    }
    std::ranges::stable_sort(counts, std::greater(), &Count::second);
    return counts;
}

} // namespace quantscope
