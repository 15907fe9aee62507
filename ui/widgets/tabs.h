#pragma once

#include <QString>

#include <vector>

class QTabBar;
class QWidget;

namespace quantscope {

struct Tab {
    QString title;
    QString meaning;
    QWidget* page;
};

/// Pages under a row of tabs, with `beside` in the rest of that row.
[[nodiscard]] QWidget* tabbed(QTabBar* bar, const std::vector<Tab>& tabs,
                              QWidget* beside = nullptr);

} // namespace quantscope
