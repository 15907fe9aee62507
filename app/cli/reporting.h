#pragma once

// The parts of a result that more than one subcommand prints.

#include "app/cli/commands.h"
#include "app/cli/console.h"

#include <nlohmann/json.hpp>

namespace quantscope::cli {

using Json = nlohmann::ordered_json;

void printJson(Console& console, const Json& json);

/// Sets `sqnr_db`, which is null unless finite, and `status`.
void putSqnr(Json& object, const Sqnr& sqnr);

void putComparison(Json& object, const Comparison& comparison);
[[nodiscard]] std::string describeComparison(const Comparison& comparison);

[[nodiscard]] Json toJson(const std::vector<Skipped>& skipped);

[[nodiscard]] Json toJson(const Outcome& outcome);

/// Empty where nothing is skipped.
[[nodiscard]] std::string describeSkipped(const std::vector<Skipped>& skipped);

/// Gives the warnings about the model and the data, and adds those about the data to `json`.
void warnOfInputs(Console& console, const Workspace& workspace, Json& json);

} // namespace quantscope::cli
