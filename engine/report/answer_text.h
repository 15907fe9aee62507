#pragma once

#include "engine/metrics/grading.h"
#include "engine/plan/destination.h"

namespace quantscope {

/// A sentence each on top-1 with its confidence intervals, on the answers that changed, and on
/// whether that is significant; without labels, on the agreement with the float model.
[[nodiscard]] std::vector<std::string> describeAnswers(const Comparison& comparison);

/// "class 3 -> 5, label 3"; empty where the model gives no classes.
[[nodiscard]] std::string describeClasses(const SampleResult& sample);

/// Returns the name of the sample's file, or else its number.
[[nodiscard]] std::string nameOrNumberOf(const SampleResult& sample);

/// Says whether the sample's answer is a text, and the quantized model's is another.
[[nodiscard]] bool hasChangedText(const SampleResult& sample);

/// Returns a few lines for each of the worst samples whose text has changed.
[[nodiscard]] std::string describeChangedTexts(const Comparison& comparison);

/// Its SQNR or its agreement, with the samples that could not be compared.
[[nodiscard]] std::string describeOutput(const Agreement& agreement);
[[nodiscard]] std::string describeOutput(const DiscreteAgreement& output);

/// Sentences that name the task, and give its note.
[[nodiscard]] std::string describeTask(const TaskResult& task);
[[nodiscard]] std::string describeVerdict(const Verdict& verdict);

/// Returns a sentence that names the oldest ONNX Runtime for an export; see `Outcome`.
[[nodiscard]] std::string describeOldestRuntime(const std::string& version,
                                                Target target = defaultTarget);

} // namespace quantscope
