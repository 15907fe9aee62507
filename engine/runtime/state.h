#pragma once

// A model with state, such as a streaming LSTM, gets as an input what it gave as an output the run
// before. Fed its own state, a quantized model can drift far further than recorded state shows.

#include "engine/runtime/session.h"

namespace quantscope {

struct StateLink {
    std::string input;
    std::string output;
    /// Whether the data holds the true state. The model then starts again wherever the data does.
    bool isRecorded = false;

    bool operator==(const StateLink&) const = default;
};
using StateLinks = std::vector<StateLink>;

/// Reads `INPUT=OUTPUT`, where either name may hold an equals sign too.
[[nodiscard]] StateLink parseStateLink(std::string_view text, const Graph& graph);

/// By their declared types and shapes.
[[nodiscard]] bool couldBeLinked(const ValueInfo& input, const ValueInfo& output);

/// Throws unless each link joins an output of `graph` to an input of its own, of the same type.
void requireLinkable(const StateLinks& links, const Graph& graph);

/// Runs one feed after another. Without links it holds nothing, and threads may share it.
class StatefulRun {
public:
    StatefulRun(Session session, StateLinks links);

    /// As `Session::run()`. From the second call on, the linked inputs are the model's own.
    [[nodiscard]] std::vector<Tensor> next(std::vector<NamedTensor> inputs,
                                           std::vector<std::string> outputs, const Job& job = {});

    /// What the next run will get; empty before the first.
    [[nodiscard]] const std::vector<NamedTensor>& state() const { return m_state; }

private:
    [[nodiscard]] bool startsAgain(const std::vector<NamedTensor>& inputs) const;

    Session m_session;
    StateLinks m_links;
    std::vector<NamedTensor> m_firstInputs;
    std::vector<NamedTensor> m_state;
};

} // namespace quantscope
