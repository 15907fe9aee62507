#pragma once

#include "engine/data/sample_source.h"
#include "engine/recover/carried_run.h"
#include "engine/recover/layer_matrix.h"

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

/// The most that one layer's sample can take.
[[nodiscard]] std::size_t sampleBytes(const LayerMatrix& matrix);

/// Samples the inputs of one layer after another, in the float model and in a quantized one. Each
/// model is run once in all. Where the feeds' values would take too much memory, fewer feeds go on.
class InputSampler {
public:
    /// `layers` are the places of all that will be sampled, which `whyNoMatrix()` accepts.
    /// `quantized` must have their own nodes; without it, the float model stands for both.
    InputSampler(const SharedRuntime& runtime, const Model& model,
                 std::optional<GraphFile> quantized, std::span<const std::size_t> layers,
                 const SampleSource& source, const Job& job);

    /// Each layer is sampled once, and not before a layer that feeds it.
    [[nodiscard]] std::vector<InputSample> sample(std::span<const std::size_t> layers,
                                                  const Job& job);

    /// What the quantized model multiplies by in a layer that has just been sampled, and what it
    /// adds to each channel of the result. `shift` may be empty.
    void settle(std::size_t layer, const Tensor& weight, const std::vector<float>& shift);

private:
    [[nodiscard]] std::vector<std::string> resultsOf(std::span<const std::size_t> layers) const;

    const Model& m_model;
    std::vector<bool> m_heldOut;    ///< For each feed that is carried.
    std::vector<CarriedRun> m_runs; ///< The float model's, and then the quantized one's, if any.
};

} // namespace quantscope
