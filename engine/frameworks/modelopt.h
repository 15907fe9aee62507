#pragma once

// NVIDIA Model Optimizer's fake quantizers. What they refuse, they refuse with an Error.

#include "engine/backends/backend.h"

namespace quantscope::modelopt {

struct QuantizerConfig {
    int bits = 8;       ///< Of an integer, from 2 to 16.
    bool isFp8 = false; ///< E4M3, in place of an integer.
    bool isUnsigned = false;
    bool narrowRange = false;

    /// The axes that keep an amax for each of their places; none for one in all.
    std::vector<std::int64_t> axes;

    /// Not 0: static blocks of this size along `blockAxis`, in place of `axes`.
    std::int64_t blockSize = 0;
    std::int64_t blockAxis = -1;

    /// Pins amax, whatever is set or collected. Model Optimizer's `use_constant_amax` is 448.
    std::optional<float> constantAmax;

    bool passThroughBackward = true; ///< False: no gradient where the input is beyond amax.
    std::string backend;             ///< Not empty: a registered function does the rounding.

    bool operator==(const QuantizerConfig&) const = default;
};

/// All that lasts of a quantizer. Collected statistics are no part of it.
struct QuantizerState {
    QuantizerConfig config;
    std::vector<float>
        amax; ///< One, or one per group, in row-major order; empty: found on each call.
    std::vector<float> preQuantScale; ///< Empty where there is none.
    Shape preQuantShape;
    bool isEnabled = true;
    bool quantizes = true;
    bool calibrates = false;

    bool operator==(const QuantizerState&) const = default;
};

/// Versioned JSON, from which every float reads back exactly.
[[nodiscard]] std::string toJson(const QuantizerState& state);
[[nodiscard]] QuantizerState parseState(std::string_view text);

class TensorQuantizer {
public:
    TensorQuantizer(QuantizerConfig config, std::shared_ptr<const Backend> device);

    /// Multiplies by the pre-quantization scale; then, if enabled, collects and rounds. The result
    /// has the input's type, which is float32, float16 or bfloat16.
    [[nodiscard]] Tensor forward(const Tensor& input);

    /// `forward()` without the collecting.
    [[nodiscard]] Tensor apply(const Tensor& input) const;

    /// The straight-through gradient at `input`, given the one at the result.
    [[nodiscard]] Tensor backward(const Tensor& input, const Tensor& gradient) const;

    [[nodiscard]] const QuantizerConfig& config() const { return m_state.config; }

    /// The code that amax becomes.
    [[nodiscard]] float maxBound() const;

    /// Empty where it is found on each call.
    [[nodiscard]] std::vector<float> amax() const;

    /// Once there is an amax, only `resetAmax()` allows another number of values.
    void setAmax(std::vector<float> amax);

    /// Also forgets what was collected.
    void resetAmax();

    /// It is broadcast against the input, also while the quantizer is disabled, and never undone.
    void setPreQuantScale(const Tensor& scale);

    [[nodiscard]] bool isEnabled() const { return m_state.isEnabled; }
    void setEnabled(bool enabled) { m_state.isEnabled = enabled; }
    void setQuantizing(bool quantizes) { m_state.quantizes = quantizes; }
    void setCalibrating(bool calibrates) { m_state.calibrates = calibrates; }

    /// Sets amax from what was collected. Any method but MinMax needs one amax for the whole
    /// tensor.
    void loadCalibratedAmax(RangeMethod method = RangeMethod::MinMax, double percentile = 99.99);

    [[nodiscard]] const QuantizerState& state() const { return m_state; }
    void restore(QuantizerState state);

private:
    class Layout;

    [[nodiscard]] Scheme scheme() const;
    [[nodiscard]] Tensor preScaled(const Tensor& input) const;
    [[nodiscard]] QuantParams paramsFor(const Layout& layout, const Tensor& arranged,
                                        std::vector<float>& amax) const;
    [[nodiscard]] Tensor round(const Tensor& scaled) const;
    void collect(const Tensor& scaled);

    QuantizerState m_state;
    std::shared_ptr<const Backend> m_device;
    std::vector<float> m_collectedAmax;
    ValueSummary m_collected;
};

/// Quantizers that are applied one after another.
class SequentialQuantizer {
public:
    explicit SequentialQuantizer(std::vector<TensorQuantizer> quantizers);

    [[nodiscard]] std::span<TensorQuantizer> quantizers() { return m_quantizers; }
    [[nodiscard]] Tensor forward(const Tensor& input);
    [[nodiscard]] Tensor backward(const Tensor& input, const Tensor& gradient) const;

    /// These two are the first quantizer's; the setters reach all.
    [[nodiscard]] std::vector<float> amax() const { return m_quantizers.front().amax(); }
    [[nodiscard]] bool isEnabled() const { return m_quantizers.front().isEnabled(); }
    void setEnabled(bool enabled);
    void resetAmax();

private:
    std::vector<TensorQuantizer> m_quantizers;
};

/// Rounds in a quantizer's place. It gets the input after the pre-quantization scale.
using Entrypoint = std::function<Tensor(const Tensor&, const TensorQuantizer&)>;

/// The registry is the whole process's, and any thread may use it. A name that is taken is
/// replaced.
void registerBackend(const std::string& name, Entrypoint entrypoint);
void unregisterBackend(const std::string& name);
[[nodiscard]] bool isRegisteredBackend(const std::string& name);

/// Throws, listing the names that there are, if `name` is not one of them.
[[nodiscard]] Entrypoint findBackend(const std::string& name);

} // namespace quantscope::modelopt
