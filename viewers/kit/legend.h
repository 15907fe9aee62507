#pragma once

#include <QWidget>

#include <vector>

namespace quantscope {

/// A row of colour chips, each with a text.
class Legend : public QWidget {
public:
    struct Entry {
        int slot;
        QString text;
        QString unit; ///< Where room is short, only the last entry shows its unit.
    };

    explicit Legend(QWidget* parent = nullptr);

    void setEntries(std::vector<Entry> entries);
    [[nodiscard]] const std::vector<Entry>& entries() const { return m_entries; }
    [[nodiscard]] QSize sizeHint() const override;

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    [[nodiscard]] QStringList texts(bool brief) const;
    [[nodiscard]] int widthOf(const QStringList& texts) const;

    std::vector<Entry> m_entries;
};

} // namespace quantscope
