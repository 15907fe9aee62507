#pragma once

#include "viewers/kit/plot_frame.h"
#include "viewers/tensor/map_canvas.h"

namespace quantscope {

class PicturePanel;
class PlotView;

/// A tensor's map beside its sample's picture, under a line of its figures; or the reason that
/// there is none.
class TensorView : public PlotFrame {
    Q_OBJECT
public:
    explicit TensorView(QWidget* parent = nullptr);

    /// `peak` is where the colours end.
    void setScene(const TensorScene& scene, Role role, float peak);
    void setAbsence(const QString& reason, bool offersData = false);

    /// Fades what is on show, until the next scene replaces it.
    void setOutdated(bool isOutdated);

    [[nodiscard]] MapCanvas& canvas() const { return *m_canvas; }

signals:
    void dataRequested();

private:
    MapCanvas* m_canvas;
    PlotView* m_absence;
    PicturePanel* m_picture = nullptr;
    QLabel* m_facts;
    QString m_summary; ///< It shows while the pointer is on no cell.
};

} // namespace quantscope
