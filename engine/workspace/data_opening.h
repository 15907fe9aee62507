#pragma once

#include "engine/measure/evaluator.h"
#include "engine/workspace/workspace.h"

namespace quantscope {

// From the data settings and the files that lie with the model, to samples and a task.

/// Reads the class names. The tokenizer is read only when a token's text is asked for.
[[nodiscard]] TaskRequest taskRequestOf(const Model& model, const DataSettings& settings);

/// Opens `path`, which is the settings' calibration or evaluation data. Text is running text if the
/// model predicts each next token, which `evaluator`, for the same model, is asked to find out.
[[nodiscard]] std::shared_ptr<const SampleSource> openData(const Evaluator& evaluator,
                                                           const DataSettings& settings,
                                                           const Path& path,
                                                           std::optional<std::size_t> samples,
                                                           const Path& labels, const Job& job);

/// The model's own settings for pictures, from the files in its folder; else the defaults.
[[nodiscard]] Preprocessing usualPreprocessing(const Model& model);

/// `settings` with those, if it names a folder and leaves the pictures' settings as they start.
[[nodiscard]] DataSettings withUsualPreprocessing(const Model& model, DataSettings settings);

/// The task, and what the float model answers for the first calibration sample, as sentences.
[[nodiscard]] std::string previewAnswer(const Workspace& workspace, const DataSettings& settings,
                                        const Job& job);

} // namespace quantscope
