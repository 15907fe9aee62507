#pragma once

#include <QHash>
#include <QObject>
#include <QPointer>

namespace quantscope {

class PlotView;

/// Gives plots with the same link one zoom and one cursor.
class PlotLinks : public QObject {
public:
    using QObject::QObject;

    void add(PlotView* plot);

    /// After the plots have been given other data.
    void restoreZooms() const;
    void forgetZooms() { m_zooms.clear(); }

private:
    void forLinked(const PlotView* plot, const std::function<void(PlotView&)>& action) const;

    QList<QPointer<PlotView>> m_plots;
    QHash<QString, std::pair<double, double>> m_zooms; ///< By link.
};

} // namespace quantscope
