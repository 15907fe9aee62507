#pragma once

#include "engine/analysis/closeup.h"
#include "viewers/kit/colors.h"

#include <QStringList>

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
    QString name; ///< For a saved plot's legend and table.
    bool dashed = false;

    [[nodiscard]] double end() const { return start + (step * static_cast<double>(values.size())); }
};

/// A vertical line: dashed where a card's codes end, and solid at what the user has picked.
struct PlotMarker {
    enum class Kind { Fixed, LowerClip, UpperClip, Pick };
    static constexpr int handlePixels = 14;

    int slot = floatSlot;
    double position = 0;
    Kind kind = Kind::Fixed;

    [[nodiscard]] bool isClipLine() const
    {
        return kind == Kind::LowerClip || kind == Kind::UpperClip;
    }

    /// In pixels from the top. Each card's handles have a height of their own, since lines often
    /// coincide.
    [[nodiscard]] int handleY() const { return (slot + 1) * handlePixels; }
};

/// The values that a card's codes stand for.
struct PlotLevels {
    int slot = 0;
    std::vector<float> values;
};

struct PlotPoint {
    double x = 0;
    double y = 0;
    int slot = floatSlot;
    QString name;
    bool isHollow = false;
    bool isLabelled = false;
};

/// A named line across a plot, which the axes make room for.
struct PlotRule {
    int slot = floatSlot;
    double position = 0;
    bool isLevel = false; ///< Whether `position` is on the y axis.
    QString name;
};

struct PlotHeat {
    int slot = floatSlot;
    HeatMap map;
    HeatWindow whole;              ///< What the axes span at most; `map` may cover less.
    std::optional<Stretch> places; ///< If set, the y axis zooms too, and shows these.
    double gamma = 0.7;            ///< Under 1, faint cells are darkened.

    [[nodiscard]] float greatest() const;
};

/// Everything that one plot shows.
struct PlotData {
    enum class Kind {
        Histogram, ///< Steps are merged, by adding them up, to suit the zoom.
        PerChannel,
        Curve,   ///< A line through the middles of the steps.
        Scatter, ///< Points alone.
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

    std::vector<PlotLevels> levels;
    std::vector<PlotPoint> points;
    std::optional<PlotHeat> heat;
    bool yIsPowerOfTwo = false; ///< The y axis holds base-2 logarithms.
    bool startsAtZero = false;  ///< The series are filled down to it.
    bool isPickable = false;    ///< Whether a click picks a whole number of the x axis.
    std::vector<std::size_t>
        order; ///< If not empty: which step of the unsorted series stands at each place.
    QStringList stepNames; ///< If not empty, for the cursor and a saved table.
    std::vector<PlotRule> rules;

    /// On a logarithmic axis, values under this lie so far below the bulk that the axis leaves
    /// them out. Dead channels have such scales and errors. It is 0 for any other plot.
    [[nodiscard]] double floorOfBulk() const;

    /// Between a channel, or a layer's number, and where it is drawn.
    [[nodiscard]] double positionOf(std::size_t index) const;
    [[nodiscard]] std::size_t indexAt(double x) const;
};

/// A row for each step, cell and point that is not hidden.
[[nodiscard]] std::string toCsv(const PlotData& plot);

/// `histogram` with its steps merged so that about `bins` of them span `visibleWidth`.
[[nodiscard]] PlotSeries rebinned(const PlotSeries& histogram, double visibleWidth, double bins);

} // namespace quantscope
