#pragma once

#include "engine/metrics/sample_answer.h"

#include <QWidget>

namespace quantscope {

/// Whether the task's metric has given the answer a view of its own.
[[nodiscard]] bool hasTaskView(const SampleAnswer& answer);

/// The float model's answer for one sample beside the quantized model's: in the task's own view, or
/// else the raw values of that one of `answer.outputs`. `isBgr` is of the pictures that the model
/// takes.
[[nodiscard]] QWidget* makeAnswerView(const SampleAnswer& answer, std::optional<std::size_t> output,
                                      bool isBgr);

} // namespace quantscope
