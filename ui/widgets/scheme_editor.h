#pragma once

#include "engine/quant/scheme.h"

#include <QWidget>

#include <array>

class QComboBox;
class QGridLayout;
class QMenu;
class QToolButton;

namespace quantscope {

/// Four boxes that spell one Scheme: format, granularity, symmetry and range method. A menu has the
/// rest.
class SchemeEditor : public QWidget {
    Q_OBJECT
public:
    /// Why a scheme cannot be exported; empty if it can.
    using Objection = std::function<QString(const Scheme&)>;

    explicit SchemeEditor(Role role, QWidget* parent = nullptr);

    /// The formats to choose among. It starts with `formats()`.
    void offer(std::span<const FormatInfo> choices);

    /// Emits nothing.
    void setScheme(const Scheme& scheme);
    [[nodiscard]] Scheme scheme() const;

    /// Choices that it objects to are greyed, with the reason. They can still be made, to be
    /// inspected.
    void setObjection(Objection objection) { m_objection = std::move(objection); }

    /// Two rows of two boxes, in place of one of four.
    void setFolded(bool folded);
    [[nodiscard]] int unfoldedWidth() const;

signals:
    void edited();

private:
    enum Box { FormatBox, GranularityBox, SymmetryBox, MethodBox };

    void choose(Box box, const QString& part);
    void markChoices(Box box);
    void fillMenu();
    void setPart(const QString& part);
    void ask(const QString& title, const QString& question, const QString& start,
             const std::function<Scheme(const std::string&)>& read);
    void askForPart(const QString& kind);
    [[nodiscard]] static QString labelFor(const QString& part);

    Role m_role;
    Scheme m_scheme;
    Objection m_objection;
    std::array<QComboBox*, 4> m_boxes{};
    QToolButton* m_more;
    QMenu* m_menu;
    QGridLayout* m_grid;
};

} // namespace quantscope
