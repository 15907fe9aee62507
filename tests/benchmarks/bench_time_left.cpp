// How far off the estimates of the time left are, for Auto and for a diagnosis: the least and the
// greatest ratio of the estimate on show to the truth, from 25% to 80% of the way, and the seconds.
// Usage: bench_time_left MODEL DATA
#include "engine/backends/cpu/cpu_backend.h"
#include "engine/base/time_limit.h"
#include "engine/diagnose/diagnosis.h"
#include "engine/tune/tuning.h"

#include <algorithm>
#include <iostream>

using namespace quantscope;

namespace {

std::string ratiosOf(const std::function<void(const Job&)>& work)
{
    const Deadline start = Deadline::clock::now();
    std::vector<std::pair<double, double>> estimates;
    work({[&](const Progress& progress) {
        if (progress.secondsLeft)
            estimates.emplace_back(secondsSince(start), *progress.secondsLeft);
    }});
    const double whole = secondsSince(start);
    double least = HUGE_VAL;
    double greatest = 0;
    for (int percent = 25; percent <= 80; ++percent) {
        const double now = whole * percent / 100;
        const auto next = std::ranges::upper_bound(estimates, std::pair(now, 0.0));
        const double ratio =
            next == estimates.begin() ? 0 : std::prev(next)->second / (whole - now);
        least = std::min(least, ratio);
        greatest = std::max(greatest, ratio);
    }
    return concat('[', least, ", ", greatest, ", ", whole, ']');
}

} // namespace

int main(int argc, char** argv) // NOLINT(bugprone-exception-escape)
{
    if (argc != 3)
        return 2;
    // The window has done this much by the time that either is asked for.
    const Workspace workspace = Workspace::open(argv[1], makeCpuBackend()).withData({argv[2]});
    static_cast<void>(workspace.sensitivity());
    static_cast<void>(workspace.evaluate({}));
    const std::string ofAuto =
        ratiosOf([&](const Job& job) { static_cast<void>(findRecipe(workspace, {}, {}, job)); });
    const std::string ofDiagnosis = ratiosOf(
        [&](const Job& job) { static_cast<void>(diagnoseWithin({}, workspace, {}, job)); });
    std::cout << '[' << ofAuto << ", " << ofDiagnosis << "]\n";
    return 0;
}
