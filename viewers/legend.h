#pragma once

#include <QWidget>

#include <vector>

namespace quantscope {

/// A row of colour chips, each with a text, which is cut short where room is lacking.
class Legend : public QWidget {
public:
    struct Entry {
        int slot;
        QString text;
    };

    explicit Legend(QWidget* parent = nullptr);

    void setEntries(std::vector<Entry> entries);
    [[nodiscard]] const std::vector<Entry>& entries() const { return m_entries; }
    [[nodiscard]] QSize sizeHint() const override;

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    [[nodiscard]] int widthOf(const Entry& entry) const;

    std::vector<Entry> m_entries;
};

} // namespace quantscope
