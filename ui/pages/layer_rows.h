#pragma once

#include "ui/document/document.h"

namespace quantscope {

/// The tree of the layer table: groups, the layers in them, and under each layer its quantizers.
class LayerRows {
public:
    enum class Grouping { ByModule, ByRole, None, ByPart };

    /// Rows refer to each other by their numbers. Number 0 is the unseen root.
    struct Row {
        enum class Kind { Group, Layer, Quantizer };

        Kind kind = Kind::Group;
        std::size_t parent = 0;
        int place = 0; ///< Among its parent's children.
        std::vector<std::size_t> children;
        std::string name;
        std::vector<std::size_t> layers; ///< Those that it holds, is, or belongs to.
        QuantizerId quantizer;           ///< Of such a row.
    };

    LayerRows() = default;
    LayerRows(const Model& model, const std::vector<LayerName>& names, Grouping grouping);

    [[nodiscard]] const Row& operator[](std::size_t number) const { return m_rows.at(number); }
    [[nodiscard]] std::size_t size() const { return m_rows.size(); }
    [[nodiscard]] std::size_t layerCount() const { return m_ofLayers.size(); }
    [[nodiscard]] std::size_t numberOf(const Spot& spot) const;

private:
    std::size_t add(Row row);

    std::vector<Row> m_rows{1};
    std::vector<std::size_t> m_ofLayers;
};

} // namespace quantscope
