#pragma once

#include "engine/analysis/closeup.h"

namespace quantscope {

/// How a stretch of a tensor's elements is laid out in a plane: as tiles, each filled row by row,
/// with an empty cell between neighbours. A matrix is one tile.
struct MapLayout {
    std::size_t height = 1; ///< These two are of a tile.
    std::size_t width = 1;
    std::size_t tiles = 1;
    std::size_t tilesAcross = 1;
    std::size_t firstElement = 0;

    [[nodiscard]] std::size_t rows() const;
    [[nodiscard]] std::size_t columns() const { return (tilesAcross * (width + 1)) - 1; }

    /// Nothing between the tiles, and beyond them.
    [[nodiscard]] std::optional<std::size_t> elementAt(std::size_t row, std::size_t column) const;
};

/// A part of a map, in cells.
struct MapWindow {
    Stretch rows;
    Stretch columns;

    bool operator==(const MapWindow&) const = default;
};

struct MapCell {
    Shape index; ///< In the tensor.
    float value = 0;
    float quantized = 0;
    std::optional<std::int32_t> code; ///< For a float format it is the bit pattern.
};

/// A window of a map, with no more points than a screen shows. A point holds the value of the
/// greatest magnitude among its cells, so no outlier is lost. It is NaN where there are none.
struct MapPatch {
    enum Panel { Float, Quantized, Difference };

    /// Along one axis: `count` points of `step` cells each, from the cell `first` on.
    struct Points {
        std::size_t first = 0;
        std::size_t step = 1;
        std::size_t count = 0;
    };

    Points rows;
    Points columns;
    std::vector<std::array<float, 3>> points; ///< Row by row, and then by panel.
};

/// A tensor and its quantized form, to be looked at from the whole down to single cells. Beside the
/// codes it keeps only a summary of bounded size, and no dequantized copy.
class TensorMap {
public:
    /// `quantized` has the shape of `values`, and is unset for a tensor that stays float.
    TensorMap(Tensor values, std::optional<QuantizedTensor> quantized, MapLayout layout,
              const Job& job = {});

    [[nodiscard]] const MapLayout& layout() const { return m_layout; }
    [[nodiscard]] const Shape& shape() const { return m_values.shape(); }
    [[nodiscard]] MapWindow whole() const;
    [[nodiscard]] Sqnr sqnr() const { return m_sqnr; }

    /// The greatest finite magnitude in that panel.
    [[nodiscard]] float peak(MapPatch::Panel panel) const { return m_peaks.at(panel); }

    [[nodiscard]] std::optional<MapCell> cellAt(std::size_t row, std::size_t column) const;

    /// With at most about `height` by `width` points.
    [[nodiscard]] MapPatch reduce(const MapWindow& window, std::size_t height, std::size_t width,
                                  const Job& job = {}) const;

private:
    /// Dequantizes the elements from `first` on.
    void restore(std::size_t first, std::span<float> restored) const;

    /// `energies`, if given, gets the signal and the noise of each row of points.
    void fillFromCells(MapPatch& patch, const Job& job,
                       std::vector<std::pair<double, double>>* energies = nullptr) const;
    void fillFromSummary(MapPatch& patch) const;

    Tensor m_values;
    std::optional<QuantizedTensor> m_quantized;
    MapLayout m_layout;
    MapPatch m_summary;
    std::array<float, 3> m_peaks{};
    Sqnr m_sqnr;
};

} // namespace quantscope
