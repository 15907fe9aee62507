#pragma once

#include "engine/report/report.h"

namespace quantscope {

/// One HTML page that needs no other file and runs no script. Needs a QApplication.
[[nodiscard]] std::string reportPage(const Report& report);

} // namespace quantscope
