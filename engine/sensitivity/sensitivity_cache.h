#pragma once

#include "engine/sensitivity/sensitivity.h"

namespace quantscope {

/// Returns what was measured under that key before, from the user's cache folder, or else measures
/// it and leaves it there. A cache that cannot be read or written only costs the time.
[[nodiscard]] Sensitivity cachedSensitivity(const std::string& key,
                                            const std::function<Sensitivity()>& measure);

} // namespace quantscope
