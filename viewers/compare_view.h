#pragma once

#include "viewers/layer_plots.h"

#include <QStackedWidget>

namespace quantscope {

class PlotPanel;
class PlotView;

/// The plots of one layer under several cards. Plots whose x axes mean the same share their zoom
/// and their cursor.
class CompareView : public QStackedWidget {
    Q_OBJECT
public:
    enum class Mode {
        Overlay, ///< Weights, activations, scales and error, each with all cards.
        Columns, ///< A column for each card, and two rows of the user's choice.
    };

    explicit CompareView(QWidget* parent = nullptr);

    /// The zoom is kept for as long as the same tensors are shown.
    void setResults(std::vector<CardResult> cards);
    void setMode(Mode mode);
    void setLogCounts(bool logarithmic);
    void resetZoom();

    /// Those of the present mode.
    [[nodiscard]] const std::vector<PlotPanel*>& panels() const;
    [[nodiscard]] std::vector<PlotView*> plots() const;

    /// What the analyses must have for the views on show.
    [[nodiscard]] Detail neededDetail() const;

signals:
    void viewsChanged();
    void dataRequested();

private:
    PlotPanel* addPanel(Topic topic, Mode mode);
    void link(PlotView* plot);
    void refresh();

    std::vector<CardResult> m_cards;
    bool m_logCounts = true;
    std::array<std::vector<PlotPanel*>, 2> m_panels;   ///< By mode.
    QHash<QString, std::pair<double, double>> m_zooms; ///< By link.
};

} // namespace quantscope
