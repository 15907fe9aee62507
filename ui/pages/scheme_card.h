#pragma once

#include "ui/document/live_results.h"

#include <QFrame>

class QLabel;
class QPushButton;
class QToolButton;

namespace quantscope {

class SchemeEditor;

/// The controls and figures of the document's card at one index.
class SchemeCard : public QFrame {
    Q_OBJECT
public:
    SchemeCard(Document& document, const LiveResults& results, std::size_t index,
               QWidget* parent = nullptr);

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    void addApplyMenu();
    void showSchemes();
    void showFigures();
    void showApplied();
    [[nodiscard]] bool exists() const { return m_index < m_document.cards().size(); }
    [[nodiscard]] LayerSchemes schemes() const;
    [[nodiscard]] std::optional<Refusal> refusal() const;

    Document& m_document;
    const LiveResults& m_results;
    std::size_t m_index;
    QLabel* m_state;
    QPushButton* m_apply;
    QAction* m_applyToSelection = nullptr;
    QAction* m_useNearest = nullptr;
    QToolButton* m_remove;
    SchemeEditor* m_weights;
    SchemeEditor* m_activations;
    QLabel* m_weightFigures;
    QLabel* m_activationFigures;
};

} // namespace quantscope
