#pragma once

#include "engine/workspace/overview.h"

#include <QWidget>

namespace quantscope {

class PlotFrame;
class PlotLinks;
class PlotView;

/// The whole model, as far as it has been measured.
struct ModelGlance {
    QStringList names;                              ///< Of the layers, in running order.
    std::vector<std::optional<LayerGlance>> layers; ///< Likewise.
    std::vector<std::pair<int, QString>>
        cards; ///< The slot and name of each of `LayerGlance::cards`. With none, the recipe's SQNR
               ///< is drawn.
    bool hasData = false;
    std::optional<std::size_t> current;
};

/// Every layer side by side: the magnitudes of weights and inputs, the SQNR, and the bytes.
class OverviewView : public QWidget {
    Q_OBJECT
public:
    enum Cell { Weights, Inputs, Quality, Bytes };

    explicit OverviewView(QWidget* parent = nullptr);

    void setModel(const ModelGlance& model);
    void resetZoom();
    [[nodiscard]] const std::vector<PlotView*>& plots() const { return m_plots; }

signals:
    /// `byClick` is false for the arrow keys.
    void layerPicked(std::size_t layer, bool byClick);
    void dataRequested();

private:
    std::vector<PlotFrame*> m_frames;
    std::vector<PlotView*> m_plots;
    PlotLinks* m_links;
};

} // namespace quantscope
