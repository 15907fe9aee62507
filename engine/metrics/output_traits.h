#pragma once

#include "engine/data/sample_source.h"
#include "engine/metrics/task_spec.h"
#include "engine/model/model.h"

namespace quantscope {

/// Returns the node that makes the value, behind any bias and any change of shape or type.
[[nodiscard]] const Node* lastNodeOf(const Model& model, const std::string& value);

/// Tells what the graph and the feed show of each output, whatever the task is.
[[nodiscard]] std::vector<ScoredOutput> traitsOf(const Model& model, const Feed& feed,
                                                 const std::vector<NamedTensor>& outputs);

/// Tells logits, probabilities and independent tags apart, for an output of class scores.
[[nodiscard]] Scores kindOfScores(const Model& model, const NamedTensor& output);

} // namespace quantscope
