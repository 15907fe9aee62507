#include "viewers/answers/answer_view.h"

#include "engine/data/image_input.h"
#include "viewers/answers/picture_panel.h"
#include "viewers/kit/legend.h"
#include "viewers/kit/plot_frame.h"
#include "viewers/kit/plot_links.h"
#include "viewers/kit/plot_view.h"
#include "viewers/kit/words.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QLabel>
#include <QTextBrowser>
#include <QTreeWidget>

namespace quantscope {
namespace {

struct Answering {
    Q_DECLARE_TR_FUNCTIONS(Answering)
};

QString modelName(std::size_t model)
{
    return model == 0 ? Answering::tr("Float") : Answering::tr("Quantized");
}

PlotFrame* framed(const QString& title, QWidget* content)
{
    auto* frame = new PlotFrame(title);
    frame->row()->addWidget(content);
    return frame;
}

QLabel* caption(const QString& text)
{
    auto* label = new QLabel(text);
    label->setTextFormat(Qt::PlainText);
    label->setWordWrap(true);
    label->setForegroundRole(QPalette::PlaceholderText);
    return label;
}

QWidget* classList(const std::vector<RankedClass>& classes, bool hasChanged)
{
    auto* list = new QTreeWidget;
    list->setColumnCount(2);
    list->setHeaderHidden(true);
    list->setRootIsDecorated(false);
    list->setFrameShape(QFrame::NoFrame);
    list->setSelectionMode(QAbstractItemView::NoSelection);
    list->header()->setStretchLastSection(false);
    list->header()->setSectionResizeMode(0, QHeaderView::Stretch);
    list->setColumnWidth(1, list->fontMetrics().horizontalAdvance("<00.0%") + 12);
    for (const RankedClass& each : classes) {
        auto* item = new QTreeWidgetItem(
            list,
            {toQString(each.name) + (each.isLabel ? Answering::tr("  ✓ label") : ""),
             percentText(each.chance)});
        item->setSizeHint(0, {0, list->fontMetrics().height() + 9});
        item->setTextAlignment(1, Qt::AlignRight | Qt::AlignVCenter);
    }
    QFont strong = list->font();
    strong.setWeight(QFont::DemiBold);
    for (int column = 0; column < 2; ++column) {
        list->topLevelItem(0)->setFont(column, strong);
        if (hasChanged)
            list->topLevelItem(0)->setBackground(column, QColor(255, 138, 0, 80));
    }
    list->setFixedHeight((static_cast<int>(classes.size()) * (list->fontMetrics().height() + 9))
                         + 6);
    return list;
}

QWidget* tokenText(const std::vector<MarkedToken>& tokens)
{
    auto* view = new QTextBrowser;
    view->setFrameShape(QFrame::NoFrame);
    view->setTabChangesFocus(true);
    view->document()->setDocumentMargin(8);
    QTextCursor end(view->document());
    for (const MarkedToken& token : tokens) {
        QTextCharFormat format;
        if (token.isChanged)
            format.setBackground(QColor(255, 138, 0, 110));
        end.insertText(QString::fromStdString(token.text).replace('\n', "↵"), format);
    }
    return view;
}

/// Adds a box of four lines for a text that neither model has made.
void addGivenText(const QString& title, const char* name, const std::string& text,
                  QVBoxLayout& column)
{
    QWidget* view = tokenText({{text}});
    view->setObjectName(name);
    view->setFixedHeight((4 * view->fontMetrics().lineSpacing()) + 16);
    column.addWidget(framed(title, view));
}

void addPictures(const PicturePair& pair, bool areMaps, QVBoxLayout& column)
{
    auto* row = new QHBoxLayout;
    for (std::size_t model = 0; model < 2; ++model)
        row->addWidget(framed(modelName(model), new PicturePanel(pair.pictures.at(model), areMaps)),
                       1);
    row->addWidget(framed(Answering::tr("Difference"), new PicturePanel(pair.difference, areMaps)),
                   1);
    column.addLayout(row, 3);
    column.addWidget(caption(toQString(pair.meaning)));
}

void addCurves(const OutputPair& output, QVBoxLayout& column)
{
    const auto seriesOf = [](int slot, const QString& name, const std::vector<double>& values) {
        PlotSeries series{.slot = slot, .start = -0.5, .values = values, .name = name};
        std::ranges::replace_if(series.values, [](double each) { return std::isinf(each); }, NAN);
        return series;
    };
    std::vector<double> errors = output.curves[1];
    std::ranges::transform(errors, output.curves[0], errors.begin(), std::minus());
    auto* links = new PlotLinks(column.parentWidget());
    const auto add = [&](const QString& title, const QString& yLabel,
                         std::vector<PlotSeries> series) {
        auto* plot = new PlotView;
        PlotFrame* frame = framed(title, plot);
        std::vector<Legend::Entry> entries;
        entries.reserve(series.size());
        for (const PlotSeries& each : series)
            entries.push_back({each.slot, each.name});
        frame->legend()->setEntries(std::move(entries));
        plot->setPlot({.kind = PlotData::Kind::PerChannel,
                       .xLabel = Answering::tr("element"),
                       .yLabel = yLabel,
                       .link = "elements",
                       .series = std::move(series)});
        links->add(plot);
        column.addWidget(frame, 2);
    };
    add(Answering::tr("Both outputs"), Answering::tr("value"),
        {seriesOf(1, modelName(0), output.curves[0]), seriesOf(0, modelName(1), output.curves[1])});
    add(Answering::tr("Difference"), Answering::tr("quantized − float"),
        {seriesOf(recipeSlot, Answering::tr("SQNR %1").arg(toQString(output.sqnr)), errors)});
}

void addTaskView(const SampleAnswer& answer, const std::optional<Picture>& input,
                 QVBoxLayout& column)
{
    if (answer.pictures) {
        addPictures(*answer.pictures, false, column);
        return;
    }
    const std::optional<TextPair>& texts = answer.sample.texts;
    if (texts && !texts->transcript.empty())
        addGivenText(Answering::tr("Transcript"), "transcript", texts->transcript, column);
    auto* row = new QHBoxLayout;
    for (std::size_t model = 0; model < 2; ++model) {
        QWidget* content = nullptr;
        if (answer.boxes) {
            auto* panel = new PicturePanel(input.value_or(Picture{1, 1, 1, {128}}));
            panel->setBoxes(answer.boxes->at(model),
                            model == 0 ? Answering::tr("lost") : Answering::tr("new"));
            content = panel;
        } else if (texts) {
            content = tokenText(texts->pieces.at(model));
        } else if (answer.tokens[0].empty()) {
            content = classList(answer.classes.at(model), answer.sample.changedShare > 0);
        } else {
            content = tokenText(answer.tokens.at(model));
        }
        content->setObjectName(model == 0 ? "floatAnswer" : "quantizedAnswer");
        row->addWidget(framed(modelName(model), content), 1);
    }
    column.addLayout(row, answer.classes[0].empty() ? 3 : 0);
    if (answer.boxes)
        column.addWidget(caption(Answering::tr(
            "Blue boxes are kept. Orange ones are lost on the left, and new on the right.")));
    else if (texts)
        column.addWidget(caption(
            (Answering::tr("The words that differ are marked. ") + toQString(texts->parting))
                .trimmed()));
    else if (!answer.tokens[0].empty())
        column.addWidget(caption(Answering::tr(
            "The best guess at each position of the input. Those that differ are marked.")));
    else if (!input)
        column.addStretch(1);
}

} // namespace

bool hasTaskView(const SampleAnswer& answer)
{
    return !answer.classes[0].empty() || answer.boxes || !answer.tokens[0].empty()
        || answer.pictures || answer.sample.texts;
}

QWidget* makeAnswerView(const SampleAnswer& answer, std::optional<std::size_t> output, bool isBgr)
{
    auto* view = new QWidget;
    auto* column = new QVBoxLayout(view);
    column->setContentsMargins({});
    column->setSpacing(8);

    std::optional<Picture> input;
    for (const Tensor& tensor : answer.sample.inputs)
        input = input ? input : pictureOf(tensor, isBgr);
    if (!answer.text.empty()) {
        addGivenText(Answering::tr("Input"), "inputText", answer.text, *column);
    } else if (input && (output || !answer.boxes)) {
        column->addWidget(framed(Answering::tr("Input"), new PicturePanel(*input)), output ? 1 : 2);
    }

    if (!output)
        addTaskView(answer, input, *column);
    else if (const OutputPair& pair = answer.outputs.at(*output); pair.maps)
        addPictures(*pair.maps, true, *column);
    else if (pair.absence.empty())
        addCurves(pair, *column);
    else
        column->addWidget(caption(toQString(pair.absence)), 3, Qt::AlignCenter);
    return view;
}

} // namespace quantscope
