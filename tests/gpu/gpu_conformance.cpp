// The conformance suite on a real GPU. Without one it exits with 77, which CTest reports as
// skipped.
//
// `gpu_conformance SECONDS` is for a sanitizer, under which kernels crawl. It runs the self-check,
// which reaches every kernel, and then as many small checks as fit into that time.
#include "engine/backends/cuda/cuda_backend.h"
#include "engine/backends/reference_backend.h"
#include "engine/backends/self_check.h"
#include "tests/conformance/suite.h"

#include <chrono>
#include <iostream>
#include <random>

namespace {

using namespace quantscope;
using Clock = std::chrono::steady_clock;

constexpr int skipped = 77;
constexpr std::size_t smallChunk = 20'004;

/// Returns the number of failures.
std::size_t runChecks(const std::vector<conformance::Check>& checks, const char* name,
                      const CudaLimits& limits, Clock::time_point end = Clock::time_point::max())
{
    const std::shared_ptr<const Backend> backend = makeCudaBackend(limits);
    std::size_t done = 0;
    std::size_t failures = 0;
    for (; done < checks.size() && (done == 0 || Clock::now() < end); ++done) {
        try {
            checks[done].run(*backend);
        } catch (const std::exception& error) {
            std::cout << "FAILED " << checks[done].name << ": " << error.what() << '\n';
            ++failures;
        }
    }
    std::cout << backend->description() << ", " << name << ": " << done - failures << " of " << done
              << " checks passed\n";
    return failures;
}

std::size_t runSuite(std::optional<std::int64_t> seconds)
{
    std::vector<conformance::Check> checks = conformance::allChecks();
    // NOLINTNEXTLINE(bugprone-random-generator-seed): every run takes the same order.
    std::ranges::shuffle(checks, std::mt19937(1));
    checks.insert(checks.begin(), {"the self-check", [](const Backend& backend) {
                                       checkAgainst(*makeReferenceBackend(), backend);
                                   }});
    if (seconds)
        return runChecks(checks, "as many as time allows", {},
                         Clock::now() + std::chrono::seconds(*seconds));

    std::size_t failures =
        runChecks(checks, "resident, filled from both streams", {std::nullopt, smallChunk});
    std::ranges::move(conformance::largeTensors(), std::back_inserter(checks));
    failures += runChecks(checks, "resident", {});
    return failures + runChecks(checks, "streamed in small chunks", {0, smallChunk});
}

} // namespace

int main(int argc, char** argv)
{
    try {
        std::cout << std::unitbuf; // A run that is stopped has still said what it found.
        if (const std::optional<std::string> obstacle = whyNoCuda()) {
            std::cout << "Skipped: " << *obstacle << ".\n";
            return skipped;
        }
        return runSuite(argc > 1 ? parseInteger(argv[1]) : std::nullopt) == 0 ? 0 : 1;
    } catch (const std::exception& error) {
        std::cout << "FAILED: " << error.what() << '\n';
        return 1;
    }
}
