#include "viewers/graph/graph_scene.h"

#include "engine/outline/layer_names.h"
#include "viewers/kit/colors.h"
#include "viewers/kit/words.h"

#include <QCoreApplication>
#include <QPainter>
#include <QPainterPath>

namespace quantscope {
namespace {

struct Scene {
    Q_DECLARE_TR_FUNCTIONS(Scene)
};

constexpr double leastZoomForText = 0.42;
constexpr double leastZoomForCurves = 0.12;

QFont sized(QFont font, int pixels, bool isStrong = false)
{
    font.setPixelSize(pixels);
    font.setWeight(isStrong ? QFont::DemiBold : QFont::Normal);
    font.setHintingPreference(QFont::PreferNoHinting); // Text then keeps its width at every zoom.
    return font;
}

class ScenePainter {
public:
    ScenePainter(QPainter& painter, const GraphScene& scene, const QRectF& visible, double zoom,
                 const QPalette& palette)
        : m_painter(painter)
        , m_scene(scene)
        , m_items(scene.graph->outline->items)
        , m_layout(scene.graph->layout)
        , m_visible(visible.adjusted(-60, -20, 60, 20))
        , m_zoom(zoom)
        , m_palette(palette)
        , m_peak(scene.peak())
    {
    }

    void paint()
    {
        m_painter.setRenderHint(QPainter::Antialiasing, m_zoom >= leastZoomForCurves);
        forVisible(true, &ScenePainter::paintFrame);
        for (const PlacedEdge& edge : m_layout.edges)
            paintEdge(edge);
        forVisible(false, &ScenePainter::paintBox);
        if (m_zoom < leastZoomForText)
            return;
        forVisible(true, &ScenePainter::paintTitle);
        for (const PlacedEdge& edge : m_layout.edges)
            paintFormat(edge);
    }

private:
    void forVisible(bool isOpen, void (ScenePainter::*step)(std::size_t, const QRectF&))
    {
        for (std::size_t place = 0; place < m_layout.items.size(); ++place) {
            const QRectF area = toRect(m_layout.items[place].area);
            if (m_layout.items[place].isOpen == isOpen && area.intersects(m_visible))
                (this->*step)(place, area);
        }
    }

    [[nodiscard]] QPen outlineOf(std::size_t place, double ink) const
    {
        if (m_scene.marked.contains(place) || m_scene.fed.contains(place))
            return {m_palette.color(QPalette::Active, QPalette::Link), std::max(2.5, 1.5 / m_zoom),
                    m_scene.marked.contains(place) ? Qt::SolidLine : Qt::DotLine};
        return {inkColor(m_palette, ink), 0};
    }

    [[nodiscard]] EdgeFormat formatOf(const PlacedEdge& edge) const
    {
        return m_scene.formats.edges.empty() ? EdgeFormat() : m_scene.formats.edges[edge.edge];
    }

    [[nodiscard]] std::size_t integerNodesIn(std::size_t item) const
    {
        return m_scene.formats.integerNodes.empty() ? 0 : m_scene.formats.integerNodes[item];
    }

    void write(const QRectF& area, const QString& text, const QFont& font, double ink,
               Qt::Alignment alignment = Qt::AlignLeft)
    {
        m_painter.setFont(font);
        m_painter.setPen(inkColor(m_palette, ink));
        m_painter.drawText(area, static_cast<int>(alignment | Qt::AlignVCenter),
                           QFontMetricsF(font).elidedText(text, Qt::ElideLeft, area.width()));
    }

    void paintFrame(std::size_t place, const QRectF& area)
    {
        m_painter.setPen(outlineOf(place, 0.22));
        m_painter.setBrush(withAlpha(inkColor(m_palette, 1), 9));
        m_painter.drawRoundedRect(area, 8, 8);
    }

    void paintTitle(std::size_t place, const QRectF& area)
    {
        const QString title = "▾ " + toQString(m_items[m_layout.items[place].item].name);
        const QRectF room(
            area.left() + 6, area.top() + 4,
            std::min(QFontMetricsF(m_strong).horizontalAdvance(title) + 8, area.width() - 12),
            blockTitleHeight - 8);
        m_painter.fillRect(room, withAlpha(inkColor(m_palette, 0.035), 235));
        write(room.adjusted(3, 0, 0, 0), title, m_strong, 0.8);
    }

