#pragma once

#include "engine/base/text.h"
#include "engine/model/model.h"

#include <cmath>

namespace quantscope::test {

/// A graph from the float input "x" to the last node's output, which has the same rank.
inline GraphFile graphOf(Shape input, std::vector<Node> nodes,
                         std::vector<NamedTensor> initializers)
{
    GraphFile file{.irVersion = 8, .opsets = {{"", 17}}};
    const ValueInfo output{nodes.back().output(), DType::Float32,
                           Shape(input.size(), ValueInfo::anyLength)};
    file.graph = {.name = "test",
                  .nodes = std::move(nodes),
                  .initializers = std::move(initializers),
                  .inputs = {{"x", DType::Float32, std::move(input)}},
                  .outputs = {output}};
    return file;
}

/// `count` residual blocks over rows of 8, named as PyTorch's exporter would. Each has the layers
/// attn/q_proj and mlp/up_proj, with a Relu between them. After them a Reshape to the input's own
/// shape gives "y". A second output, "early", is a Relu of the first block's result.
inline GraphFile blocksGraph(int count)
{
    std::vector<Node> nodes;
    std::vector<NamedTensor> weights;
    std::string value = "x";
    const auto add = [&](const std::string& module, const char* op,
                         std::vector<std::string> inputs) {
        value = module + op + "_output";
        nodes.push_back({op, std::move(inputs), {value}, {}, module + op});
    };
    const auto addLayer = [&](const std::string& module) {
        std::vector<float> values(64);
        for (std::size_t i = 0; i < values.size(); ++i)
            values[i] = std::sin(static_cast<float>((i * i) + (64 * weights.size()))) / 4;
        weights.push_back({concat("w", weights.size()), Tensor::from({8, 8}, values)});
        add(module, "MatMul", {value, weights.back().name});
    };
    for (int i = 0; i < count; ++i) {
        const std::string block = concat("/model/layers.", i, '/');
        const std::string skipped = value;
        addLayer(block + "attn/q_proj/");
        add(block + "mlp/", "Relu", {value});
        addLayer(block + "mlp/up_proj/");
        add(block, "Add", {value, skipped});
    }
    nodes.push_back({"Relu", {"/model/layers.0/Add_output"}, {"early"}, {}, "/early/Relu"});
    nodes.push_back({"Shape", {"x"}, {"shape"}, {}, "/Shape"});
    nodes.push_back({"Reshape", {value, "shape"}, {"y"}, {}, "/Reshape"});
    GraphFile file = graphOf({ValueInfo::anyLength, 8}, std::move(nodes), std::move(weights));
    file.graph.outputs.push_back({"early", DType::Float32, Shape{ValueInfo::anyLength, 8}});
    return file;
}

} // namespace quantscope::test
