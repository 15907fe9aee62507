#pragma once

#include "engine/model/model.h"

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

} // namespace quantscope::test
