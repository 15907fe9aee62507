#include "viewers/kit/plot_tickers.h"

#include "viewers/kit/words.h"

#include <qcustomplot.h>

namespace quantscope {
namespace {

class Ticker : public QCPAxisTicker {
public:
    enum class Spacing { Linear, Logarithmic, Exponents };

    Ticker(Spacing spacing, bool wholeNumbers)
        : m_spacing(spacing)
        , m_wholeNumbers(wholeNumbers)
    {
        setTickCount(spacing == Spacing::Linear ? 5 : 4);
    }

protected:
    double getTickStep(const QCPRange& range) override
    {
        const double wanted = range.size() / tickCount();
        const double decade = std::pow(10, std::floor(std::log10(wanted)));
        const double step = decade * pickClosest(wanted / decade, {1, 2, 5, 10});
        return m_wholeNumbers ? std::max(step, 1.0) : step;
    }

    int getSubTickCount(double /*tickStep*/) override { return 0; }

    QString getTickLabel(double tick, const QLocale& /*locale*/, QChar /*format*/,
                         int /*precision*/) override
    {
        if (m_spacing == Spacing::Exponents)
            return shortNumber(std::pow(10, tick));
        // Zoomed far in, neighbouring ticks differ only in their later digits.
        const bool isRound =
            QString::number(tick, 'g', 3).toDouble() == QString::number(tick, 'g', 8).toDouble();
        return isRound ? shortNumber(tick) : QString::number(tick, 'g', 8);
    }

    QVector<double> createTickVector(double step, const QCPRange& range) override
    {
        if (m_spacing == Spacing::Linear)
            return QCPAxisTicker::createTickVector(step, range);
        if (m_spacing == Spacing::Logarithmic)
            return logTicks(range);
        QVector<double> ticks = logTicks({std::pow(10, range.lower), std::pow(10, range.upper)});
        for (double& tick : ticks)
            tick = std::log10(tick);
        return ticks;
    }

private:
    QVector<double> logTicks(const QCPRange& range)
    {
        const double decades = std::log10(range.upper / range.lower);
        QVector<double> ticks;
        if (decades < 0.8) {
            ticks = QCPAxisTicker::createTickVector(getTickStep(range), range);
            ticks.removeIf([](double tick) { return tick <= 0; });
            return ticks;
        }
        QVector<double> mantissas{1};
        if (decades < 2.6)
            mantissas = decades < 1.7 ? QVector<double>{1, 2, 5} : QVector<double>{1, 3};
        const int stride = static_cast<int>(std::ceil(decades / 6));
        const int first = stride * static_cast<int>(std::floor(std::log10(range.lower) / stride));
        for (int exponent = first; std::pow(10, exponent) <= range.upper; exponent += stride) {
            for (const double mantissa : mantissas) {
                if (exponent >= 0 || !m_wholeNumbers)
                    ticks << mantissa * std::pow(10, exponent);
            }
        }
        return ticks;
    }

    Spacing m_spacing;
    bool m_wholeNumbers;
};

class PowerOfTwoTicker : public QCPAxisTicker {
protected:
    double getTickStep(const QCPRange& range) override
    {
        return std::exp2(std::ceil(std::log2(std::max(range.size() / 7, 1.0))));
    }

    QString getTickLabel(double tick, const QLocale& /*locale*/, QChar /*format*/,
                         int /*precision*/) override
    {
        QString label = "2";
        for (const QChar digit : QString::number(qRound(tick)))
            label += digit == '-' ? QChar(u'⁻') : QStringView(u"⁰¹²³⁴⁵⁶⁷⁸⁹")[digit.digitValue()];
        return label;
    }
};

} // namespace

QSharedPointer<QCPAxisTicker> powerOfTwoTicker()
{
    return QSharedPointer<PowerOfTwoTicker>::create();
}

QSharedPointer<QCPAxisTicker> linearTicker(bool wholeNumbers)
{
    return QSharedPointer<Ticker>::create(Ticker::Spacing::Linear, wholeNumbers);
}

QSharedPointer<QCPAxisTicker> logTicker(bool wholeNumbers)
{
    return QSharedPointer<Ticker>::create(Ticker::Spacing::Logarithmic, wholeNumbers);
}

QSharedPointer<QCPAxisTicker> exponentTicker()
{
    return QSharedPointer<Ticker>::create(Ticker::Spacing::Exponents, false);
}

} // namespace quantscope
