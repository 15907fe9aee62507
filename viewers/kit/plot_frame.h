#pragma once

#include <QFrame>
#include <QPointer>

class QHBoxLayout;
class QLabel;
class QToolButton;

namespace quantscope {

class Legend;

/// A rounded box, with a title and a legend over a row of plots. Within a stage, it has a button
/// that lets it fill that.
class PlotFrame : public QFrame {
    Q_OBJECT
public:
    explicit PlotFrame(const QString& title, QWidget* parent = nullptr);

    /// A frame fills the nearest stage around it. Without `isStage`, none in the widget does.
    static void makeStage(QWidget& widget, bool isStage = true);

    [[nodiscard]] QLabel* title() const { return m_title; }
    [[nodiscard]] Legend* legend() const { return m_legend; }
    [[nodiscard]] QHBoxLayout* header() const { return m_header; }
    [[nodiscard]] QHBoxLayout* row() const { return m_row; }

    [[nodiscard]] bool isFilling() const { return m_cover != nullptr; }
    void setFilling(bool fills);

protected:
    void paintEvent(QPaintEvent* event) override;
    void showEvent(QShowEvent* event) override;
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    [[nodiscard]] QWidget* stage() const;
    void moveOnto(QWidget& stage);
    void moveBack();

    QLabel* m_title;
    Legend* m_legend;
    QHBoxLayout* m_header;
    QHBoxLayout* m_row;
    QToolButton* m_fill;
    QPointer<QWidget> m_cover;   ///< While it fills the stage, it lies on this,
    QPointer<QWidget> m_standIn; ///< and this keeps its place.
};

} // namespace quantscope
