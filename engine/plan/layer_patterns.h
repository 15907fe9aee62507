#pragma once

#include "engine/model/layer.h"

namespace quantscope {

/// Finds layers by the patterns of recipes and flags.
///
/// A pattern is, in this order: a layer's id; a weight's name; `op:` and an operator; or a glob
/// over whole ids and weight names, in which `*` crosses `/`.
class LayerPatterns {
public:
    /// `layers` must outlive this object.
    explicit LayerPatterns(const std::vector<Layer>& layers);

    /// Places in the list of layers, ascending. Throws, suggesting near names, if there is none.
    [[nodiscard]] std::vector<std::size_t> match(const std::string& pattern) const;

private:
    [[nodiscard]] std::string suggestion(const std::string& pattern) const;

    const std::vector<Layer>& m_layers;
    std::unordered_map<std::string, std::size_t> m_byId;
    std::unordered_map<std::string, std::vector<std::size_t>> m_byWeight;
};

} // namespace quantscope