    void paintEdge(const PlacedEdge& edge)
    {
        const auto [top, bottom] = std::minmax(edge.route.front().y, edge.route.back().y);
        if (bottom < m_visible.top() || top > m_visible.bottom())
            return;
        const EdgeFormat format = formatOf(edge);
        const bool carriesCodes = !format.codes.empty() && !format.quantizes;
        const QColor color = carriesCodes ? integerColor(m_palette) : inkColor(m_palette, 0.42);
        m_painter.setPen(QPen(color, carriesCodes && m_zoom >= leastZoomForCurves ? 2.4 : 0));
        m_painter.setBrush(Qt::NoBrush);
        for (std::size_t i = 1; i < edge.route.size(); ++i) {
            const QPointF from(edge.route[i - 1].x, edge.route[i - 1].y);
            const QPointF to(edge.route[i].x, edge.route[i].y);
            if (std::max(from.y(), to.y()) < m_visible.top()
                || std::min(from.y(), to.y()) > m_visible.bottom())
                continue;
            if (from.x() == to.x() || m_zoom < leastZoomForCurves) {
                m_painter.drawLine(from, to);
                continue;
            }
            const QPointF pull(0, std::max(std::abs(to.y() - from.y()) / 2, 12.0));
            QPainterPath curve(from);
            curve.cubicTo(from + pull, to - pull, to);
            m_painter.drawPath(curve);
        }
        if (m_zoom < leastZoomForText)
            return;
        const QPointF tip(edge.route.back().x, edge.route.back().y);
        m_painter.setPen(Qt::NoPen);
        m_painter.setBrush(color);
        m_painter.drawPolygon(QPolygonF({tip, tip + QPointF(-3.5, -6), tip + QPointF(3.5, -6)}));
    }

    /// A conversion is a pill on the edge. Codes that pass unchanged have their name beside it.
    void paintFormat(const PlacedEdge& edge)
    {
        const QPointF tip(edge.route.back().x, edge.route.back().y);
        if (!m_visible.contains(tip)
            && !m_visible.contains(edge.route.front().x, edge.route.front().y))
            return;
        const EdgeFormat format = formatOf(edge);
        if (format.codes.empty())
            return;
        QString text = toQString(format.codes);
        if (format.quantizes)
            text.prepend(format.dequantizes ? "Q·DQ " : "Q ");
        else if (format.dequantizes)
            text = "DQ";
        const bool converts = format.quantizes || format.dequantizes;
        QRectF pill(0, 0, QFontMetricsF(m_tiny).horizontalAdvance(text) + 9, 13);
        const QPointF source(edge.route.front().x, edge.route.front().y);
        pill.moveCenter(converts ? tip + QPointF(0, -16)
                                 : source + QPointF((pill.width() / 2) + 2, 12));
        m_painter.setPen(QPen(integerColor(m_palette), 1));
        m_painter.setBrush(inkColor(m_palette, 0));
        if (converts)
            m_painter.drawRoundedRect(pill, 6.5, 6.5);
        else
            m_painter.fillRect(pill.adjusted(3, 1, -2, -1), withAlpha(inkColor(m_palette, 0), 200));
        m_painter.setFont(m_tiny);
        m_painter.drawText(pill, Qt::AlignCenter, text);
    }

    [[nodiscard]] QString subtitleOf(std::size_t index) const
    {
        const OutlineItem& item = m_items[index];
        if (!item.isBlock()) {
            const bool hasKernel = !m_scene.formats.kernels.empty() && integerNodesIn(index) > 0
                && !m_scene.formats.kernels[index].empty();
            return toQString(hasKernel ? m_scene.formats.kernels[index] : item.op);
        }
        const auto onIntegers = std::ranges::count_if(item.layers, [this](std::size_t layer) {
            return integerNodesIn(m_scene.graph->outline->itemOfLayer[layer]) > 0;
        });
        if (item.layers.empty())
            return toQString(countOf(item.nodes, "node"));
        return onIntegers == 0 ? toQString(countOf(item.layers.size(), "layer"))
                               : Scene::tr("%1 of %2 on integers")
                                     .arg(onIntegers)
                                     .arg(toQString(countOf(item.layers.size(), "layer")));
    }

    [[nodiscard]] std::size_t float32NodesIn(std::size_t index) const
    {
        return m_scene.formats.float32Nodes.empty() ? 0 : m_scene.formats.float32Nodes[index];
    }

