#pragma once

#include "engine/calibrate/activation_summary.h"
#include "engine/data/sample_source.h"
#include "engine/model/model.h"
#include "engine/runtime/runtime.h"

namespace quantscope {

/// A summary of every activation that any recipe could quantize, so that no change of scheme
/// needs the model run again.
struct Calibration {
    std::size_t samples = 0;
    std::map<std::string, ActivationSummary> activations;

    /// Whether it is what `digestOf()` leaves, and so knows nothing of single channels.
    bool isDigest = false;

    /// Null for a value that was not observed.
    [[nodiscard]] const ActivationSummary* find(const std::string& name) const;
};

/// The values that some runtime could have as codes, with their channel axes. Observing any other
/// would only cost time.
[[nodiscard]] std::map<std::string, std::int64_t> observedValues(const Model& model);

/// Runs the float model over `source` once.
[[nodiscard]] Calibration calibrate(const Model& model, const SampleSource& source,
                                    const Runtime& runtime, const Backend& backend,
                                    const Job& job = {});

} // namespace quantscope
