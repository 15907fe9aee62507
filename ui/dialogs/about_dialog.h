#pragma once

class QWidget;

namespace quantscope {

/// Shows the licence and what `--version` prints, without blocking.
void showAbout(QWidget* parent);

} // namespace quantscope
