#pragma once

// A command's result with its plots, for a notebook.

#include "engine/workspace/workspace.h"

namespace quantscope {

struct SummaryPicture {
    std::string description;
    std::string png;
};

using SummaryPictures = std::vector<SummaryPicture>;

/// These three draw from what has been computed already. They need no display, and start an
/// application of their own, so call one of them once, from a program that has none.
[[nodiscard]] SummaryPictures drawExport(const Model& model, const Plan& plan,
                                         const std::optional<Prediction>& prediction);
[[nodiscard]] SummaryPictures drawHarm(const Model& model, const Prediction& prediction);
[[nodiscard]] SummaryPictures drawComparison(const Model& model, const FileComparison& comparison);

/// A fragment that needs no other file, and changes nothing of the page around it.
[[nodiscard]] std::string summaryHtml(const std::string& text, const SummaryPictures& pictures);

} // namespace quantscope
