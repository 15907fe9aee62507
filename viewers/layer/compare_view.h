#pragma once

#include "viewers/layer/layer_plots.h"

#include <QStackedWidget>

namespace quantscope {

class PlotLinks;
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

    /// The zoom and the picked channels are kept for as long as the same tensors are shown.
    void setResults(std::vector<CardResult> cards);
    void setMode(Mode mode);

    /// For one quantizer of an activation, each mode has other plots, all of that activation.
    void setShowsActivation(bool showsActivation);
    void setLogCounts(bool logarithmic);
    void resetZoom();

    /// Those on show.
    [[nodiscard]] const std::vector<PlotPanel*>& panels() const;
    [[nodiscard]] std::vector<PlotView*> plots() const;

    /// What the analyses must have for the views on show.
    [[nodiscard]] Scope neededScope() const;

signals:
    void viewsChanged();

    /// The range that the card's weights or activations are to be clipped to. The last signal of a
    /// drag is `finished`.
    void clipDragged(int slot, quantscope::Role role, quantscope::Range range, bool finished);
    void dataRequested();

private:
    PlotPanel* addPanel(const View& view, Mode mode);
    void showPage(int page);
    void link(const PlotPanel* panel, PlotView* plot);
    void pick(Part part, std::size_t channel, bool toggles);
    void drag(Part part, const PlotMarker& marker, bool finished);
    void refresh();

    std::vector<CardResult> m_cards;
    bool m_logCounts = true;
    std::vector<std::vector<PlotPanel*>>
        m_panels; ///< By page: a layer's modes, then an activation's.
    PlotLinks* m_links;
    CloseupRequest m_focus{.heat =
                               HeatWindow()}; ///< The picked channels, and the heat map's window.
};

} // namespace quantscope
