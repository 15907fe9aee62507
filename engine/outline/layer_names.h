#pragma once

#include "engine/model/model.h"

#include <span>

namespace quantscope {

/// The modules that a name leads through, and then its own part. Exporters separate them with
/// slashes or else with dots, where a number stays with the word before it: 'h.0.fc' gives 'h.0'
/// and 'fc'.
[[nodiscard]] std::vector<std::string> pathOfName(std::string_view name);

/// Joins a path with dots. A module that the next one repeats, as in 'layer1/layer1.0', is left
/// out.
[[nodiscard]] std::string joinPath(std::span<const std::string> path);

/// `name` without the module that it starts with; all of it if it does not start so.
[[nodiscard]] std::string nameWithin(const std::string& name, const std::string& module);

/// What a person would call a layer, and the groups that it belongs to.
struct LayerName {
    /// Its id without what all layers share and without its operator. A layer whose id is only a
    /// number goes by its weight. No two layers have the same.
    std::string brief;
    std::string module; ///< Such as 'encoder.layer.3'; empty if no other layer is in it.
    std::string role;   ///< Such as 'attention.query', or 'depthwise convolutions'.
    std::string part;   ///< 'encoder' or 'decoder', in a model of several files.
};

/// The modules at the start of every layer's path.
[[nodiscard]] std::vector<std::string> sharedModules(const Model& model);

/// One for each of the model's layers.
[[nodiscard]] std::vector<LayerName> nameLayers(const Model& model);

} // namespace quantscope
