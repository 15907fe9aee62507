#pragma once

#include "engine/outline/graph_figures.h"
#include "engine/outline/graph_layout.h"

#include <QPalette>
#include <QRectF>

class QPainter;

namespace quantscope {

enum class Colouring { Harm, Time, Bytes };

/// An outline with one way to draw it.
struct LaidOutGraph {
    std::shared_ptr<const Outline> outline;
    GraphLayout layout;
};

/// Everything that a drawing of a model's graph shows. Any of the figures may be empty.
struct GraphScene {
    std::shared_ptr<const LaidOutGraph> graph;
    GraphFormats formats;
    Colouring colouring = Colouring::Bytes;
    ItemFigures figures;          ///< Shares of the harm, milliseconds or bytes.
    bool isOutdated = false;      ///< Whether the figures are yet to follow an edit.
    std::set<std::size_t> marked; ///< Places in the layout that are drawn as selected.
    std::set<std::size_t> fed;    ///< Those of the outputs that the selection feeds.

    [[nodiscard]] std::optional<double> figureOf(std::size_t item) const;

    /// Such as "38%", "1.2 ms" or "590 kB"; empty where the item has no figure.
    [[nodiscard]] QString figureText(std::size_t item) const;

    /// The greatest figure of a box on show, which gets the strongest colour.
    [[nodiscard]] double peak() const;
};

[[nodiscard]] inline QRectF toRect(const Area& area)
{
    return {area.x, area.y, area.width, area.height};
}

/// What the colours stand for, such as "share of the harm".
[[nodiscard]] QString meaningOf(Colouring colouring);
[[nodiscard]] QString figureText(Colouring colouring, double value);

/// The fill for a figure that is `share` of the peak.
[[nodiscard]] QColor fillFor(Colouring colouring, double share, const QPalette& palette);

/// Of edges that carry codes, and around nodes that run on integers.
[[nodiscard]] QColor integerColor(const QPalette& palette);

/// Draws what reaches into `visible`, in the layout's units. At a small `zoom` it leaves out what
/// could not be read.
void paintScene(QPainter& painter, const GraphScene& scene, const QRectF& visible, double zoom,
                const QPalette& palette);

/// Draws the scale of the colours and the kinds of edges in a row, from the left of `area`.
void paintKey(QPainter& painter, const GraphScene& scene, const QRectF& area,
              const QPalette& palette);

} // namespace quantscope
