#pragma once

#include "engine/model/graph.h"

#include <unordered_set>

namespace quantscope {

/// By the names of a model's inputs.
using InputShapes = std::map<std::string, Shape>;

/// Reads lengths such as "1x128". Throws unless each is a whole number from 1 on.
[[nodiscard]] Shape parseLengths(std::string_view text);
[[nodiscard]] std::string lengthsText(const Shape& shape);

/// Adds the shape of a text such as "input_ids=1x128".
void addShape(InputShapes& shapes, std::string_view text);

[[nodiscard]] bool isFixed(const ValueInfo& value);

/// Throws if a name is no input, or a shape contradicts what the graph declares.
void fixInputShapes(Graph& graph, const InputShapes& shapes);

/// For a normalized graph whose inputs are fixed: the values whose shapes still depend on the data.
[[nodiscard]] std::unordered_set<std::string> valuesOfVaryingShape(const Graph& graph);

/// For a normalized graph whose inputs are fixed: the computed values of the main graph that are
/// the same in every run, and that are read by a node whose results are not.
[[nodiscard]] std::vector<std::string> valuesFixedByShapes(const Graph& graph);

/// Makes initializers of those values, and drops the nodes that only they needed.
void replaceByConstants(Graph& graph, const std::vector<NamedTensor>& values);

} // namespace quantscope
