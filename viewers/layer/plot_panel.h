#pragma once

#include "viewers/kit/plot_frame.h"
#include "viewers/layer/layer_plots.h"

class QComboBox;

namespace quantscope {

class PlotView;

/// A titled frame with a choice of view: one plot of all cards, or a plot for each.
class PlotPanel : public PlotFrame {
    Q_OBJECT
public:
    /// Starts with `first`, and offers the views of its topic, overlaid; or, with `inColumns`, all.
    PlotPanel(const View& first, bool inColumns, QWidget* parent = nullptr);

    void setResults(const std::vector<CardResult>& cards, bool logCounts,
                    const CloseupRequest& focus = {});

    /// For a picture: the view's name takes the place of the control.
    void hideControls();

    [[nodiscard]] const View& view() const;
    [[nodiscard]] const std::vector<PlotView*>& plots() const { return m_plots; }

signals:
    void viewChosen();
    void plotAdded(quantscope::PlotView* plot);

private:
    void setPlotCount(std::size_t count);

    bool m_inColumns;

    QComboBox* m_views;

    std::vector<PlotView*> m_plots;
};

} // namespace quantscope
