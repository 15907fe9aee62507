#include "engine/metrics/task_spec.h"

#include "engine/base/text.h"

#include <algorithm>

namespace quantscope {

std::vector<std::string> TaskSpec::outputNames() const
{
    std::vector<std::string> names(outputs.size());
    std::ranges::transform(outputs, names.begin(), &ScoredOutput::name);
    return names;
}

std::string TaskSpec::classText(std::int64_t number) const
{
    const std::string name = nameOf(number);
    return name.empty() ? concat("class ", number) : printable(name);
}

} // namespace quantscope
