#pragma once

#include "viewers/kit/plot_data.h"

#include <qcustomplot.h>

#include <optional>

namespace quantscope {

/// A vertical line with a read-out of every series under it. It lives on the plot's buffered
/// overlay layer, so moving it redraws nothing else.
class PlotCursor : public QCPLayerable {
public:
    struct Line {
        std::optional<int> slot; ///< Unset for the heading.
        QString text;
    };

    /// `data` and `drawn` belong to `plot`.
    PlotCursor(QCustomPlot* plot, const PlotData& data, const std::vector<PlotSeries>& drawn);

    void setPosition(std::optional<double> x) { m_position = x; }
    [[nodiscard]] std::optional<double> position() const { return m_position; }
    [[nodiscard]] std::vector<Line> lines() const;

protected:
    void applyDefaultAntialiasingHint(QCPPainter* painter) const override;
    void draw(QCPPainter* painter) override;

private:
    [[nodiscard]] QString heading(double x) const;

    const PlotData& m_data;
    const std::vector<PlotSeries>& m_drawn;
    std::optional<double> m_position;
};

} // namespace quantscope
