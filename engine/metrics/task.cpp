#include "engine/metrics/task.h"

#include "engine/base/choice.h"

#include <array>

namespace quantscope {
namespace {

constexpr std::array<std::string_view, 7> taskNames{
    "none", "classification", "embedding", "language", "detection", "segmentation", "image"};

} // namespace

TaskKind parseTask(std::string_view name)
{
    return parseChoice<TaskKind>(name, taskNames, "task");
}

std::string_view nameOf(TaskKind kind)
{
    return taskNames.at(static_cast<std::size_t>(kind));
}

std::string_view nameOf(Grade grade)
{
    return std::array{"good", "fair", "poor"}.at(static_cast<std::size_t>(grade));
}

Grade gradeBy(bool isGood, bool isFair)
{
    if (isGood)
        return Grade::Good;
    return isFair ? Grade::Fair : Grade::Poor;
}

} // namespace quantscope
