#include "engine/export/lowerings.h"

#include "engine/export/nbits_form.h"
#include "engine/export/qoperator_form.h"
#include "engine/export/rounding_nodes.h"
#include "engine/export/storage_form.h"

namespace quantscope {

namespace {

std::string lowerToQdq(const LayerToWrite& written, const LayerWeight& weight,
                       const std::vector<QuantizedTensor>& stages, const EdgePlan& edge)
{
    GraphBuilder& builder = written.builder;
    const Scheme& scheme = written.plan.asked.weights;
    const DType type = weight.values.dtype();
    const GraphBuilder::Weight& stored =
        written.weights.store(written.layer, weight, stages.front(), edge.isUnfusable);
    std::string& restored =
        written.weights
            .dequantized[{&stored, stages.size() > 1 ? toString(scheme, Role::Weight) : ""}];
    if (restored.empty()) {
        restored = builder.dequantize(stored);
        for (std::size_t i = 1; i < stages.size(); ++i)
            restored = roundAgain(builder, restored, stages[i], scheme.laterStages[i - 1]);
        restored = type == DType::Float32 ? restored : builder.cast(restored, type);
    }
    return edge.isFenced ? builder.fence(restored) : restored;
}

void lowerToQOperator(LayerToWrite& written, const std::vector<QuantizedTensor>& weights,
                      const ActivationParams* result)
{
    if (kindOf(written.layer) == LayerKind::Recurrent) {
        writeIntegerLstm(written, {weights.at(0), weights.at(1)});
        return;
    }
    if (!weights.empty())
        written.weight = weights.front();
    writeAsOperator(written, result);
}

void lowerToNBits(LayerToWrite& written, const std::vector<QuantizedTensor>& weights,
                  const ActivationParams* /*result*/)
{
    writeAsNBits(written, weights.at(0));
}

std::string lowerToStorage(const LayerToWrite& written, const LayerWeight& weight,
                           const std::vector<QuantizedTensor>& stages, const EdgePlan& /*edge*/)
{
    const DType type = weight.values.dtype();
    const std::string key = written.weights.keyOf(written.layer, weight, stages.front(),
                                                  concat("storage", nameOf(type)));
    const auto expand = [&] {
        return GraphBuilder::Weight{
            .codes = expandAtLoad(written.builder, weight.name, stages.front(), type)};
    };
    return written.weights.once(key, expand).codes;
}

/// In the order of `Form`.
constexpr std::array lowerings{
    Lowering{.restoreWeight = lowerToQdq}, Lowering{.writeLayer = lowerToQOperator},
    Lowering{.writeLayer = lowerToNBits}, Lowering{.restoreWeight = lowerToStorage}};
static_assert(lowerings.size() == formTable.size());

} // namespace

const Lowering& loweringOf(Form form)
{
    return lowerings.at(static_cast<std::size_t>(form));
}

} // namespace quantscope
