// The entry point for libFuzzer; see packaging/fuzz.sh.
#include "tests/fuzz/parsers.h"

// NOLINTNEXTLINE(readability-identifier-naming,misc-use-internal-linkage)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size)
{
    for (const quantscope::fuzz::Parser& parser : quantscope::fuzz::parsers)
        quantscope::fuzz::accepts(parser, {reinterpret_cast<const char*>(data), size});
    return 0;
}
