#include "engine/runtime/matrix_product.h"

#include "engine/runtime/runtime.h"

#include <array>

namespace quantscope {
namespace {

Session gemmFor(std::int64_t transposesLeft, std::int64_t transposesRight)
{
    GraphFile file{.irVersion = 7, .opsets = {{"", 13}}};
    file.graph.name = "product";
    file.graph.nodes.push_back({"Gemm",
                                {"left", "right"},
                                {"product"},
                                {{"transA", transposesLeft}, {"transB", transposesRight}}});
    file.graph.inputs = {{"left", DType::Float32}, {"right", DType::Float32}};
    file.graph.outputs = {{"product", DType::Float32}};
    return openRuntime()->load(file, Execution::Exact);
}

} // namespace

Tensor matrixProduct(const Tensor& left, bool transposesLeft, const Tensor& right,
                     bool transposesRight)
{
    static const std::array sessions{gemmFor(0, 0), gemmFor(0, 1), gemmFor(1, 0), gemmFor(1, 1)};
    return sessions.at((transposesLeft ? 2 : 0) + (transposesRight ? 1 : 0))
        ->run({{"left", left}, {"right", right}}, {"product"})
        .front();
}

} // namespace quantscope
