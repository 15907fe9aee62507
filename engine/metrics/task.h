#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace quantscope {

/// What a model is for, which decides how its answers are judged.
enum class TaskKind { None, Classification, Embedding, Language, Detection, Segmentation, Image };

[[nodiscard]] TaskKind parseTask(std::string_view name);
[[nodiscard]] std::string_view nameOf(TaskKind kind);

enum class Grade { Good, Fair, Poor };

/// "good", "fair" or "poor".
[[nodiscard]] std::string_view nameOf(Grade grade);

/// Good or fair if that holds, and otherwise poor.
[[nodiscard]] Grade gradeBy(bool isGood, bool isFair);

struct Verdict {
    Grade grade = Grade::Good;
    std::string reason; ///< Sentences.
};

// The leading figure of each task, where it starts to be graded good.
constexpr double goodKl = 0.05;
constexpr double goodSqnrDb = 30;
constexpr double goodAgreement = 96;
constexpr double goodCosine = 0.995;
constexpr double goodBoxesKept = 95;
constexpr double goodPixelAgreement = 98;

/// How the quantized model does at its task, against the float model.
struct TaskResult {
    TaskKind kind = TaskKind::None;
    std::vector<std::pair<std::string, double>> figures; ///< Under their JSON keys.
    std::string headline; ///< The leading figure in a few words, such as "KL 0.004"; may be empty.
    std::string note;     ///< Sentences about what could not be measured; mostly empty.

    /// By quality alone, with the figures as the reason. Unset in figures that an earlier release
    /// saved.
    std::optional<Verdict> quality;

    // What thresholds go by. Each is unset where the task has no such figure.
    std::optional<double> agreement; ///< In percent, of the answers, tokens, pixels or boxes.
    std::optional<double> cosine;
    std::optional<double> kl;

    /// As `Comparison::loss`, for a task that the outputs' noise says little about.
    std::optional<double> loss;
};

} // namespace quantscope
