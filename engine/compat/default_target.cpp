#include "engine/compat/default_target.h"

#include "engine/plan/recipe.h"

namespace quantscope {

void requireKnownTarget(std::string_view name)
{
    static_cast<void>(parseTarget(name));
}

void requireKnownForm(std::string_view name)
{
    static_cast<void>(parseForm(name));
}

Scheme usualActivations()
{
    return usualActivations({}, Recipe().weights);
}

std::optional<std::string> whyNotExportable(const Scheme& activations)
{
    const std::optional<Refusal> refusal = whyUnsupported({}, {}, activations);
    return refusal ? std::optional(refusal->message) : std::nullopt;
}

} // namespace quantscope
