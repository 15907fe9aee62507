#pragma once

#include "engine/runtime/state.h"

#include <QScrollArea>

class QComboBox;

namespace quantscope {

/// For each input that some output would fit, whether it comes from the data or from that output.
class StateOptions : public QScrollArea {
    Q_OBJECT
public:
    StateOptions(const Graph& graph, const StateLinks& start, QWidget* parent = nullptr);

    [[nodiscard]] bool hasChoices() const { return !m_rows.empty(); }
    [[nodiscard]] StateLinks links() const;

private:
    struct Row {
        QComboBox* box;
        StateLinks choices; ///< For the box's entries after the first.
    };

    std::vector<Row> m_rows;
};

} // namespace quantscope
