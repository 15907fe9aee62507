#include "engine/workspace/overview.h"

#include <algorithm>

namespace quantscope {
namespace {

std::optional<LayerAnalysis> tryAnalyzing(const Workspace& workspace, std::size_t layer,
                                          const LayerSchemes& schemes,
                                          const Destination& destination, const Job& job)
{
    try {
        return workspace.analyze(layer, schemes, Detail::Figures, job, destination);
    } catch (const Error& error) {
        if (error.kind() != Error::Kind::BadInput)
            throw;
        return std::nullopt;
    }
}

void describe(const PartAnalysis& part, TensorGlance& glance)
{
    if (!part.analysis || part.analysis->scheme.isNone())
        return;
    glance.reach = {part.analysis->finestStep, part.analysis->representable.amax()};
    glance.sqnr = part.analysis->stats.sqnr();
    glance.bitsPerElement = part.analysis->bitsPerElement;
}

/// Why the export would not give the layer's weights this scheme, as sentences; empty if it would.
std::string obstacleTo(const Workspace& workspace, const Layer& layer, const Scheme& scheme,
                       const Destination& destination)
{
    if (const std::optional<Refusal> refusal = whyUnsupported(destination, scheme, std::nullopt))
        return refusal->message;
    const LayerPlan plan = planLayer(workspace.model(), layer, {scheme, {}}, nullptr,
                                     workspace.backend(), destination);
    return plan.isQuantized() ? ""
                              : concat("The layer would stay float: ", plan.whyFloat(layer), '.');
}

std::vector<Scheme> sensibleSchemes(const Model& model)
{
    std::vector<Scheme> parsed;
    if (model.gguf()) {
        for (const FormatInfo& type : ggmlFormats()) {
            if (formatNamed(type.name) == &type)
                parsed.push_back(schemeOf(type.format));
        }
        return parsed;
    }
    std::vector<std::string> schemes{
        "int8:tensor",    "int8:channel",    "uint8:channel",   "int8:block32", "int8:block128",
        "fp8e4m3:tensor", "fp8e4m3:channel", "fp8e5m2:channel", "mxfp8",        "int16:channel",
        "nvfp4",          "mxfp4",           "int4:tensor:mse", "int4:channel", "fp4:channel:mse"};
    for (const char* format : {"int4", "uint4", "uint2"}) {
        for (const char* granularity : {"channel", "block128", "block64", "block32", "block16"})
            schemes.push_back(concat(format, ':', granularity, ":mse"));
    }
    for (const std::string& text : schemes)
        parsed.push_back(parseScheme(text, Role::Weight));
    return parsed;
}

/// Of the layer's weights and their scales.
std::uint64_t storedBytesOf(const LayerAnalysis& analysis)
{
    double bits = 0;
    for (const Part part : {Part::Weight, Part::SecondWeight}) {
        if (const std::optional<TensorAnalysis>& weight = analysis[part].analysis)
            bits += weight->bitsPerElement * static_cast<double>(weight->stats.count);
    }
    return std::llround(bits / 8);
}

} // namespace

LayerFigures measureLayer(const Workspace& workspace, std::size_t layer,
                          const LayerSchemes& schemes, const std::vector<Scheme>& planned,
                          const Destination& destination, const Job& job)
{
    const LayerAnalysis analysis =
        workspace.analyze(layer, schemes, Detail::Figures, job, destination);
    LayerFigures figures{analysis.whyFloat, {}, storedBytesOf(analysis)};
    const Calibration* calibration = workspace.calibration(job);
    for (const QuantizerId& id : quantizersOf(workspace.model(), layer)) {
        const std::size_t place = figures.sqnr.size();
        std::optional<TensorAnalysis> found;
        if (id.kind == QuantizerKind::Weights) {
            found = analysis[id.index == 0 ? Part::Weight : Part::SecondWeight].analysis;
        } else if (id.kind == QuantizerKind::Input) {
            found = analysis[id.index == 0 ? Part::Input : Part::SecondInput].analysis;
        } else if (calibration != nullptr && place < planned.size()) {
            const ActivationSummary* summary = calibration->find(tensorOf(workspace.model(), id));
            if (!whyNotQuantizable(summary, planned[place]))
                found = analyzeActivation(*summary, planned[place], Detail::Figures,
                                          workspace.backend());
        }
        figures.sqnr.push_back(found && !found->scheme.isNone() ? std::optional(found->stats.sqnr())
                                                                : std::nullopt);
    }
    return figures;
}

LayerGlance glanceAt(const Workspace& workspace, std::size_t layer, const LayerSchemes& schemes,
                     const Destination& destination, const Job& job)
{
    const Layer& found = workspace.model().layers().at(layer);
    LayerGlance glance{.weight = {workspace.weightMagnitudes(layer)},
                       .floatBytes = found.weightBytes(),
                       .storedBytes = found.weightBytes()};
    const Calibration* calibration = workspace.calibration(job);
    if (const ActivationSummary* summary = calibration != nullptr && !found.activations.empty()
            ? calibration->find(found.activations.front().name)
            : nullptr)
        glance.input.magnitudes = Magnitudes::of(summary->values());
    if (const std::optional<LayerAnalysis> analysis =
            tryAnalyzing(workspace, layer, schemes, destination, job)) {
        describe((*analysis)[Part::Weight], glance.weight);
        describe((*analysis)[Part::Input], glance.input);
        glance.storedBytes = storedBytesOf(*analysis);
    }
    return glance;
}

std::vector<std::optional<Sqnr>> sqnrUnderCards(const Workspace& workspace, std::size_t layer,
                                                const std::vector<LayerSchemes>& cards,
                                                const Destination& destination, const Job& job)
{
    std::vector<std::optional<Sqnr>> figures;
    for (const LayerSchemes& card : cards) {
        const std::optional<LayerAnalysis> analysis =
            tryAnalyzing(workspace, layer, card, destination, job);
        figures.push_back(analysis && (card.isFloat() || !analysis->applied.isFloat())
                              ? std::optional(analysis->sqnr())
                              : std::nullopt);
    }
    return figures;
}

std::vector<SweepPoint> sweepLayer(const Workspace& workspace, std::size_t layer,
                                   const std::vector<Scheme>& own, const Destination& destination,
                                   const Job& job)
{
    const Layer& found = workspace.model().layers().at(layer);
    if (found.weights.empty())
        return {};
    std::vector<Scheme> schemes = own;
    std::ranges::copy(sensibleSchemes(workspace.model()), std::back_inserter(schemes));
    std::vector<SweepPoint> points;
    for (std::size_t i = 0; i < schemes.size(); ++i) {
        job.report("Sweeping the schemes", i, schemes.size());
        const Scheme& scheme = schemes[i];
        // A scheme that the destination would drop is still measured, to show what is missed.
        const std::optional<LayerAnalysis> analysis = tryAnalyzing(
            workspace, layer, {scheme, {}}, {.convention = destination.convention}, job);
        const std::optional<TensorAnalysis> weight =
            analysis ? (*analysis)[Part::Weight].analysis : std::nullopt;
        if (!weight || weight->stats.sqnr().status != Sqnr::Status::Finite
            || weight->bitsPerElement >= static_cast<double>(bitWidth(found.dtype)))
            continue;

        const SweepPoint point{scheme, weight->bitsPerElement, weight->stats.sqnr().db,
                               obstacleTo(workspace, found, scheme, destination)};
        // Blocks that are longer than the rows are all one scheme.
        if (std::ranges::none_of(points, [&](const SweepPoint& earlier) {
                return earlier.bitsPerWeight == point.bitsPerWeight
                    && std::abs(earlier.sqnrDb - point.sqnrDb) < 1e-4
                    && earlier.obstacle.empty() == point.obstacle.empty();
            }))
            points.push_back(point);
    }
    std::ranges::sort(points, {}, [](const SweepPoint& point) {
        return std::pair(point.bitsPerWeight, -point.sqnrDb);
    });
    double best = -HUGE_VAL;
    for (SweepPoint& point : points) {
        point.isBest = point.obstacle.empty() && point.sqnrDb > best;
        best = point.isBest ? point.sqnrDb : best;
    }
    return points;
}

} // namespace quantscope
