#include "engine/data/text/versions.h"

#include <oniguruma.h>

namespace quantscope {

std::vector<LibraryVersion> textLibraries()
{
    return {{.name = "Oniguruma", .version = onig_version()}};
}

} // namespace quantscope
