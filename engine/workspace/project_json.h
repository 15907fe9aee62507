#pragma once

#include "engine/workspace/project.h"

namespace quantscope {

/// All of a project but its calibration.
struct ProjectHeader {
    Path model;
    std::string fingerprint;
    DataSettings data;
    Choices choices;
    std::string dataFingerprint; ///< Empty in a project that was saved without its data.
    std::string runtime;         ///< It made the figures. It is only named, and never chosen.
};

/// `project` is the file that the text is for. Each path is kept both as seen from there and in
/// full, and the first that leads to something counts.
[[nodiscard]] std::string toJson(const ProjectHeader& header, const Path& project);
[[nodiscard]] ProjectHeader parseProjectHeader(std::string_view text, const Path& project);

} // namespace quantscope
