#include "ui/pages/quantized_page.h"

#include "ui/widgets/airy_rows.h"
#include "ui/widgets/labels.h"
#include "ui/widgets/path_field.h"
#include "ui/widgets/saving.h"
#include "viewers/kit/plot_frame.h"
#include "viewers/kit/plot_view.h"
#include "viewers/kit/words.h"
#include "viewers/layer/file_plots.h"

#include <QGridLayout>
#include <QHeaderView>
#include <QPushButton>
#include <QTreeWidget>

namespace quantscope {

QuantizedPage::QuantizedPage(Document& document, QWidget* parent)
    : QWidget(parent)
    , m_document(document)
    , m_summary(yielding(wrapped(plainLabel({}, "quantizedSummary"))))
    , m_work(new QPushButton(tr("Quantize Its Float Layers")))
    , m_table(new QTreeWidget)
    , m_plots{new PlotView, new PlotView}
{
    auto* add = new QPushButton(tr("Add the Float Model…"));
    add->setObjectName("addFloatModel");
    m_work->setObjectName("quantizeRest");
    m_table->setObjectName("quantizedLayers");
    m_table->setAccessibleName(tr("Layers of the quantized file"));
    m_table->setHeaderLabels({tr("Layer"), tr("Op"), tr("Weights"), tr("Input"), tr("Codes in use"),
                              tr("At limits"), tr("Scales"), tr("Sums")});
    m_table->headerItem()->setToolTip(
        5, tr("The share of the weights that have the least or the greatest code"));
    m_table->headerItem()->setToolTip(
        7, tr("Whether the layer's sums may saturate on an x86 CPU without VNNI"));
    m_table->setItemDelegate(new AiryRows(this));
    m_table->setRootIsDecorated(false);
    m_table->setUniformRowHeights(true);
    m_table->setAlternatingRowColors(true);
    m_table->setTextElideMode(Qt::ElideMiddle);
    m_table->header()->setStretchLastSection(false);
    m_table->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    m_table->header()->setSectionResizeMode(0, QHeaderView::Stretch);
    offerAsCsv(*m_table, tr("Save as CSV…"), document);

    auto* top = new QHBoxLayout;
    top->addWidget(m_summary, 1);
    top->addWidget(m_work);
    top->addWidget(add);
    auto* grid = new QGridLayout(this);
    grid->setContentsMargins(8, 8, 8, 2);
    grid->addLayout(top, 0, 0, 1, 2);
    grid->addWidget(m_table, 1, 0, 2, 1);
    for (int row = 1; const auto& [title, name] :
                      {std::pair(tr("Codes in use"), "fileCodes"), {tr("Scales"), "fileScales"}}) {
        auto* frame = new PlotFrame(title);
        m_plots.at(row - 1)->setObjectName(name);
        frame->row()->addWidget(m_plots.at(row - 1));
        grid->addWidget(frame, row, 1);
        grid->setRowStretch(row++, 1);
    }
    grid->setColumnStretch(0, 3);
    grid->setColumnStretch(1, 2);
    PlotFrame::makeStage(*this);

    connect(&document, &Document::modelChanged, this, &QuantizedPage::fill);
    connect(m_table, &QTreeWidget::currentItemChanged, this, &QuantizedPage::showLayer);
    connect(m_work, &QPushButton::clicked, this, &QuantizedPage::workRequested);
    connect(add, &QPushButton::clicked, this, [this] {
        FileQuestion{FileQuestion::Kind::OpenFile, tr("Add the Float Model"),
                     tr("Models (*.onnx *.gguf);;All files (*)"),
                     m_document.modelPath().parent_path()}
            .ask(window(), [this](const Path& path) { m_document.addFloatModel(path); });
    });
}

void QuantizedPage::fill()
{
    m_table->clear();
    const std::vector<FileLayer>& layers = m_document.quantizedLayers();
    for (const FileLayer& each : layers) {
        QStringList cells{toQString(each.layer.id), toQString(each.layer.op),
                          each.weights.isNone() ? tr("float")
                                                : toQString(each.weights, Role::Weight),
                          toQString(each.inputText())};
        if (each.hasCodes())
            cells << percentText(each.codesInUse) << percentText(each.atLimits)
                  << (each.scaleCount == 1 ? shortNumber(each.scaleRange.lower)
                                           : toQString(each.scaleRange))
                  << (each.maySaturate ? tr("may saturate") : QString());
        (new QTreeWidgetItem(m_table, cells))->setToolTip(0, asToolTip(cells.front()));
    }
    m_table->setColumnHidden(m_table->columnCount() - 1,
                             std::ranges::none_of(layers, &FileLayer::maySaturate));
    m_table->setCurrentItem(m_table->topLevelItem(0));
    m_work->setHidden(m_document.layers().empty() || m_document.isGguf());
    m_summary->setText(tr("%1 With the float model that it was made from, you can see its errors.")
                           .arg(toQString(describeQuantizedLayers(layers))));
}

void QuantizedPage::showLayer()
{
    const auto row = static_cast<std::size_t>(m_table->currentIndex().row());
    if (row >= m_document.quantizedLayers().size())
        return;
    m_plots[0]->setPlot(codesPlot(m_document.quantizedLayers()[row]));
    m_plots[1]->setPlot(scalesPlot(m_document.quantizedLayers()[row]));
}

} // namespace quantscope
