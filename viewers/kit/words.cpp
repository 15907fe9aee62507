#include "viewers/kit/words.h"

#include "engine/base/text.h"
#include "engine/outline/layer_names.h"
#include "engine/sensitivity/prediction.h"

namespace quantscope {

QString toQString(std::string_view text)
{
    return QString::fromStdString(printable(text));
}

QString asToolTip(const QString& text)
{
    return "<qt>" + text.toHtmlEscaped().replace('\n', "<br>") + "</qt>";
}

QString shortNumber(double value)
{
    const double size = std::abs(value);
    for (const auto& [unit, letter] :
         {std::pair(1e9, 'G'), std::pair(1e6, 'M'), std::pair(1e3, 'k')}) {
        if (size >= 0.9995 * unit && size < 1e12)
            return QString::number(value / unit, 'g', 3) + letter;
    }
    return QString::number(value, 'g', 3).replace("e-0", "e-");
}

QString toQString(const Sqnr& sqnr)
{
    return toQString(toString(sqnr));
}

QString toQString(const Scheme& scheme, Role role)
{
    return toQString(toString(scheme, role));
}

QString toQString(Range range)
{
    return shortNumber(range.lower) + " … " + shortNumber(range.upper);
}

QString sizeText(std::uint64_t before, std::uint64_t after)
{
    return bytesText(before) + " → " + bytesText(after);
}

QString top1Text(double before, double after)
{
    return QString("%1% → %2%").arg(before, 0, 'f', 2).arg(after, 0, 'f', 2);
}

QStringList briefNames(const std::vector<LayerName>& names)
{
    QStringList texts;
    for (const LayerName& name : names)
        texts << toQString(name.brief);
    return texts;
}

QString predictedText(const Noise& noise, TaskKind task)
{
    if (isGradedByKl(task))
        return "KL ≈ " + shortNumber(noise.ofTask());
    const Sqnr sqnr = noise.sqnr();
    return (sqnr.status == Sqnr::Status::Finite ? "≈ " : "") + toQString(sqnr);
}

QString percentText(double share)
{
    if (share > 0 && share < 0.001)
        return "<0.1%";
    return QString::number(100 * share, 'f', share > 0 && share < 0.0995 ? 1 : 0) + '%';
}

QString bytesText(std::uint64_t bytes)
{
    return toQString(formatBytes(bytes));
}

} // namespace quantscope
