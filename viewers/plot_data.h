#pragma once

#include "viewers/colors.h"

#include <QString>

#include <vector>

namespace quantscope {

/// Figures over equal steps of the x axis, from `start` on.
struct PlotSeries {
    int slot = floatSlot;
    double start = 0;
    double step = 1;
    std::vector<double> values; ///< NaN leaves a gap.
    std::vector<double> least;  ///< If not empty, a band is drawn from these up to `values`.

    /// A hidden series still counts for the axes, so that plots side by side share them.
    bool hidden = false;

    [[nodiscard]] double end() const { return start + (step * static_cast<double>(values.size())); }
};

/// A dashed vertical line, where a card's codes end.
struct PlotMarker {
    int slot = floatSlot;
    double position = 0;
};

/// Everything that one plot shows.
struct PlotData {
    enum class Kind {
        Histogram, ///< Steps are merged, by adding them up, to suit the zoom.
        PerChannel,
    };

    Kind kind = Kind::Histogram;
    QString xLabel;
    QString yLabel;
    bool logY = false;
    bool xIsExponent = false; ///< The x axis holds base-10 logarithms, and is labelled with powers.
    QString link;             ///< Plots with the same key share their zoom and their cursor.
    std::vector<PlotSeries> series;
    std::vector<PlotMarker> markers;

    QString placeholder;     ///< Shown in place of the plot, if not empty.
    bool offersData = false; ///< Whether choosing data would replace the placeholder.
};

/// `histogram` with its steps merged so that about `bins` of them span `visibleWidth`.
[[nodiscard]] PlotSeries rebinned(const PlotSeries& histogram, double visibleWidth, double bins);

} // namespace quantscope
