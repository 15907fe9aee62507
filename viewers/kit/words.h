#pragma once

// Engine values as the window spells them.

#include "engine/quant/arithmetic.h"
#include "engine/quant/error_stats.h"
#include "engine/quant/scheme.h"

#include <QString>
#include <QStringList>

namespace quantscope {

struct LayerName;
struct Noise;
enum class TaskKind;

/// Any text from the engine or a model, with control characters spelled out.
[[nodiscard]] QString toQString(std::string_view text);

/// Plain text in a form that a tooltip shows as it is, whatever markup it resembles.
[[nodiscard]] QString asToolTip(const QString& text);

/// Three significant digits: "0.0123", "1.2e-5", "45.6k".
[[nodiscard]] QString shortNumber(double value);

[[nodiscard]] QString toQString(const Sqnr& sqnr);
[[nodiscard]] QString toQString(const Scheme& scheme, Role role);
[[nodiscard]] QString toQString(Range range);
[[nodiscard]] QStringList briefNames(const std::vector<LayerName>& names);

/// A predicted figure: "≈ 31.2 dB", or for a language model "KL ≈ 0.004".
[[nodiscard]] QString predictedText(const Noise& noise, TaskKind task);

/// Of a share from 0 to 1: "38%", "2.4%", "<0.1%".
[[nodiscard]] QString percentText(double share);

[[nodiscard]] QString bytesText(std::uint64_t bytes);

/// Each from before to after: "13.6 MB → 3.6 MB".
[[nodiscard]] QString sizeText(std::uint64_t before, std::uint64_t after);
[[nodiscard]] QString top1Text(double before, double after);

} // namespace quantscope
