// The part of the Workspace that serves destinations with needs of their own: fixed shapes,
// float16, or integers throughout.

#include "engine/base/cancellable_lock.h"
#include "engine/data/input_roles.h"
#include "engine/data/padded_tokens.h"
#include "engine/data/text/text_records.h"
#include "engine/plan/target_profile.h"
#include "engine/workspace/whole_graph.h"
#include "engine/workspace/workspace_contents.h"

#include <algorithm>

namespace quantscope {

void Workspace::planBetweenLayers(Plan& plan, const Job& job) const
{
    const TargetProfile& target = profileOf(plan.destination.target);
    if (model().isCheckpoint() || (!target.isAllInteger() && !plan.destination.isFloat16()))
        return;
    if (target.isAllInteger() && plan.destination.isFloat16())
        throw badInput(target.title,
                       " runs every operator on integers, so it takes no float type.");
    const auto lock = lockUnlessCancelled(m_contents->measuringAll, job);
    if (target.isAllInteger()) {
        if (!m_contents->graphFacts)
            m_contents->graphFacts = std::make_shared<GraphFacts>(factsForIntegers(*this, job));
        planIntegerGraph(model(), m_contents->graphFacts, plan);
        return;
    }
    std::optional<FloatTypes>& safe = m_contents->safeTypes;
    if (!safe)
        safe = safeFloatTypes(*this, job);
    planFloatTypes(model(), *safe, plan);
}

Workspace Workspace::withShapesFor(const Destination& destination, const Job& job) const
{
    requireSuited(model(), destination);
    const std::pair asked(destination.shapes, profileOf(destination.target).isAllInteger());
    if (model().seq2seq() != nullptr && (asked.second || !asked.first.empty()))
        throw badInput(
            "A decoder's cache grows with each token, so an encoder-decoder model cannot "
            "have fixed shapes. Open the encoder's file alone for that.");
    const std::vector<ValueInfo>& inputs = model().graph().inputs;
    const auto isSettled = [&](const auto& given) {
        const auto input = std::ranges::find(inputs, given.first, &ValueInfo::name);
        return input != inputs.end() && input->shape == given.second;
    };
    if (std::ranges::all_of(asked.first, isSettled)
        && (!asked.second || !canEvaluate() || std::ranges::all_of(inputs, isFixed)))
        return *this;
    if (m_unrecovered)
        return m_unrecovered->withBackend(m_backend).withShapesFor(destination, job);
    const auto lock = lockUnlessCancelled(m_contents->fixingShapes, job);
    std::optional<Workspace>& latest = m_contents->withFixedShapes;
    if (!latest || m_contents->askedShapes != asked) {
        const Workspace fixed = withShapes(shapesFor(*this, destination, job), job);
        if (canEvaluate())
            about("With its shapes fixed", [&] { static_cast<void>(fixed.evaluator().task(job)); });
        latest = fixed;
        m_contents->askedShapes = asked;
    }
    return latest->withBackend(m_backend);
}

Workspace Workspace::withShapes(const InputShapes& shapes, const Job& job) const
{
    GraphFile file = model().file();
    fixInputShapes(file.graph, shapes);
    const std::vector<ValueInfo> inputs = file.graph.inputs;
    Workspace bare(std::make_shared<CalibratedModel>(model().rewritten(std::move(file)),
                                                     evaluator().runtime()),
                   nullptr, *this);
    if (!canEvaluate())
        return bare;
    // Text and pictures are prepared for the model's shapes as they are read. Arrays are not.
    const bool isTokenArrays = !isTextFile(m_settings.calibration) && !hasRandomData()
        && std::ranges::all_of(inputs, isPerToken)
        && std::ranges::count(inputs, InputRole::Mask, roleOf) > 0;
    if (!isTokenArrays)
        return about("With its shapes fixed", [&] { return bare.withData(m_settings, job); });
    const auto first = withTokensPadded(calibrationSource(), inputs);
    return bare.withSamples(first,
                            evaluationSource() == calibrationSource()
                                ? first
                                : withTokensPadded(evaluationSource(), inputs));
}

} // namespace quantscope
