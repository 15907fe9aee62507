// Quantizes each layer alone, as `diagnose` does: once with a run of the whole model for each, and
// once from the float activations ahead of it. Setting up counts. Usage: bench_diagnose MODEL DATA
#include "engine/backends/cpu/cpu_backend.h"
#include "engine/diagnose/trials.h"

#include <chrono>
#include <cmath>
#include <iostream>

using namespace quantscope;

int main(int argc, char** argv) // NOLINT(bugprone-exception-escape)
{
    if (argc != 3)
        return 2;
    const Workspace workspace = Workspace::open(argv[1], makeCpuBackend()).withData({argv[2]});
    workspace.calibration();
    for (const Reuse reuse : {Reuse::Nothing, Reuse::Activations}) {
        const auto start = std::chrono::steady_clock::now();
        Trials trials(workspace, {}, workspace.evaluationSource(), {}, reuse);
        double lowest = INFINITY;
        for (std::size_t i = 0; i < workspace.model().layers().size(); ++i)
            lowest =
                std::min(lowest, sqnrOf(trials.runAlone(i, defaultSchemes({}, true), {})).rank());
        const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
        std::cout << (reuse == Reuse::Nothing ? R"([["One full run for each", )"
                                              : R"(, ["Reusing the activations", )")
                  << time.count() << ", " << lowest << ']';
    }
    std::cout << "]\n";
    return 0;
}