    [[nodiscard]] QString floatTextOf(std::size_t block) const
    {
        if (float32NodesIn(block) > 0)
            return Scene::tr("%1 kept in float32")
                .arg(toQString(countOf(float32NodesIn(block), "node")));
        if (!m_scene.formats.float32Nodes.empty())
            return integerNodesIn(block) == 0 ? Scene::tr("all in float16")
                                              : Scene::tr("none kept in float32");
        if (integerNodesIn(block) == 0)
            return Scene::tr("all computed in float");
        const std::size_t count = m_scene.formats.floatNodes.at(block);
        return count == 0 ? Scene::tr("no other node in float")
                          : Scene::tr("%1 in float").arg(toQString(countOf(count, "other node")));
    }

    void paintDashesAround(const QRectF& area, bool isBlock, double radius)
    {
        const double stack = isBlock ? 3 : 0;
        m_painter.setPen(QPen(gradeColor(1, m_palette), 1.5, Qt::DashLine));
        m_painter.setBrush(Qt::NoBrush);
        m_painter.drawRoundedRect(area.adjusted(-4, -4 - stack, 4 + stack, 4), radius + 3,
                                  radius + 3);
    }

    void paintBox(std::size_t place, const QRectF& area)
    {
        const std::size_t index = m_layout.items[place].item;
        const OutlineItem& item = m_items[index];
        const std::optional<double> figure = m_scene.figureOf(index);
        const double share = figure && m_peak > 0 ? *figure / m_peak : 0;
        const QColor fill =
            fillFor(m_scene.colouring, share * (m_scene.isOutdated ? 0.15 : 1), m_palette);
        if (m_zoom < leastZoomForCurves) {
            // A box is at least a pixel high, so that a harmful one shows in the whole graph.
            const QRectF mark = area.adjusted(0, 0, 0, share > 0.2 ? 1 / m_zoom : 0);
            m_painter.fillRect(mark, share > 0.02 ? fill : inkColor(m_palette, 0.22));
            return;
        }
        const bool isEnd =
            item.kind == OutlineItem::Kind::Input || item.kind == OutlineItem::Kind::Output;
        const double radius = isEnd ? area.height() / 2 : 6;
        if (const std::size_t count = integerNodesIn(index); count > 0) {
            m_painter.setPen(Qt::NoPen);
            m_painter.setBrush(withAlpha(integerColor(m_palette), count == item.nodes ? 90 : 36));
            m_painter.drawRoundedRect(area.adjusted(-5, -5, 5, 5), radius + 4, radius + 4);
        }
        if (float32NodesIn(index) > 0)
            paintDashesAround(area, item.isBlock(), radius);
        m_painter.setPen(outlineOf(place, item.isShapeArithmetic ? 0.2 : 0.4));
        m_painter.setBrush(isEnd ? inkColor(m_palette, 0.08) : fill);
        if (item.isBlock())
            m_painter.drawRoundedRect(area.translated(3, -3), radius, radius);
        m_painter.drawRoundedRect(area, radius, radius);
        if (m_zoom >= leastZoomForText)
            paintText(index, area.adjusted(isEnd ? 14 : 9, 3, isEnd ? -14 : -9, -3), isEnd);
    }

    void paintText(std::size_t index, const QRectF& room, bool isEnd)
    {
        const OutlineItem& item = m_items[index];
        if (item.kind == OutlineItem::Kind::Node && item.layers.empty()) {
            write(room.adjusted(-6, 0, 6, 0), toQString(item.op), m_plain,
                  item.isShapeArithmetic ? 0.55 : 0.9, Qt::AlignHCenter);
            return;
        }
        const QRectF upper(room.topLeft(),
                           QSizeF(room.width(), room.height() / (item.isBlock() ? 3 : 2)));
        QRectF lower = upper.translated(0, upper.height());
        const Qt::Alignment alignment = isEnd ? Qt::AlignHCenter : Qt::AlignLeft;
        const std::string& block = m_items[item.parent].name;
        write(upper, (item.isBlock() ? "▸ " : "") + toQString(nameWithin(item.name, block)),
              m_strong, 1, alignment);
        if (item.isBlock() && !m_scene.formats.floatNodes.empty())
            write(lower.translated(0, lower.height()), floatTextOf(index), m_plain, 0.8, alignment);
        const QString figure = m_scene.figureText(index);
        write(lower, figure, m_strong, m_scene.isOutdated ? 0.45 : 1, Qt::AlignRight);
        lower.setRight(
            lower.right()
            - (figure.isEmpty() ? 0 : QFontMetricsF(m_strong).horizontalAdvance(figure) + 5));
        write(lower, subtitleOf(index), m_plain, 0.8, alignment);
    }

