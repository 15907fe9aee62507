#pragma once

#include "engine/metrics/figures.h"

namespace quantscope {

/// What a model is for, which decides how its answers are judged.
enum class TaskKind {
    None,
    Classification,
    Embedding,
    Language,
    Detection,
    Segmentation,
    Image,
    Transcription,
    Generation
};

/// Whether the task's loss is the KL divergence for each token.
[[nodiscard]] constexpr bool isGradedByKl(TaskKind kind)
{
    return kind == TaskKind::Language || kind == TaskKind::Generation;
}

/// Returns the name of every kind, in their order.
[[nodiscard]] std::span<const std::string_view> allTaskNames();
[[nodiscard]] TaskKind parseTask(std::string_view name);
[[nodiscard]] std::string_view nameOf(TaskKind kind);

/// Returns the figure that the task is graded by, and its limits.
[[nodiscard]] std::pair<Figure, Limits> leadingFigureOf(TaskKind kind);

/// One test of the outputs. The verdict is the worst of them, so none can excuse another.
struct Check {
    Grade grade = Grade::Good;
    std::string sentence; ///< What was measured, with the figures.
    /// Whether it is the task's own. The verdict quotes the others only if they fail.
    bool isLeading = false;
    /// Whether one change among few has been put down to chance, and the grade is better for it.
    bool isLenient = false;
};

/// How the quantized model does at its task, against the float model.
struct TaskResult {
    TaskKind kind = TaskKind::None;
    std::vector<std::pair<std::string, double>> details; ///< Under their JSON keys.
    std::string headline; ///< The leading figure in a few words, such as "KL 0.004"; may be empty.
    std::string note;     ///< Sentences about what could not be measured; mostly empty.

    FigureValues figures; ///< Those of the table that only a task can give.
    std::vector<Check> checks;

    /// As `Comparison::loss`, for a task that the outputs' noise says little about.
    std::optional<double> loss;

    /// The agreement is that of the output that keeps the fewest of its answers.
    void lowerAgreement(double percent);
};

} // namespace quantscope
