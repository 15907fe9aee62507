#pragma once

// What an operator's gradient rule is given. A rule works on tensors whose shapes are known, and
// has the runtime do its arithmetic, one operator at a time.

#include "engine/model/operators.h"

namespace quantscope {

/// A default Tensor stands for an input that is left out, or a gradient that is zero.
[[nodiscard]] inline bool isGiven(const Tensor& tensor)
{
    return tensor.dtype() != DType::Undefined;
}

/// Runs single nodes, from any thread.
class Calculator {
public:
    /// The opset in which rules spell their own operators.
    static constexpr std::int64_t ownOpset = 18;

    virtual ~Calculator() = default;

    /// Returns a tensor for each of the node's outputs, which is not given if the output is left
    /// out or is no tensor. A node without an operator stands for its one subgraph.
    [[nodiscard]] virtual std::vector<Tensor> run(const Node& node, std::int64_t opset,
                                                  const std::vector<Tensor>& inputs) const = 0;
};

/// One node of a backward pass. All its float tensors are float32.
struct BackwardStep {
    const Calculator& calculator;
    const Node& node;
    std::int64_t opset;
    std::vector<Tensor> inputs;
    std::vector<Tensor> outputs;
    std::vector<Tensor> gradients; ///< At each output.
    std::vector<bool> wanted;      ///< For each input, whether its gradient is needed.

    [[nodiscard]] bool has(std::size_t input) const
    {
        return input < inputs.size() && isGiven(inputs[input]);
    }
    [[nodiscard]] const Tensor& x(std::size_t input = 0) const { return inputs.at(input); }
    [[nodiscard]] const Tensor& y() const { return outputs.front(); }

    /// The gradient at the first output. Throws if only another output has one.
    [[nodiscard]] const Tensor& g() const;

    [[nodiscard]] std::int64_t number(std::string_view attribute, std::int64_t fallback = 0) const
    {
        return node.attributeOr(attribute, fallback);
    }

    /// Runs one of ONNX's operators.
    [[nodiscard]] Tensor op(const std::string& name, const std::vector<Tensor>& operands,
                            std::vector<Attribute> attributes = {}) const;

    /// Runs the node itself with another value for one input.
    [[nodiscard]] std::vector<Tensor> again(std::size_t input, Tensor value) const;

    /// Sums `wide` over the axes along which a tensor of that shape was broadcast to it.
    [[nodiscard]] Tensor sumTo(const Tensor& wide, const Shape& shape) const;

    /// Swaps the last two axes.
    [[nodiscard]] Tensor swapped(const Tensor& matrices) const;
};

/// Applies the rule of the step's operator. Throws a clause about "it" if there is none that fits.
[[nodiscard]] std::vector<Tensor> gradientsAtInputs(const BackwardStep& step);

/// A node with so many inputs and outputs, for a Calculator.
[[nodiscard]] Node looseNode(std::string op, std::size_t inputs, std::size_t outputs,
                             std::vector<Attribute> attributes);

[[nodiscard]] Tensor filled(Shape shape, float value);
[[nodiscard]] Tensor listTensor(const Shape& values);

/// Whether two float tensors differ by no more than two ways of computing them would.
[[nodiscard]] bool isAlmostEqual(const Tensor& other, const Tensor& actual);

/// Returns `combine(a[i], b[i])` for each element of two float32 tensors of one size.
template <typename Combine>
[[nodiscard]] Tensor combined(const Tensor& a, const Tensor& b, const Combine& combine)
{
    Tensor result = Tensor::allocate(DType::Float32, a.shape());
    const std::span<float> out = result.writable<float>();
    const std::span<const float> left = a.values<float>();
    const std::span<const float> right = b.reshaped(a.shape()).values<float>();
    for (std::size_t i = 0; i < out.size(); ++i)
        out[i] = combine(left[i], right[i]);
    return result;
}

/// Makes a whole rule of one that gives the gradient at a single input.
template <Tensor (*rule)(const BackwardStep&, std::size_t)>
[[nodiscard]] std::vector<Tensor> eachInput(const BackwardStep& step)
{
    std::vector<Tensor> gradients(step.inputs.size());
    for (std::size_t i = 0; i < gradients.size(); ++i) {
        if (step.wanted[i])
            gradients[i] = rule(step, i);
    }
    return gradients;
}

/// For a rule that knows only the gradient at the first input. Throws if another is wanted.
[[nodiscard]] std::vector<Tensor> onlyFirst(const BackwardStep& step, Tensor gradient);

} // namespace quantscope