    QPainter& m_painter;
    const GraphScene& m_scene;
    const std::vector<OutlineItem>& m_items;
    const GraphLayout& m_layout;
    QRectF m_visible;
    double m_zoom;
    const QPalette& m_palette;
    double m_peak;
    QFont m_strong = sized(m_painter.font(), 13, true);
    QFont m_plain = sized(m_painter.font(), 12);
    QFont m_tiny = sized(m_painter.font(), 10, true);
};

} // namespace

std::optional<double> GraphScene::figureOf(std::size_t item) const
{
    return item < figures.size() ? figures[item] : std::nullopt;
}

QString GraphScene::figureText(std::size_t item) const
{
    const std::optional<double> figure = figureOf(item);
    return figure ? quantscope::figureText(colouring, *figure) : QString();
}

double GraphScene::peak() const
{
    double greatest = 0;
    for (const PlacedItem& placed : graph->layout.items)
        greatest = std::max(greatest, placed.isOpen ? 0 : figureOf(placed.item).value_or(0));
    return greatest;
}

QString meaningOf(Colouring colouring)
{
    return QStringList{Scene::tr("share of the harm"), Scene::tr("time in the export"),
                       Scene::tr("bytes in the export")}
        .at(static_cast<int>(colouring));
}

QString figureText(Colouring colouring, double value)
{
    if (colouring == Colouring::Harm)
        return percentText(value);
    return colouring == Colouring::Time ? Scene::tr("%1 ms").arg(shortNumber(value))
                                        : bytesText(static_cast<std::uint64_t>(value));
}

QColor fillFor(Colouring colouring, double share, const QPalette& palette)
{
    // Text keeps its contrast on each of these.
    constexpr std::array<QRgb, 3> onLight{0xf2704e, 0xa98bea, 0x62aee6};
    constexpr std::array<QRgb, 3> onDark{0xb5391b, 0x6a45bd, 0x1a65a3};
    QPalette ramp = palette;
    ramp.setColor(QPalette::Text,
                  (isDark(palette) ? onDark : onLight).at(static_cast<std::size_t>(colouring)));
    return inkColor(ramp, std::pow(std::clamp(share, 0.0, 1.0), 0.7));
}

QColor integerColor(const QPalette& palette)
{
    return gradeColor(0, palette);
}

void paintScene(QPainter& painter, const GraphScene& scene, const QRectF& visible, double zoom,
                const QPalette& palette)
{
    painter.save();
    ScenePainter(painter, scene, visible, zoom, palette).paint();
    painter.restore();
}

void paintKey(QPainter& painter, const GraphScene& scene, const QRectF& area,
              const QPalette& palette)
{
    painter.save();
    painter.setFont(sized(painter.font(), 12));
    double x = area.left();
    const auto next = [&](double width, double height) {
        return QRectF(std::exchange(x, x + width + 5), area.center().y() - (height / 2), width,
                      height);
    };
    const auto write = [&](const QString& text) {
        painter.setPen(inkColor(palette, 0.72));
        painter.drawText(next(painter.fontMetrics().horizontalAdvance(text) + 1, area.height()),
                         Qt::AlignVCenter, text);
    };
    if (const double peak = scene.peak(); peak > 0) {
        write(meaningOf(scene.colouring) + "  0");
        const QRectF bar = next(64, 10);
        for (int step = 0; step < 16; ++step)
            painter.fillRect(QRectF(bar.left() + (4 * step), bar.top(), 4, bar.height()),
                             fillFor(scene.colouring, step / 15.0, palette));
        write(figureText(scene.colouring, peak) + "    ");
    }
    painter.fillRect(next(18, 1), inkColor(palette, 0.42));
    write(Scene::tr("float") + "  ");
    painter.fillRect(next(18, 3), integerColor(palette));
    write(Scene::tr("codes") + "  ");
    painter.fillRect(next(14, 12), withAlpha(integerColor(palette), 90));
    write(Scene::tr("runs on integers") + "    " + Scene::tr("Q quantize, DQ dequantize"));
    painter.restore();
}

} // namespace quantscope
