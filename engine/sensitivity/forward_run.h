#pragma once

#include "engine/model/gradients/tape.h"
#include "engine/runtime/state.h"
#include "engine/sensitivity/sensitivity.h"

namespace quantscope {

/// What all runs of one model on a tape share.
struct TapedModel {
    /// Both must outlive this object.
    TapedModel(const Model& floatModel, const Calculator& runner);

    const Model& model;
    const Calculator& calculator;
    std::unordered_map<std::string, Tensor> constants;
    std::unordered_map<std::string, std::size_t> reads;   ///< By nodes, and as a graph's output.
    std::unordered_map<std::string, const Layer*> layers; ///< By their results.
    std::unordered_map<std::string, Port> owners;         ///< For the result of each layer's twin.
    std::map<std::string, std::int64_t> channelAxes;      ///< Of the values that can be quantized.
    bool hasActivations = true;                           ///< Whether the layers' inputs can be.
};

/// Runs of a float model, node by node, that record all that quantizers could change. Of an If
/// they run the chosen branch in line.
class ForwardRun {
public:
    /// Changes the value of that name, wherever it is read.
    struct Change {
        std::string value;
        std::function<Tensor(const Tensor&)> apply;
    };

    explicit ForwardRun(const TapedModel& subject, Change change = Change());

    /// Runs the model. Where a linked input holds what the run before has given, it becomes that
    /// very value, so that gradients go back through time.
    void advance(const std::vector<NamedTensor>& inputs, const StateLinks& state = {});

    /// 0 for a value that is no tensor, or that the last run has not made.
    [[nodiscard]] Tape::Id find(const std::string& name) const;

    Tape tape;
    std::map<std::string, LayerWork> work; ///< These are of the last run, and as in Sensitivity.
    double otherElements = 0;

private:
    void runGraph(const Graph& graph);
    void runBranch(const Node& node);
    void runNode(const Node& node);
    void define(const std::string& name, Tape::Id value);
    Tape::Id read(const std::string& name);
    void gather(const Node& node, Node& group) const;
    void cutIfLarge();

    const TapedModel& m_subject;
    Change m_change;
    std::unordered_map<std::string, Tape::Id> m_values;
    std::unordered_map<std::string, std::size_t> m_reads;
    std::unordered_map<std::string, const Node*> m_makersOfNonTensors;
    std::deque<Node> m_groups;
};

} // namespace quantscope
