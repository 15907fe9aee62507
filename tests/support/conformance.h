#pragma once

#include "tests/conformance/suite.h"
#include "tests/support/helpers.h"

namespace quantscope::test {

inline void verifyConformance(const std::vector<conformance::Check>& checks, const Backend& backend)
{
    for (const conformance::Check& check : checks) {
        const QString problem = errorOf([&] { check.run(backend); });
        QVERIFY2(problem.isEmpty(), qPrintable(check.name.c_str() + (": " + problem)));
    }
}

/// For a weight whose channels are its rows.
inline Quantizer quantizerFor(const char* scheme, const Tensor& tensor)
{
    return Quantizer::fit(parseScheme(scheme, Role::Weight), Role::Weight, tensor.shape(), {0, 1});
}

} // namespace quantscope::test
