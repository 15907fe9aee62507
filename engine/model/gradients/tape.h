#pragma once

#include "engine/model/gradients/backward_step.h"

#include <deque>

namespace quantscope {

/// Runs nodes one by one and records them, so that gradients can be taken by going back over them.
class Tape {
public:
    /// A value's place on the tape. 0 is an input that is left out.
    using Id = std::size_t;

    /// The gradients that one backward pass starts from.
    using Seeds = std::vector<std::pair<Id, Tensor>>;

    struct Step {
        const Node* node;
        std::int64_t opset;
        std::vector<Id> inputs;
        std::vector<Id> outputs;
    };

    struct Observer {
        /// Gets the number of the pass, a step that its gradients have reached, and the gradients
        /// at that step's inputs.
        std::function<void(std::size_t, const BackwardStep&, const std::vector<Tensor>&)> onStep;
        /// Gets a node that stops the gradients, and a clause that says why. If it is empty, such a
        /// node throws.
        std::function<void(const Node&, const std::string&)> onFailure;
    };

    explicit Tape(const Calculator& calculator)
        : m_calculator(calculator)
    {
    }

    Id add(Tensor value);

    void replace(Id value, Tensor other) { m_values[value].tensor = std::move(other); }

    /// Asks for the gradient at a float value, and so at all that is computed from it later.
    void watch(Id value);

    /// The node must outlive the tape.
    std::vector<Id> apply(const Node& node, std::int64_t opset, std::vector<Id> inputs);

    /// The same for one of ONNX's operators, with one output.
    Id op(const std::string& name, std::vector<Id> inputs, std::vector<Attribute> attributes = {});
    std::vector<Id> apply(Node&& node, std::vector<Id> inputs);
    Id list(const Shape& values) { return add(listTensor(values)); }

    [[nodiscard]] const Tensor& operator[](Id value) const { return m_values[value].tensor; }
    [[nodiscard]] std::size_t size() const { return m_values.size(); }
    [[nodiscard]] const std::vector<Step>& steps() const { return m_steps; }
    [[nodiscard]] bool isWatched(Id value) const { return m_values[value].isWatched; }

    /// After `backward()`: whether a node without a gradient lies between the value and a seed.
    [[nodiscard]] bool isBlocked(Id value) const { return m_values[value].isBlocked; }

    /// The bytes of the values that were computed since the last cut.
    [[nodiscard]] std::size_t bytesSinceCut() const { return m_bytesSinceCut; }

    /// Frees those values, but for the `kept` ones. `backward()` computes them again.
    void cut(const std::unordered_set<Id>& kept);

    /// Takes all passes back together, and frees each value behind them. It returns, for each pass,
    /// the gradients at the values that `add()` gave.
    std::vector<std::vector<Tensor>> backward(const std::vector<Seeds>& passes,
                                              const Observer& observer = {});

private:
    struct Value {
        Tensor tensor;
        bool isWatched = false;
        bool isBlocked = false;
    };

    [[nodiscard]] std::vector<Tensor> tensorsOf(const std::vector<Id>& values) const;
    [[nodiscard]] BackwardStep viewOf(const Step& step) const;
    void restore(std::size_t first, std::size_t end);
    void goBack(const Step& step, std::vector<std::vector<Tensor>>& gradients,
                const Observer& observer);

    const Calculator& m_calculator;
    std::deque<Value> m_values{1};
    std::vector<Step> m_steps;
    std::deque<Node> m_ownNodes;
    std::vector<std::size_t> m_cuts{0}; ///< The first step of each stretch.
    std::size_t m_bytesSinceCut = 0;
};

/// Spells a node's computation in simpler operators, from its inputs to its outputs.
using Spelling = std::vector<Tape::Id> (*)(Tape&, const Node&, const std::vector<Tape::Id>&);

/// Takes the gradients through such a spelling. Throws unless that gives what the node gave, so a
/// spelling need not rule out every variant of its operator that it does not know.
[[nodiscard]] std::vector<Tensor> gradientsThrough(Spelling spelling, const BackwardStep& step);

} // namespace quantscope
