#include "engine/analysis/tensor_map.h"

#include "engine/base/parallel.h"
#include "engine/gguf/block_codes.h"
#include "engine/gguf/blocks.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

namespace quantscope {
namespace {

/// It takes at most 50 MB, and has twice the points that a panel on a large screen can show.
constexpr std::size_t summarySide = 2048;

/// Steps are multiples of `unit`, and start at multiples of themselves, so that a point keeps its
/// cells while the window moves.
MapPatch::Points pointsOver(Stretch cells, std::size_t length, std::size_t most, std::size_t unit)
{
    const auto within = [length](double cell) {
        return static_cast<std::size_t>(std::clamp(cell, 0.0, static_cast<double>(length)));
    };
    const std::size_t first = within(std::floor(cells.first));
    const std::size_t end = std::max(within(std::ceil(cells.end)), first);
    const std::size_t step =
        unit
        * std::max<std::size_t>(
            divideRoundingUp(end - first, unit * std::max<std::size_t>(most, 1)), 1);
    return {first / step * step, step, divideRoundingUp(end, step) - (first / step)};
}

MapPatch blankPatch(MapPatch::Points rows, MapPatch::Points columns)
{
    return {rows, columns, {rows.count * columns.count, std::array{NAN, NAN, NAN}}};
}

void keepGreater(std::array<float, 3>& point, const std::array<float, 3>& values)
{
    for (std::size_t i = 0; i < point.size(); ++i) {
        if (std::abs(values[i]) > std::abs(point[i]) || std::isnan(point[i]))
            point[i] = values[i];
    }
}

} // namespace

std::size_t MapLayout::rows() const
{
    return (divideRoundingUp(tiles, tilesAcross) * (height + 1)) - 1;
}

std::optional<std::size_t> MapLayout::elementAt(std::size_t row, std::size_t column) const
{
    const std::size_t tile = (row / (height + 1) * tilesAcross) + (column / (width + 1));
    const std::size_t y = row % (height + 1);
    const std::size_t x = column % (width + 1);
    if (column >= columns() || tile >= tiles || y == height || x == width)
        return std::nullopt;
    return firstElement + (((tile * height) + y) * width) + x;
}

TensorMap::TensorMap(Tensor values, std::optional<QuantizedTensor> quantized, MapLayout layout,
                     const Job& job)
    : m_values(std::move(values))
    , m_quantized(std::move(quantized))
    , m_layout(layout)
    , m_summary(blankPatch(pointsOver(whole().rows, layout.rows(), summarySide, 1),
                           pointsOver(whole().columns, layout.columns(), summarySide, 1)))
{
    std::vector<std::pair<double, double>> energies(m_summary.rows.count);
    fillFromCells(m_summary, job, &energies);
    double signal = 0;
    double noise = 0;
    for (const auto& [ofValues, ofErrors] : energies) {
        signal += ofValues;
        noise += ofErrors;
    }
    m_sqnr = Sqnr::from(signal, noise);
    for (const std::array<float, 3>& point : m_summary.points) {
        for (std::size_t i = 0; i < point.size(); ++i)
            m_peaks.at(i) =
                std::max(m_peaks.at(i), std::isfinite(point[i]) ? std::abs(point[i]) : 0);
    }
}

MapWindow TensorMap::whole() const
{
    return {{0, static_cast<double>(m_layout.rows())},
            {0, static_cast<double>(m_layout.columns())}};
}

void TensorMap::restore(std::size_t first, std::span<float> restored) const
{
    if (!m_quantized) {
        for (std::size_t i = 0; i < restored.size(); ++i)
            restored[i] = floatAt(m_values, first + i);
        return;
    }
    const QuantParams& params = m_quantized->params;
    if (const FormatInfo& type = infoOf(params.format); type.isGgml()) {
        const Tensor around = decodeBlocks(blocksAround(*m_quantized, first, restored.size()));
        std::ranges::copy(around.values<float>().subspan(first % type.blockSize, restored.size()),
                          restored.begin());
        return;
    }
    const Grouping& grouping = params.grouping;
    const Codec codec = params.codec();
    const std::vector<std::int32_t> codes = unpackCodes(m_quantized->codes, first, restored.size());
    // Dividing for each element would take most of the time, so the group is found once for each
    // run over which it stays the same, or counts up.
    const bool countsUp = grouping.isBlocked() ? grouping.inner > 1 : grouping.inner == 1;
    for (std::size_t i = 0; i < restored.size();) {
        const std::size_t element = first + i;
        std::size_t run = grouping.inner - (element % grouping.inner);
        if (grouping.inner == 1) {
            const std::size_t along = element % grouping.length;
            run = grouping.length - along;
            if (grouping.isBlocked())
                run = std::min(run, grouping.blockSize - (along % grouping.blockSize));
        }
        std::size_t group = grouping.groupOf(element);
        for (const std::size_t end = std::min(i + run, restored.size()); i < end; ++i)
            restored[i] = codec.decode(codes[i], params.of(countsUp ? group++ : group));
    }
}

std::optional<MapCell> TensorMap::cellAt(std::size_t row, std::size_t column) const
{
    const std::optional<std::size_t> element = m_layout.elementAt(row, column);
    if (!element)
        return std::nullopt;
    MapCell cell{shape(), floatAt(m_values, *element)};
    for (auto rest = static_cast<std::int64_t>(*element);
         std::int64_t& index : cell.index | std::views::reverse)
        rest /= std::exchange(index, rest % index);
    restore(*element, {&cell.quantized, 1});
    if (!m_quantized)
        return cell;
    if (const FormatInfo& format = infoOf(m_quantized->params.format); !format.isGgml())
        cell.code = unpackCodes(m_quantized->codes, *element, 1).front();
    else if (format.hasOwnCodes)
        cell.code =
            takeApart(blocksAround(*m_quantized, *element, 1)).codes[*element % format.blockSize];
    return cell;
}

void TensorMap::fillFromCells(MapPatch& patch, const Job& job,
                              std::vector<std::pair<double, double>>* energies) const
{
    const MapPatch::Points across = patch.columns;
    const std::size_t endColumn =
        std::min(across.first + (across.step * across.count), m_layout.columns());
    parallelFor(patch.rows.count, [&](std::size_t y) {
        job.throwIfCancelled();
        std::vector<float> restored;
        std::pair<double, double> energy;
        const std::size_t top = patch.rows.first + (y * patch.rows.step);
        for (std::size_t row = top; row < top + patch.rows.step; ++row) {
            for (std::size_t column = across.first; column < endColumn;) {
                const std::optional<std::size_t> first = m_layout.elementAt(row, column);
                if (!first) {
                    column += m_layout.width + 1 - (column % (m_layout.width + 1));
                    continue;
                }
                restored.resize(
                    std::min(m_layout.width - (column % (m_layout.width + 1)), endColumn - column));
                restore(*first, restored);
                std::size_t point = (y * across.count) + ((column - across.first) / across.step);
                std::size_t left = across.step - ((column - across.first) % across.step);
                for (std::size_t i = 0; i < restored.size(); ++i) {
                    const float value = floatAt(m_values, *first + i);
                    const float error = restored[i] - value;
                    keepGreater(patch.points[point], {value, restored[i], error});
                    energy.first += double{value} * value;
                    energy.second += double{error} * error;
                    if (--left == 0) {
                        left = across.step;
                        ++point;
                    }
                }
                column += restored.size();
            }
        }
        if (energies != nullptr)
            (*energies)[y] = energy;
    });
}

void TensorMap::fillFromSummary(MapPatch& patch) const
{
    const auto spanOf = [](MapPatch::Points points, std::size_t place, MapPatch::Points summary) {
        const std::size_t first = (points.first + (place * points.step)) / summary.step;
        return std::pair(first, std::min(first + (points.step / summary.step), summary.count));
    };
    parallelFor(patch.rows.count, [&](std::size_t y) {
        const auto [top, bottom] = spanOf(patch.rows, y, m_summary.rows);
        for (std::size_t x = 0; x < patch.columns.count; ++x) {
            const auto [left, right] = spanOf(patch.columns, x, m_summary.columns);
            for (std::size_t row = top; row < bottom; ++row) {
                for (std::size_t column = left; column < right; ++column)
                    keepGreater(patch.points[(y * patch.columns.count) + x],
                                m_summary.points[(row * m_summary.columns.count) + column]);
            }
        }
    });
}

MapPatch TensorMap::reduce(const MapWindow& window, std::size_t height, std::size_t width,
                           const Job& job) const
{
    const auto over = [&](std::size_t rowUnit, std::size_t columnUnit) {
        return blankPatch(pointsOver(window.rows, m_layout.rows(), height, rowUnit),
                          pointsOver(window.columns, m_layout.columns(), width, columnUnit));
    };
    MapPatch patch = over(1, 1);
    // Points that are less than twice as coarse are worth not reading the tensor again.
    if (m_summary.rows.step >= 2 * patch.rows.step
        || m_summary.columns.step >= 2 * patch.columns.step) {
        fillFromCells(patch, job);
        return patch;
    }
    patch = over(m_summary.rows.step, m_summary.columns.step);
    fillFromSummary(patch);
    return patch;
}

} // namespace quantscope
