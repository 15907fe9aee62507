#include "ui/dialogs/state_options.h"

#include "ui/widgets/labels.h"
#include "viewers/kit/words.h"

#include <QComboBox>
#include <QFormLayout>

#include <algorithm>

namespace quantscope {

StateOptions::StateOptions(const Graph& graph, const StateLinks& start, QWidget* parent)
    : QScrollArea(parent)
{
    auto* content = new QWidget;
    auto* form = new QFormLayout(content);
    form->setContentsMargins({});
    for (const ValueInfo& input : graph.inputs) {
        StateLinks choices;
        for (const ValueInfo& output : graph.outputs) {
            if (graph.inputs.size() > 1 && couldBeLinked(input, output))
                choices.push_back({input.name, output.name});
        }
        if (choices.empty())
            continue;
        auto* box = new QComboBox;
        box->setObjectName(QString("state%1").arg(m_rows.size()));
        box->setAccessibleName(tr("Source of %1").arg(toQString(input.name)));
        box->setToolTip(
            tr("An input that is state gets what an output held after the sample before, "
               "so errors build up as they will in use."));
        box->addItem(tr("from the data"));
        for (const StateLink& link : choices) {
            box->addItem(tr("from the output %1").arg(toQString(link.output)));
            if (std::ranges::count(start, link) > 0)
                box->setCurrentIndex(box->count() - 1);
        }
        form->addRow(plainLabel(toQString(input.name)), box);
        m_rows.push_back({box, std::move(choices)});
    }
    setWidget(content);
    setWidgetResizable(true);
    setFrameShape(QFrame::NoFrame);
    setFocusPolicy(Qt::NoFocus);
    setFixedHeight(std::min(content->sizeHint().height(), 8 * fontMetrics().height()));
}

StateLinks StateOptions::links() const
{
    StateLinks links;
    for (const auto& [box, choices] : m_rows) {
        if (box->currentIndex() > 0)
            links.push_back(choices.at(box->currentIndex() - 1));
    }
    return links;
}

} // namespace quantscope
