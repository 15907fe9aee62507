#include "engine/workspace/whole_graph.h"

#include "engine/data/input_roles.h"
#include "engine/data/padded_tokens.h"
#include "engine/measure/evaluator.h"
#include "engine/model/fusions.h"
#include "engine/model/masks.h"
#include "engine/plan/float16_risks.h"
#include "engine/plan/target_profile.h"
#include "engine/workspace/exporting.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace quantscope {
namespace {

/// The data may hold no padding, so the values that masks pass through get room for it.
void makeRoomForMasks(const Graph& graph, std::unordered_set<std::string> masked, GraphFacts& facts)
{
    const std::unordered_set<std::string> beyond = valuesBeyondSoftmax(graph);
    const auto isMasked = [&masked](const std::string& name) { return masked.contains(name); };
    for (const Node& node : graph.nodes) {
        if (beyond.contains(node.output()))
            continue;
        if (std::ranges::any_of(node.inputs, isMasked))
            masked.insert(node.output());
        const auto known = facts.ranges.find(node.output());
        if (known == facts.ranges.end())
            continue;
        Range& range = known->second;
        if (isMasked(node.output()))
            range.lower = std::min(range.lower, -maskOnIntegers);
        else if (range == Range())
            range.upper = 1;
    }
}

void foldShapes(const Workspace& workspace, GraphFile& file, GraphFacts& facts, const Job& job)
{
    std::vector<std::string> names = valuesFixedByShapes(file.graph);
    const std::size_t constants = names.size();
    const Session session = workspace.runtime().load(file, Execution::Exact, job, names);
    std::ranges::transform(file.graph.outputs, std::back_inserter(names), &ValueInfo::name);
    const std::vector<Tensor> values =
        session->run(workspace.calibrationSource()->read()().inputs, names, job);
    for (std::size_t i = 0; i < constants; ++i)
        facts.constants.push_back({names[i], values[i].copied()});
    replaceByConstants(file.graph, facts.constants);
    const std::unordered_set<std::string> varying = valuesOfVaryingShape(file.graph);
    for (std::size_t i = constants; const ValueInfo& output : file.graph.outputs) {
        const Shape& shape = values[i++].shape();
        const bool isKnown = output.dtype != DType::Undefined && !varying.contains(output.name);
        facts.outputs.push_back(isKnown ? ValueInfo{output.name, output.dtype, shape} : output);
    }
}

/// The greatest length along each axis of each input.
InputShapes largestShapesIn(const Workspace& workspace, const Job& job)
{
    InputShapes largest;
    for (const auto& source :
         std::set{workspace.calibrationSource(), workspace.evaluationSource()}) {
        forEachFeed(*source, "Finding the shapes", job, [&largest](std::size_t, const Feed& feed) {
            return [&largest, &feed] {
                for (const auto& [name, tensor] : feed.inputs) {
                    Shape& shape = largest.emplace(name, tensor.shape()).first->second;
                    std::ranges::transform(shape, tensor.shape(), shape.begin(), std::ranges::max);
                }
            };
        });
    }
    return largest;
}

} // namespace

FloatTypes safeFloatTypes(const Workspace& workspace, const Job& job)
{
    GraphFile file = workspace.model().file();
    shrinkMasks(file.graph, maskInFloat16);
    ValueExtents extents;
    if (workspace.canEvaluate()) {
        extents = measureExtents(file, *workspace.calibrationSource(), workspace.runtime(), job);
    } else if (!whyNotTimedUnasked(workspace.model())) {
        try {
            extents = measureExtents(file, *workspace.evaluator().onFewFeeds(job).samples(),
                                     workspace.runtime(), job);
        } catch (const Error& error) {
            // No inputs could be made up, and the warnings say that nothing was checked.
            if (error.kind() != Error::Kind::BadInput)
                throw;
        }
    }
    return findFloat16Risks(file, extents, workspace.canEvaluate() && !workspace.hasRandomData());
}

GraphFacts factsForIntegers(const Workspace& workspace, const Job& job)
{
    if (!workspace.canEvaluate())
        throw badInput("With every operator on integers, every value needs a range, so the export "
                       "needs calibration data.");
    GraphFile file = workspace.model().file();
    const std::unordered_set<std::string> masks = shrinkMasks(file.graph, maskOnIntegers);
    GraphFacts facts;
    for (const auto& [name, extent] :
         measureExtents(file, *workspace.calibrationSource(), workspace.runtime(), job)) {
        if (extent.isFinite)
            facts.ranges.emplace(name, extent.range);
        else
            facts.notFinite.insert(name);
    }
    makeRoomForMasks(file.graph, masks, facts);
    if (std::ranges::all_of(file.graph.inputs, isFixed))
        foldShapes(workspace, file, facts, job);
    fuseLayerNormAndGelu(file.graph);
    for (const auto& [name, tensor] : file.graph.initializers) {
        if (tensor.dtype() == DType::Float32
            && !std::ranges::all_of(tensor.values<float>(),
                                    [](float value) { return std::isfinite(value); }))
            facts.infiniteConstants.insert(name);
    }
    facts.graph = std::move(file.graph);
    return facts;
}

InputShapes shapesFor(const Workspace& workspace, const Destination& destination, const Job& job)
{
    const std::vector<ValueInfo>& inputs = workspace.model().graph().inputs;
    InputShapes shapes = destination.shapes;
    const auto given = std::ranges::find_if(inputs, [&shapes](const ValueInfo& input) {
        return isPerToken(input) && shapes.contains(input.name);
    });
    InputShapes largest;
    for (const ValueInfo& input : inputs) {
        if (isFixed(input) || shapes.contains(input.name))
            continue;
        if (given != inputs.end() && isPerToken(input) && !hasCache(inputs)) {
            shapes.emplace(input.name, shapes.at(given->name));
        } else if (profileOf(destination.target).isAllInteger() && workspace.canEvaluate()) {
            if (largest.empty())
                largest = largestShapesIn(workspace, job);
            shapes.emplace(input.name, largest[input.name]);
        }
    }
    return shapes;
}

} // namespace quantscope
