#pragma once

// What is asked of an export beyond one measurement, before its figures can be relied on.

#include "engine/workspace/workspace.h"

namespace quantscope {

/// Returns the figures that new data will bear out, given `own`, those of the recipe's export on
/// the evaluation samples.
///
/// The export is calibrated on all the data. Where that is the evaluation data too, the same recipe
/// is calibrated again without a third of it, and measured on that third, unless a search has done
/// so already and gives the result as `known`. If those figures are worse, they are the result.
[[nodiscard]] Comparison figuresForNewData(const Workspace& workspace, const Recipe& recipe,
                                           Comparison own, const std::optional<Comparison>& known,
                                           const Job& job);

/// Throws if `exported` gives NaN or infinity where the float model does not: on any of the data,
/// or without data on made-up inputs. `own` are its figures on the evaluation samples.
void requireFiniteOutputs(const Workspace& workspace, const Session& exported,
                          const std::optional<Comparison>& own, const Job& job);

/// For an export that is measured with nothing fused: returns a warning if ONNX Runtime's default
/// settings refuse it or compute it wrongly.
[[nodiscard]] std::optional<std::string> whyWrongByDefault(
    const Evaluator& evaluator, const std::function<Session(Execution)>& load, Execution measured,
    const Job& job);

} // namespace quantscope
