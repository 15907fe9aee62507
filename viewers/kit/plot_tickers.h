#pragma once

// Where the ticks of an axis go, and how they are labelled.

#include <QSharedPointer>

class QCPAxisTicker;

namespace quantscope {

[[nodiscard]] QSharedPointer<QCPAxisTicker> linearTicker(bool wholeNumbers);

/// For a logarithmic axis. It has ticks even where the axis spans less than a decade.
[[nodiscard]] QSharedPointer<QCPAxisTicker> logTicker(bool wholeNumbers);

/// For a linear axis of base-2 logarithms.
[[nodiscard]] QSharedPointer<QCPAxisTicker> powerOfTwoTicker();

/// For a linear axis of base-10 logarithms.
[[nodiscard]] QSharedPointer<QCPAxisTicker> exponentTicker();

} // namespace quantscope
