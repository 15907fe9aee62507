#pragma once

#include "engine/measure/evaluator.h"

namespace quantscope {

/// Returns `given` with a link for each further input that, in the arrays at `data`, holds what an
/// output of the float model gave for the feed before. Such data was recorded from a stream, and
/// would hide how a quantized model drifts on its own state.
[[nodiscard]] StateLinks withRecordedState(StateLinks given, const Evaluator& evaluator,
                                           const Path& data, const Job& job);

} // namespace quantscope
