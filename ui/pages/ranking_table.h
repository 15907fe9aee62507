#pragma once

#include "engine/diagnose/diagnosis.h"
#include "engine/outline/layer_names.h"

#include <QTreeView>

class QStandardItemModel;

namespace quantscope {

/// The layers of a diagnosis with their figures, sortable by each.
class RankingTable : public QTreeView {
    Q_OBJECT
public:
    explicit RankingTable(QWidget* parent = nullptr);

    /// These two emit nothing.
    void setLayers(const std::vector<LayerDiagnosis>& layers, const std::vector<LayerName>& names);
    void setCurrentLayer(std::optional<std::size_t> layer);

signals:
    /// `toOpen` for a double click or Enter.
    void layerPicked(std::size_t layer, bool toOpen);

private:
    QStandardItemModel* m_model;
    bool m_isFilling = false;
};

} // namespace quantscope
