#include "ui/widgets/tabs.h"

#include <QBoxLayout>
#include <QStackedWidget>
#include <QTabBar>

namespace quantscope {

QWidget* tabbed(QTabBar* bar, const std::vector<Tab>& tabs, QWidget* beside)
{
    auto* stack = new QStackedWidget;
    for (const Tab& tab : tabs) {
        bar->setTabToolTip(bar->addTab(tab.title), tab.meaning);
        stack->addWidget(tab.page);
    }
    bar->setDrawBase(false);
    bar->setExpanding(false);
    QObject::connect(bar, &QTabBar::currentChanged, stack, &QStackedWidget::setCurrentIndex);
    auto* row = new QHBoxLayout;
    row->setSpacing(16);
    row->addWidget(bar);
    if (beside != nullptr)
        row->addWidget(beside, 1);
    auto* whole = new QWidget;
    auto* layout = new QVBoxLayout(whole);
    layout->setContentsMargins({});
    layout->addLayout(row);
    layout->addWidget(stack, 1);
    return whole;
}

} // namespace quantscope
