#pragma once

// Turns the gradients of a backward pass into the sums that a Sensitivity keeps.

#include "engine/sensitivity/forward_run.h"

namespace quantscope {

/// Gathers the gains of one backward pass.
class GainSums {
public:
    /// `subject` must outlive this object. Over several runs a weight's error is the same each
    /// time, so its gradients are then added up before they are squared.
    GainSums(const TapedModel& subject, bool spansRuns);

    /// Adds what one step shows: of a layer's weights and inputs, and of results that can be
    /// quantized. `leaving` are the gradients at the step's inputs.
    void add(const BackwardStep& step, const std::vector<Tensor>& leaving);

    /// From the gradient at a value. It ignores a value that cannot be quantized.
    void add(const std::string& value, const Tensor& values, const Tensor& gradient);

    [[nodiscard]] Gains finish() &&;

private:
    void addWeights(const Layer& layer, const BackwardStep& step);

    const TapedModel& m_subject;
    bool m_spansRuns;
    Gains m_sums;
    std::map<Port, std::pair<Tensor, const LayerWeight*>> m_gradients;
};

void mergeGains(Gains& total, const Gains& more);

/// Makes sums over samples into shares of their signal.
void finishGains(Gains& sums, double signal);

void divideGains(Gains& gains, double divisor);

/// What rounding to uint8 with one scale adds to each element of a float32 tensor.
[[nodiscard]] Tensor errorOfBytes(const Tensor& values);

} // namespace quantscope
