#pragma once

#include "engine/model/graph.h"

namespace quantscope {

/// The two ways in which a model with a cache is run. For any other model they are the same.
enum class Phase { Prompt, NextToken };

/// Inputs to time a model on when there is no data. Their values mean nothing, but their shapes are
/// those of a usual job: one picture, one sentence, or one new token after a prompt.
///
/// Only running the model shows which lengths it takes, so there are several guesses, the most
/// realistic first. There are none if an input is no tensor of numbers, or is too large.
class MadeUpInputs {
public:
    MadeUpInputs(std::vector<ValueInfo> inputs, Phase phase);

    /// The next guess; nothing after the last.
    [[nodiscard]] std::optional<std::vector<NamedTensor>> next();

private:
    std::vector<ValueInfo> m_inputs;
    bool m_isDecoding;
    std::size_t m_guess = 0;
};

/// "input_ids [1, 128], attention_mask [1, 128]".
[[nodiscard]] std::string describeShapes(const std::vector<NamedTensor>& inputs);

} // namespace quantscope
