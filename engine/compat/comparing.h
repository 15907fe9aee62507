#pragma once

// Released functions that compare two models. The Evaluator does their work.

#include "engine/metrics/comparison.h"

namespace quantscope {

class Audit;

/// `reference` runs `model`, and `candidate` its quantized form.
[[nodiscard]] Comparison compareOutputs(const Model& model, const Session& reference,
                                        const Session& candidate, const SampleSource& source,
                                        const Job& job = {}, const StateLinks& state = {});

/// By label. The quantized model is run as `exact`, since fusion hides inner values.
[[nodiscard]] std::vector<NamedAgreement> compareValues(
    const Model& model, const GraphFile& quantized, const std::vector<ValuePair>& pairs,
    const SampleSource& source, const Job& job = {}, const StateLinks& state = {});

/// By layer id, the error that has built up at each layer that the audit has a probe for.
[[nodiscard]] std::vector<NamedAgreement> compareLayers(const Model& model, const Audit& audit,
                                                        const SampleSource& source,
                                                        const Job& job = {},
                                                        const StateLinks& state = {});

} // namespace quantscope
