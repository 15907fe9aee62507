// The milliseconds from an edit of one layer to the whole model's predicted harm, with planning:
// the median and the worst over all layers. Usage: bench_prediction MODEL DATA
#include "engine/backends/cpu/cpu_backend.h"
#include "engine/base/time_limit.h"
#include "engine/workspace/workspace.h"

#include <algorithm>
#include <iostream>

using namespace quantscope;

int main(int argc, char** argv) // NOLINT(bugprone-exception-escape)
{
    if (argc != 3)
        return 2;
    const Workspace workspace = Workspace::open(argv[1], makeCpuBackend()).withData({argv[2]});
    static_cast<void>(workspace.predict(workspace.plan({})));
    std::vector<double> times;
    for (const Layer& layer : workspace.model().layers()) {
        const Recipe edited{.rules = {{layer.id, parseScheme("int4:block32", Role::Weight)}}};
        const Deadline start = Deadline::clock::now();
        static_cast<void>(workspace.predict(workspace.plan(edited)));
        times.push_back(1000 * secondsSince(start));
    }
    std::ranges::sort(times);
    std::cout << '[' << times[times.size() / 2] << ", " << times.back() << "]\n";
    return 0;
}
