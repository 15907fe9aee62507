#pragma once

#include "engine/audit/audit.h"
#include "engine/export/origin_map.h"
#include "engine/measure/deployment.h"
#include "engine/metrics/grading.h"
#include "engine/metrics/sample_answer.h"
#include "engine/plan/weight_share.h"
#include "engine/recover/recovery_note.h"
#include "engine/sensitivity/prediction.h"

#include <chrono>

namespace quantscope {

/// What a recipe makes of a model.
struct Outcome {
    std::uint64_t inputBytes = 0;
    std::uint64_t outputBytes = 0;
    Plan plan;
    std::optional<Comparison> comparison; ///< Unset where the result was not run.

    /// Of a verified or profiled export for ONNX Runtime.
    std::optional<std::vector<LayerKernel>> kernels;
    std::optional<Latency> latency;

    std::vector<RecoveryNote> recovery; ///< By layer, and then by step.

    /// For each node of the export, the node of the float model that it was written for.
    std::shared_ptr<const OriginMap> origins;

    WeightShare weights;
    std::string whyNotTimed; ///< Sentences, where a latency was wanted and there is none.
    std::vector<NodeTime>
        nodeTimes;             ///< Of a profiled export, and of any that is slower than float.
    std::string adviceOnSpeed; ///< Sentences, for one that is slower.

    /// The oldest ONNX Runtime that runs the export, such as "1.22". It is empty if none does.
    std::string oldestRuntime;
    Path dataFile; ///< Where a written export has its tensors; empty if they are in its own file.
    std::vector<SampleAnswer> answers;               ///< Only where they were asked for.
    RuntimeInfo runtime;                             ///< It has made whatever figures there are.
    std::vector<ValueInfo> inputs;                   ///< Only where the destination fixes shapes.
    std::optional<std::vector<NodeOnCpu>> leftToCpu; ///< By a plugin provider that has loaded it.

    /// The grade of its quality, with its size and its speed in the reason.
    [[nodiscard]] Verdict verdict() const;

    /// Says that the export is slower than float, where, and what to try; empty if it is not.
    [[nodiscard]] std::string slownessWarning() const;

    /// Such as "'input_ids' 1x128, 'attention_mask' 1x128", for the fixed ones among `inputs`.
    [[nodiscard]] std::string fixedShapes() const;

    /// The plan's, and those about size, speed and results that are not finite.
    [[nodiscard]] std::vector<std::string> warnings() const;
};

struct ExportOptions {
    Path output;
    bool verify = true; ///< Load the written file and, with data, run it against the float model.
    std::vector<Path> otherInputs; ///< Files besides the model and data that must not be replaced.

    /// The recipe's figures on held-out samples, where a search has measured them already.
    std::optional<Comparison> heldOut;
    /// The export is timed only if that can be done by then.
    std::optional<std::chrono::steady_clock::time_point> timingDeadline;
};

/// Another file, run against the workspace's model.
struct FileComparison {
    std::shared_ptr<const Audit> audit;
    Comparison outputs; ///< This and `layers` are empty without data.
    std::vector<NamedAgreement> layers;

    /// The SQNR after each of the model's layers, in their order; empty without data.
    ChannelSeries sqnrByLayer;

    std::optional<Latency> latency; ///< Both are unset without data.
    std::optional<Verdict> verdict;
    std::uint64_t bytes = 0;   ///< Of the file and its external data.
    std::vector<Path> paths;   ///< The same files.
    std::string oldestRuntime; ///< These two are as in Outcome.
    std::optional<std::vector<NodeOnCpu>> leftToCpu;

    /// Of a GGUF file: what each layer's error is predicted to do. It is empty without data, and
    /// `whyNoHarm` has sentences if it is for another reason.
    std::vector<Noise> harm;
    std::string whyNoHarm;
};

} // namespace quantscope
