#pragma once

#include "engine/model/layer.h"

namespace quantscope {

/// The glob that matches the name with any numbers in it. It is the same for every instance of a
/// numbered module.
[[nodiscard]] std::string withAnyNumbers(std::string_view name);

/// Returns "tensor:NAME".
[[nodiscard]] std::string patternOfValue(const std::string& name);

/// The NAME of such a pattern; nothing for any other.
[[nodiscard]] std::optional<std::string> valueNamedBy(const std::string& pattern);

/// Whether a pattern is the node's id, `op:` and its operator, or a glob over its whole id.
[[nodiscard]] bool matchesNode(const std::string& pattern, const std::string& id,
                               const std::string& op);

/// Finds layers by the patterns of recipes and flags.
///
/// A pattern is, in this order: a layer's id; a weight's name; `op:` and an operator; `tensor:` and
/// a value that layers read or have as a result; or a glob over whole ids and weight names, in
/// which `*` crosses `/`.
class LayerPatterns {
public:
    /// `layers` must outlive this object.
    explicit LayerPatterns(const std::vector<Layer>& layers);

    /// Places in the list of layers, ascending. Throws, suggesting near names, if there is none.
    [[nodiscard]] std::vector<std::size_t> match(const std::string& pattern) const;

    /// Few patterns that together match the chosen layers and no other: one for an operator or for
    /// what their names share, or one for each role in numbered blocks, and else their ids.
    [[nodiscard]] std::vector<std::string> describe(std::vector<std::size_t> chosen) const;

private:
    /// As `match()`, but it may be empty.
    [[nodiscard]] std::vector<std::size_t> find(const std::string& pattern) const;
    [[nodiscard]] std::string suggestion(const std::string& pattern) const;

    const std::vector<Layer>& m_layers;
    std::unordered_map<std::string, std::size_t> m_byId;
    std::unordered_map<std::string, std::vector<std::size_t>> m_byWeight;
};

} // namespace quantscope
