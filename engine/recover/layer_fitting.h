#pragma once

// The steps `bias`, `gptq` and `learned`, which fit a layer's codes and bias so that its result
// comes nearest to the float model's.

#include "engine/data/sample_source.h"
#include "engine/plan/plan.h"
#include "engine/recover/recovery_note.h"

namespace quantscope {

struct LayerFit {
    std::shared_ptr<const LayerOverride> fitted; ///< Null where no step has helped.
    std::vector<RecoveryNote> notes;             ///< One for each step.
};

/// By the layers' places.
using LayerFits = std::map<std::size_t, LayerFit>;

struct FittingInput {
    const Model& model;
    const Plan& plan; ///< Without overrides.
    RecoverySteps steps;
    const SampleSource& source;
    const SharedRuntime& runtime;
    const Backend& backend;
    const Job& job;
    /// Whether `bias` also cancels the mean error that arrives from earlier quantizers.
    bool cancelsEarlierMeans = true;
    /// For matrix products whose source lacks the samples that will judge the whole model. Only so
    /// many rows are then held out, and all others are fitted to.
    std::optional<std::size_t> mostJudgedRows;
};

/// Fits every layer whose weights the plan quantizes, in running order, to the input that the
/// quantized layers before it really give. So it makes up for their errors too, and is right only
/// behind them.
[[nodiscard]] LayerFits fitInTurn(const FittingInput& input);

/// Fits each of those layers to the float model's input. That gains less, but holds whichever other
/// layers are quantized.
[[nodiscard]] LayerFits fitApart(const FittingInput& input);

} // namespace quantscope
