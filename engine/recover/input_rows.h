#pragma once

#include "engine/data/sample_source.h"
#include "engine/recover/layer_matrix.h"
#include "engine/runtime/session.h"

namespace quantscope {

/// What a layer's matrix multiplies, at some places in some feeds. Each row has the columns of all
/// groups, one group after another.
struct InputRows {
    std::vector<float> exact;  ///< In the float model.
    std::vector<float> actual; ///< At the same places in the quantized one.
};

/// Seeded, and of a size that the layer alone bounds.
struct InputSample {
    InputRows fitting;
    InputRows heldOut; ///< From other feeds, where there are several.
};

/// Whether that one of `count` feeds is kept for judging: every fourth, or the last of two or
/// three.
[[nodiscard]] bool holdsOut(std::size_t index, std::size_t count);

/// How to run the float model beside a quantized one in which nothing is fused. A part that it had
/// quantized already must compute the same in both, and fusion may change that.
[[nodiscard]] Execution referenceExecution(const Model& model);

/// The most that one layer's sample can take.
[[nodiscard]] std::size_t sampleBytes(const LayerMatrix& matrix);

/// One pass over the source, for the layers at these places, which `whyNoMatrix()` accepts. Each
/// model is run only as far as they need. `quantized` must have those layers' own nodes; without
/// it, the float model stands for both.
[[nodiscard]] std::vector<InputSample> sampleInputs(const Model& model,
                                                    std::optional<GraphFile> quantized,
                                                    std::span<const std::size_t> layers,
                                                    const SampleSource& source, const Job& job);

} // namespace quantscope
