#pragma once

#include <QFrame>

class QHBoxLayout;
class QLabel;

namespace quantscope {

class Legend;

/// A rounded box, with a title and a legend over a row of plots.
class PlotFrame : public QFrame {
public:
    explicit PlotFrame(const QString& title, QWidget* parent = nullptr);

    [[nodiscard]] QLabel* title() const { return m_title; }
    [[nodiscard]] Legend* legend() const { return m_legend; }
    [[nodiscard]] QHBoxLayout* header() const { return m_header; }
    [[nodiscard]] QHBoxLayout* row() const { return m_row; }

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QLabel* m_title;
    Legend* m_legend;
    QHBoxLayout* m_header;
    QHBoxLayout* m_row;
};

} // namespace quantscope
