#include "viewers/kit/versions.h"

#include <qcustomplot.h>

namespace quantscope {

LibraryVersion plotLibrary()
{
    return {"QCustomPlot", QCUSTOMPLOT_VERSION_STR};
}

} // namespace quantscope
