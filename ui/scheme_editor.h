#pragma once

#include "engine/quant/scheme.h"

#include <QWidget>

#include <array>

class QComboBox;
class QGridLayout;

namespace quantscope {

/// Four boxes that spell one Scheme: format, granularity, symmetry and range method.
class SchemeEditor : public QWidget {
    Q_OBJECT
public:
    explicit SchemeEditor(Role role, QWidget* parent = nullptr);

    /// Emits nothing.
    void setScheme(const Scheme& scheme);
    [[nodiscard]] Scheme scheme() const;

    /// Two rows of two boxes, in place of one of four.
    void setFolded(bool folded);
    [[nodiscard]] int unfoldedWidth() const;

signals:
    void edited();

private:
    enum Box { FormatBox, GranularityBox, SymmetryBox, MethodBox };

    void choose(Box box, const QString& part);
    void onChosen(Box box);
    void askForNumber(Box box);
    [[nodiscard]] static QString labelFor(const QString& part);

    Role m_role;
    Scheme m_scheme;
    std::array<QComboBox*, 4> m_boxes{};
    QGridLayout* m_grid;
};

} // namespace quantscope
