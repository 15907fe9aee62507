#include "engine/recover/recovery_note.h"

#include "engine/base/text.h"

#include <algorithm>

namespace quantscope {

std::string RecoveryNote::change(std::string_view arrow) const
{
    return figures ? concat(toString(figures->before), ' ', arrow, ' ', toString(figures->after))
                   : "";
}

std::string summaryOf(const std::vector<RecoveryNote>& notes)
{
    std::vector<std::string> parts;
    for (const RecoveryStep step : recoveryOrder) {
        const auto tried = std::ranges::count(notes, step, &RecoveryNote::step);
        const auto applied = std::ranges::count_if(notes, [step](const RecoveryNote& note) {
            return note.step == step && note.isApplied;
        });
        if (tried > 0)
            parts.push_back(concat(nameOf(step), " on ", applied, " of ", countOf(tried, "layer")));
    }
    return listOf(parts);
}

} // namespace quantscope
