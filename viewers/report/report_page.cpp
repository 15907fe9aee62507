#include "viewers/report/report_page.h"

#include "engine/plan/recipe_file.h"
#include "engine/report/answer_text.h"
#include "viewers/graph/graph_picture.h"
#include "viewers/kit/theme.h"
#include "viewers/kit/words.h"
#include "viewers/report/plot_picture.h"

#include <QCoreApplication>

namespace quantscope {
namespace {

struct Page {
    Q_DECLARE_TR_FUNCTIONS(Page)
};

constexpr const char* style = R"(
body { margin: 0; background: #f1f2f4; color: #1c2026; font: 15px/1.5 Inter, system-ui, sans-serif }
main { max-width: 1100px; margin: auto; padding: 28px 20px 48px }
h1 { margin: 0; font-size: 28px; overflow-wrap: anywhere }
h2 { margin: 34px 0 10px; font-size: 19px }
.quiet, th { color: #5f6670 }
.figures { display: grid; grid-template-columns: repeat(auto-fill, minmax(240px, 1fr)); gap: 12px;
  margin: 18px 0 }
.figures div, .box, pre { background: #fff; border: 1px solid #dcdfe3; border-radius: 8px }
.figures div { padding: 10px 16px }
.figures b { display: block; font-size: 21px; font-weight: 600; white-space: nowrap }
.box, pre { overflow-x: auto }
pre { padding: 12px 16px; font-size: 13px }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: 5px 12px; text-align: left; overflow-wrap: anywhere }
th { font-weight: 500; white-space: nowrap }
td { border-top: 1px solid #eceef0 }
td:not(.number) { min-width: 4.5em }
.number { text-align: right; white-space: nowrap }
.texts th { width: 7em }
mark { background: #ffcd91 }
img { display: block; width: 100% }
.graph { max-height: 80vh; overflow: auto }
.graph img { width: auto; margin: auto }
)";

QString escaped(const QString& text)
{
    return text.toHtmlEscaped();
}

QString element(const QString& tag, const QString& text)
{
    return '<' + tag + '>' + escaped(text) + "</" + tag.section(' ', 0, 0) + ">\n";
}

/// A heading that starts with '>' makes a column of numbers.
QString table(const QStringList& headings, const QList<QStringList>& rows)
{
    const auto line = [&headings](const QString& tag, const QStringList& cells) {
        QString html = "<tr>";
        for (qsizetype i = 0; i < cells.size(); ++i) {
            const bool isNumber = headings[i].startsWith('>');
            html += element(tag + (isNumber ? " class=\"number\"" : ""),
                            tag == "th" && isNumber ? cells[i].mid(1) : cells[i])
                        .trimmed();
        }
        return html + "</tr>\n";
    };
    QString html = "<div class=\"box\"><table>\n" + line("th", headings);
    for (const QStringList& row : rows)
        html += line("td", row);
    return html + "</table></div>\n";
}

QString image(const QByteArray& file, const QString& description, const QString& type = "png")
{
    return "<img alt=\"" + escaped(description) + "\" src=\"data:image/" + type + ";base64,"
        + file.toBase64() + "\">\n";
}

QString summary(const Report& report)
{
    const Outcome& outcome = report.outcome;
    const auto figure = [](const QString& name, const QString& value) {
        return "<div>" + element("span class=\"quiet\"", name) + element("b", value) + "</div>\n";
    };
    QString html = "<div class=\"figures\">\n"
        + figure(Page::tr("Weights quantized"),
                 Page::tr("%1 of %2")
                     .arg(toQString(outcome.weights.percent()),
                          bytesText(outcome.weights.totalBytes)))
        + figure(Page::tr("Size"), sizeText(outcome.inputBytes, outcome.outputBytes))
        + figure(Page::tr("Layers quantized"),
                 Page::tr("%1 of %2").arg(outcome.plan.quantized.size()).arg(report.layers.size()));
    const Comparison found = outcome.comparison.value_or(Comparison());
    const Verdict verdict = outcome.verdict();
    html += figure(Page::tr("Verdict"), toQString(nameOf(verdict.grade)));
    if (const std::optional<Latency>& latency = outcome.latency)
        html += figure(Page::tr("Speed"), Page::tr("%1× float's").arg(latency->speed(), 0, 'f', 2));
    if (!found.task.headline.empty() && !found.top1)
        html += figure(Page::tr("Task: %1").arg(toQString(nameOf(found.task.kind))),
                       toQString(found.task.headline));
    if (const std::optional<Sqnr> worst = found.worstSqnr())
        html += figure(Page::tr("Lowest output SQNR"), toQString(*worst));
    for (const auto& [each, value] : figuresOf(found)) {
        QString label = toQString(concat(infoOf(each).label));
        label.front() = label.front().toUpper();
        if (each != Figure::Sqnr)
            html += figure(label, toQString(describe(each, value)));
    }
    if (found.top1)
        html += figure(Page::tr("Top-1"), top1Text(found.top1->floatModel, found.top1->quantized));
    html += "</div>\n"
        + element("p class=\"quiet\"",
                  outcome.comparison
                      ? Page::tr("Run %1, by %2, on %3.")
                            .arg(toQString(describe(found.execution)),
                                 toQString(found.runtime.description()),
                                 toQString(found.describeSamples()))
                      : Page::tr("There was no data, so the outputs were not measured."));
    html +=
        element("p",
                toQString(outcome.comparison ? concat(describeTask(found.task), ' ', verdict.reason)
                                             : verdict.reason));
    html += element(
        "p",
        toQString(describeOldestRuntime(outcome.oldestRuntime, outcome.plan.destination.target)));
    for (const std::string& warning : report.warnings)
        html += element("p", toQString(warning));
    QList<QStringList> rows;
    for (const auto& [name, agreement] : found.outputs) {
        const std::optional<double> cosine = agreement.cosine();
        rows.append({toQString(name), toQString(describeOutput(agreement)),
                     cosine ? QString::number(*cosine, 'f', 6) : "–"});
    }
    for (const DiscreteAgreement& output : found.discreteOutputs)
        rows.append({toQString(output.name), toQString(describeOutput(output)), "–"});
    return rows.isEmpty()
        ? html
        : html + table({Page::tr("Output"), Page::tr(">SQNR"), Page::tr(">Cosine")}, rows);
}

QString textRows(const QString& name, const TextPair& texts)
{
    const auto row = [](const QString& heading, const std::vector<MarkedToken>& pieces) {
        QString html = "<tr>" + element("th", heading) + "<td>";
        for (const auto& [text, isChanged] : pieces)
            html +=
                isChanged ? element("mark", toQString(text)).trimmed() : escaped(toQString(text));
        return html + "</td></tr>\n";
    };
    return element("p", (Page::tr("Sample %1. ").arg(name) + toQString(texts.parting)).trimmed())
        + "<div class=\"box\"><table class=\"texts\">\n"
        + (texts.transcript.empty() ? "" : row(Page::tr("Transcript"), {{texts.transcript}}))
        + row(Page::tr("Float"), texts.pieces[0]) + row(Page::tr("Quantized"), texts.pieces[1])
        + "</table></div>\n";
}

QString changedTexts(const Report& report)
{
    const Comparison found = report.outcome.comparison.value_or(Comparison());
    QString html;
    for (const SampleResult& sample : found.worstSamples) {
        if (sample.texts && hasChangedText(sample))
            html += textRows(toQString(nameOrNumberOf(sample)), *sample.texts);
    }
    return html.isEmpty() ? html : element("h2", Page::tr("The texts that changed most")) + html;
}

QString harmSection(const Report& report)
{
    if (report.harm.empty())
        return {};
    QList<QStringList> rows;
    for (const QuantizerHarm& harm : report.harm)
        rows.append({percentText(harm.share), harm.noise ? toQString(harm.noise->sqnr()) : "–",
                     toQString(report.layers[harm.layer].id), toQString(nameOf(harm.kind)),
                     toQString(harm.scheme, schemeRoleOf(harm.kind)), toQString(harm.tensor)});
    QString html =
        element("h2", Page::tr("Harm by quantizer"))
        + element(
            "p class=\"quiet\"",
            Page::tr(
                "These are the most harmful ones. Their figures are predicted, and not measured."))
        + table({Page::tr(">Share"), Page::tr(">SQNR with it alone"), Page::tr("Layer"),
                 Page::tr("Kind"), Page::tr("Scheme"), Page::tr("Tensor")},
                rows);
    if (const std::optional<TensorScene>& scene = report.worstTensor) {
        const QString title = rows.front().at(2) + ": " + rows.front().at(3);
        html += element("h2", Page::tr("The most harmful tensor"))
            + image(tensorPicture(title, *scene, schemeRoleOf(report.harm.front().kind)),
                    Page::tr("%1, in float and quantized, and the difference").arg(title));
    }
    return html;
}

QString layerTable(const Report& report)
{
    const auto sqnrOf = [](const TensorGlance& tensor) {
        return tensor.sqnr ? toQString(*tensor.sqnr) : "–";
    };
    QList<QStringList> rows;
    for (const auto& [id, op, schemes, glance] : report.layers)
        rows.append(
            {QString::number(rows.size() + 1), toQString(id), toQString(op),
             toQString(schemes.weights, Role::Weight), sqnrOf(glance.weight),
             toQString(schemes.activations, Role::Activation), sqnrOf(glance.input),
             glance.floatBytes == 0 ? "–" : sizeText(glance.floatBytes, glance.storedBytes)});
    return table({">#", Page::tr("Layer"), Page::tr("Operator"), Page::tr("Weights"),
                  Page::tr(">SQNR"), Page::tr("Input"), Page::tr(">SQNR"), Page::tr(">Size")},
                 rows);
}

QString remarks(const QString& heading, const std::vector<Skipped>& entries)
{
    QList<QStringList> rows;
    for (const auto& [id, reason] : entries)
        rows.append({toQString(id), toQString(reason)});
    return rows.isEmpty()
        ? QString()
        : element("h2", heading) + table({Page::tr("Where"), Page::tr("Why")}, rows);
}

QString recovery(const Report& report)
{
    const std::vector<RecoveryNote>& notes = report.outcome.recovery;
    if (notes.empty())
        return {};
    QString html =
        element("h2", Page::tr("Recovery")) + element("p", toQString(summaryOf(notes) + '.'));
    const std::optional<Sqnr> before = report.unrecovered.value_or(Comparison()).worstSqnr();
    const std::optional<Sqnr> after = report.outcome.comparison.value_or(Comparison()).worstSqnr();
    if (before && after)
        html +=
            element("p",
                    Page::tr("The lowest output SQNR is %1 without these steps, and %2 with them.")
                        .arg(toQString(*before), toQString(*after)));
    QList<QStringList> rows;
    for (const RecoveryNote& note : notes)
        rows.append({toQString(note.id), toQString(nameOf(note.step)),
                     note.isApplied ? Page::tr("yes") : Page::tr("no"), toQString(note.change("→")),
                     toQString(note.detail)});
    return html
        + table({Page::tr("Layer"), Page::tr("Step"), Page::tr("Applied"),
                 Page::tr(">SQNR of its result"), Page::tr("How or why")},
                rows);
}

QString graphSection(const Report& report)
{
    constexpr std::size_t mostBoxes = 3000;
    if (!report.outline)
        return {};
    const QString heading = element("h2", Page::tr("The graph"));
    if (report.layout.items.size() > mostBoxes)
        return heading
            + element("p",
                      Page::tr("It has too many nodes to be drawn here. The window's Graph page "
                               "shows it."));
    std::vector<std::optional<double>> bytes;
    bytes.reserve(report.layers.size());
    for (const ReportedLayer& layer : report.layers)
        bytes.push_back(layer.glance.storedBytes > 0
                            ? std::optional<double>(layer.glance.storedBytes)
                            : std::nullopt);
    const GraphScene scene{std::make_shared<LaidOutGraph>(report.outline, report.layout),
                           report.formats, Colouring::Bytes, sumOverBlocks(*report.outline, bytes)};
    return heading + "<div class=\"box graph\">"
        + image(graphSvg(scene, paletteFor(false)),
                Page::tr("The model's graph, with the format of each edge"), "svg+xml")
        + "</div>\n";
}

QString plots(const Report& report)
{
    if (report.layers.empty())
        return {};
    ModelGlance model{.hasData = report.isCalibrated};
    for (const ReportedLayer& layer : report.layers) {
        model.names << toQString(layer.id);
        model.layers.emplace_back(layer.glance);
    }
    QString html = element("h2", Page::tr("The whole model"))
        + image(overviewPicture(model), Page::tr("The magnitudes, SQNR and size of every layer"));
    if (!report.worst.empty())
        html += element("h2", Page::tr("The layers with the lowest SQNR"));
    for (const auto& [layer, analysis] : report.worst) {
        const QString title =
            QString("%1  %2").arg(layer + 1).arg(toQString(report.layers[layer].id));
        html += image(layerPicture(title, {analysis}),
                      Page::tr("Weights, activations, scales and error of layer %1").arg(title));
    }
    return html;
}

} // namespace

std::string reportPage(const Report& report)
{
    const QString name = toQString(report.modelName);
    const Destination destination = report.recipe.destination();
    return ("<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n<meta "
            "name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src "
            "data:; style-src 'unsafe-inline'\">\n"
            + element("title", Page::tr("%1 – quantization report").arg(name)) + "<style>" + style
            + "</style></head><body><main>\n" + element("h1", name)
            + element("div class=\"quiet\"",
                      Page::tr("Quantized by QuantScope for %1, with %2")
                          .arg(toQString(titleOf(destination.target)),
                               toQString(titleOf(destination.form))))
            + summary(report) + changedTexts(report) + harmSection(report) + graphSection(report)
            + plots(report) + element("h2", Page::tr("Layers")) + layerTable(report)
            + remarks(Page::tr("Left in float"), report.outcome.plan.skipped)
            + remarks(Page::tr("Notes"), report.outcome.plan.notes) + recovery(report)
            + element("h2", Page::tr("Recipe"))
            + element("pre", QString::fromStdString(toJson(report.recipe)))
            + "</main></body></html>\n")
        .toStdString();
}

} // namespace quantscope
