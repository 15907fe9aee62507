#pragma once

// Results as sentences and tables for people, or as one JSON object for scripts. Each text ends in
// a line break. docs/command-line.md lists the keys.

#include "engine/allocate/allocator.h"
#include "engine/audit/quantized_file.h"
#include "engine/diagnose/diagnosis.h"
#include "engine/frameworks/array_quantization.h"
#include "engine/tune/tuning.h"
#include "engine/workspace/inspection.h"

namespace quantscope {

enum class Style { Text, Json };

/// Sentences about the model and the data that belong beside any result.
[[nodiscard]] std::vector<std::string> inputWarnings(const Workspace& workspace);

[[nodiscard]] std::string renderLayers(const Workspace& workspace, Style style);
[[nodiscard]] std::string renderQuantizedLayers(const Workspace& workspace,
                                                const std::vector<FileLayer>& layers, Style style);
[[nodiscard]] std::string renderInspection(const Workspace& workspace, const Inspection& inspection,
                                           const std::vector<LayerInspection>& results,
                                           Style style);

/// `output` is the file that was written. `search` or `allocated` has chosen its recipe, if either
/// is set.
[[nodiscard]] std::string renderOutcome(const Workspace& workspace, const Outcome& outcome,
                                        const std::optional<Tuning>& search,
                                        const std::optional<FirstAnswer>& allocated,
                                        const Path& output, Style style);

/// Of an outcome that has been timed and profiled.
[[nodiscard]] std::string renderProfile(const Workspace& workspace, const Outcome& outcome,
                                        Style style);

/// `missed` are the sentences about thresholds, which only the JSON repeats.
[[nodiscard]] std::string renderFileComparison(const Workspace& workspace,
                                               const FileComparison& comparison,
                                               const std::vector<std::string>& missed, Style style);

[[nodiscard]] std::string renderHarm(const Workspace& workspace, const Recipe& recipe,
                                     const Prediction& prediction, Style style);

/// A diagnosis as text comes in parts, since its first figures are known long before the rest.
[[nodiscard]] std::string describeProof(const Comparison& proof);
[[nodiscard]] std::string describeRemedies(const Diagnosis& diagnosis);
[[nodiscard]] std::string describeRanking(const Diagnosis& diagnosis);
[[nodiscard]] std::string diagnosisAsJson(const Workspace& workspace, const Diagnosis& diagnosis);

/// `output` is the recipe that was written.
[[nodiscard]] std::string renderTuning(const Workspace& workspace, const Tuning& tuning,
                                       const Path& output, Style style);

[[nodiscard]] std::string renderArray(const ArrayRequest& request, const ArrayResult& result,
                                      const Path& output, Style style);

[[nodiscard]] std::string renderCapabilities(Style style);
[[nodiscard]] std::string renderDevices(const Backend& inUse, const RuntimeInfo& runtime,
                                        Style style);

} // namespace quantscope
