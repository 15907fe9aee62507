// The conformance suite on a real GPU. Without one it exits with 77, which CTest reports as
// skipped.
#include "engine/backends/cuda/cuda_backend.h"
#include "tests/conformance/suite.h"

#include <iostream>

namespace {

using namespace quantscope;

constexpr int skipped = 77;

int runChecks()
{
    if (const std::optional<std::string> obstacle = whyNoCuda()) {
        std::cout << "Skipped: " << *obstacle << ".\n";
        return skipped;
    }
    std::vector<conformance::Check> checks = conformance::allChecks();
    std::ranges::move(conformance::largeTensors(), std::back_inserter(checks));
    std::size_t failures = 0;
    for (const auto& [name, limits] :
         {std::pair("resident", CudaLimits()),
          std::pair("streamed in small chunks", CudaLimits{0, 20'004})}) {
        const std::shared_ptr<const Backend> backend = makeCudaBackend(limits);
        const std::size_t before = failures;
        for (const conformance::Check& check : checks) {
            try {
                check.run(*backend);
            } catch (const Error& error) {
                std::cout << "FAILED " << check.name << ": " << error.what() << '\n';
                ++failures;
            }
        }
        std::cout << backend->description() << ", " << name << ": "
                  << checks.size() - (failures - before) << " of " << checks.size()
                  << " checks passed\n";
    }
    return failures == 0 ? 0 : 1;
}

} // namespace

int main()
{
    try {
        return runChecks();
    } catch (const std::exception& error) {
        std::cout << "FAILED: " << error.what() << '\n';
        return 1;
    }
}
