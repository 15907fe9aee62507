#pragma once

#include "engine/audit/quantized_file.h"
#include "engine/workspace/workspace.h"

namespace quantscope {

/// Schemes to try on a model's layers.
struct Inspection {
    std::optional<std::string> pattern; ///< Unset: every layer.
    std::vector<Scheme> weights;
    std::vector<Scheme> activations;
    std::optional<Convention>
        convention; ///< If set, the codes are also compared with the other conventions'.
};

/// The first weight scheme paired with the first activation scheme, and so on. The shorter list
/// repeats its last.
struct LayerInspection {
    std::size_t layer = 0;
    std::vector<LayerAnalysis> cards;
};

/// Of a file that is quantized already, the layers that the pattern matches. It is empty for a
/// float model, and where there are schemes to try and float layers to try them on.
[[nodiscard]] std::vector<FileLayer> storedLayersFor(const Workspace& workspace,
                                                     const Inspection& inspection,
                                                     const Job& job = {});

/// Fills an empty list with the scheme that an export would use.
[[nodiscard]] Inspection withDefaults(Inspection inspection, bool hasData,
                                      Target target = defaultTarget);

/// Figures, without plots. Throws if activations are to be quantized and there is no data.
[[nodiscard]] std::vector<LayerInspection> inspect(const Workspace& workspace,
                                                   const Inspection& inspection,
                                                   const Job& job = {});

/// The layer of `results` whose weights have the lowest SQNR under any scheme, with its plots.
[[nodiscard]] LayerInspection plotWorstLayer(const Workspace& workspace,
                                             const Inspection& inspection,
                                             const std::vector<LayerInspection>& results,
                                             const Job& job = {});

} // namespace quantscope
