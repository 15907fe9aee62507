#pragma once

#include "engine/plan/target_profile.h"

namespace quantscope {

/// Where the runtime in use has the fault of runtime/amx_fault.h, warns of the layers it can harm.
void warnOfAmxFault(const PassInput& input, Plan& plan);

} // namespace quantscope
