#pragma once

#include "engine/export/graph_builder.h"
#include "engine/plan/layer_plan.h"

namespace quantscope {

/// Stores weights, and each only once where several layers have the same codes for it.
class WeightStore {
public:
    WeightStore(GraphBuilder& builder, const std::vector<Layer>& layers);

    /// Tells this quantized form of the weight from any other that is stored; `variant` is about
    /// its layout.
    [[nodiscard]] std::string keyOf(const Layer& layer, const LayerWeight& weight,
                                    const QuantizedTensor& quantized,
                                    std::string_view variant) const;

    /// What `store()` returned for this key; it is called only the first time.
    const GraphBuilder::Weight& once(const std::string& key,
                                     const std::function<GraphBuilder::Weight()>& store);

    /// As `GraphBuilder::storeWeight()` does.
    const GraphBuilder::Weight& store(const Layer& layer, const LayerWeight& weight,
                                      const QuantizedTensor& quantized, bool unfusable = false);

    /// The weights that have been dequantized in the graph that is being written, by their later
    /// stages.
    std::map<std::pair<const GraphBuilder::Weight*, std::string>, std::string> dequantized;

private:
    GraphBuilder& m_builder;
    std::unordered_map<std::string, std::size_t> m_readers;
    std::unordered_map<std::string, GraphBuilder::Weight> m_stored;
};

/// What a form needs to write one layer in place of its node. The nodes that it appends end in the
/// node's own result.
struct LayerToWrite {
    GraphBuilder& builder;
    WeightStore& weights;
    const Layer& layer;
    const LayerPlan& plan;
    Node node;                             ///< With its quantized inputs dequantized.
    std::optional<QuantizedTensor> weight; ///< The first, if there is one.

    [[nodiscard]] bool isTransposed(const char* attribute) const
    {
        return node.attributeOr<std::int64_t>(attribute, 0) != 0;
    }

    /// Appends the node that does the layer's arithmetic, under the layer's name, and returns its
    /// result.
    [[nodiscard]] std::string appendKernel(const std::string& op, std::vector<std::string> inputs,
                                           std::vector<Attribute> attributes = {},
                                           const std::string& domain = {}) const;
};

} // namespace quantscope
