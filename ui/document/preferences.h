#pragma once

// What is remembered from one run to the next, and where the user's files go by default.

#include "engine/runtime/runtime.h"
#include "engine/workspace/sample.h"
#include "viewers/kit/theme.h"

#include <QSettings>

namespace quantscope {

[[nodiscard]] QSettings preferences();

[[nodiscard]] Theme preferredTheme();
void setPreferredTheme(Theme theme);

[[nodiscard]] RuntimeChoice preferredRuntime();
void setPreferredRuntime(const RuntimeChoice& choice);

/// Models and projects that still exist, the latest first.
[[nodiscard]] std::vector<Path> recentFiles();
void addRecentFile(const Path& path);

[[nodiscard]] Sample installedSample();

/// A file named after the model, beside it; for the sample, in the user's own folder.
[[nodiscard]] Path besideModel(const Path& model, std::string_view ending);

} // namespace quantscope
