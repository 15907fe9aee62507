#pragma once

#include "ui/document/live_results.h"

#include <QFrame>

class QBoxLayout;
class QLabel;
class QPushButton;
class QToolButton;

namespace quantscope {

class CardEffect;
class SchemeEditor;

/// The controls and figures of the document's card at one index.
class SchemeCard : public QFrame {
    Q_OBJECT
public:
    SchemeCard(Document& document, const LiveResults& results, std::size_t index,
               QWidget* parent = nullptr);

    [[nodiscard]] CardEffect& effect() const { return *m_effect; }

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    void arrange();
    void addApplyMenu();
    void predict();
    void showMenu();
    void showSchemes();
    void showFigures();
    void showApplied();
    [[nodiscard]] bool exists() const { return m_index < m_document.cards().size(); }
    [[nodiscard]] bool isApplied(std::size_t layer) const;
    [[nodiscard]] LayerSchemes schemes() const;
    [[nodiscard]] std::optional<Refusal> refusal() const;

    Document& m_document;
    const LiveResults& m_results;
    std::size_t m_index;
    CardEffect* m_effect;
    QLabel* m_state;
    QBoxLayout* m_header = nullptr;
    QPushButton* m_apply;
    QAction* m_applyToCurrent = nullptr;
    QAction* m_applyToSelection = nullptr;
    QAction* m_applyToAll = nullptr;
    QAction* m_useNearest = nullptr;
    QToolButton* m_remove;
    SchemeEditor* m_weights;
    SchemeEditor* m_activations;
    QLabel* m_weightFigures;
    QLabel* m_activationFigures;
    std::array<std::pair<QBoxLayout*, QBoxLayout*>, 2> m_rows{}; ///< Each with its caption.
    bool m_isMenuOpen = false;
};

} // namespace quantscope
