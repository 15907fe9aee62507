#pragma once

// The parts that more than one result is made of.

#include "engine/report/results.h"
#include "engine/report/text_table.h"

#include <nlohmann/json.hpp>

namespace quantscope {

using Json = nlohmann::ordered_json;

[[nodiscard]] std::string dumped(const Json& json);

/// The same, with the keys about the workspace's data added, if it has any.
[[nodiscard]] std::string dumped(Json json, const Workspace& workspace);

/// Sets `sqnr_db`, which is null unless finite, and `status`.
void putSqnr(Json& object, const Sqnr& sqnr);

/// The version of ONNX Runtime that has made the figures, and its provider.
void putRuntime(Json& object, const RuntimeInfo& runtime);

void putLeftToCpu(Json& object, const std::optional<std::vector<NodeOnCpu>>& nodes);
void putOldestRuntime(Json& object, const std::string& version);
void putComparison(Json& object, const Comparison& comparison);
[[nodiscard]] std::string describeComparison(const Comparison& comparison);

void putVerdict(Json& object, const Verdict& verdict);
[[nodiscard]] Json toJson(const TaskResult& task);

[[nodiscard]] Json toJson(const Latency& latency);
[[nodiscard]] std::string describeLatency(const Latency& latency);

[[nodiscard]] Json toJson(const MeasuredRecipe& point);

/// A table. The point `chosen`, if any, is marked.
[[nodiscard]] std::string describePoints(const std::vector<MeasuredRecipe>& points,
                                         std::optional<std::size_t> chosen);

/// What a search has found, without the answer's own figures.
[[nodiscard]] Json toJson(const Tuning& tuning);
[[nodiscard]] std::string describeSearch(const Tuning& tuning);

[[nodiscard]] Json toJson(const std::vector<Skipped>& skipped);

/// Empty where nothing is skipped.
[[nodiscard]] std::string describeSkipped(const std::vector<Skipped>& skipped);

} // namespace quantscope
