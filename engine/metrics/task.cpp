#include "engine/metrics/task.h"

#include "engine/base/choice.h"

#include <algorithm>
#include <array>

namespace quantscope {
namespace {

constexpr std::array<std::string_view, 9> taskNames{"none",     "classification", "embedding",
                                                    "language", "detection",      "segmentation",
                                                    "image",    "transcription",  "generation"};

} // namespace

std::span<const std::string_view> allTaskNames()
{
    return taskNames;
}

TaskKind parseTask(std::string_view name)
{
    return parseChoice<TaskKind>(name, taskNames, "task");
}

std::string_view nameOf(TaskKind kind)
{
    return taskNames.at(static_cast<std::size_t>(kind));
}

std::pair<Figure, Limits> leadingFigureOf(TaskKind kind)
{
    const auto usual = [](Figure figure) { return std::pair(figure, infoOf(figure).limits); };
    switch (kind) {
    case TaskKind::Classification:
        return usual(Figure::Agreement);
    case TaskKind::Embedding:
        return usual(Figure::Cosine);
    case TaskKind::Language:
        return usual(Figure::Kl);
    // One changed token changes all that follow. In Whisper and T5, most outputs stay the
    // same at the first of these, and hardly any at the second.
    case TaskKind::Generation:
        return {Figure::Kl, {.good = 0.003, .fair = 0.05}};
    case TaskKind::Transcription:
        return usual(Figure::WordErrorRate);
    case TaskKind::Detection:
        return {Figure::Agreement, {.good = 95, .fair = 85}};
    case TaskKind::Segmentation:
        return {Figure::Agreement, {.good = 98, .fair = 93}};
    default:
        return usual(Figure::Sqnr);
    }
}

void TaskResult::lowerAgreement(double percent)
{
    double& agreement = figures.try_emplace(Figure::Agreement, percent).first->second;
    agreement = std::min(agreement, percent);
}

} // namespace quantscope
