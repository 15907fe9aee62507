#include "engine/runtime/saturation_probe.h"

#include "engine/runtime/runtime.h"

namespace quantscope {
namespace {

bool probe()
{
    constexpr std::int64_t terms = 64;
    constexpr std::int64_t side = 16;
    GraphFile file{.irVersion = 7, .opsets = {{"", 13}}};
    file.graph = {.name = "probe",
                  .nodes = {{"MatMulInteger", {"x", "w"}, {"y"}}},
                  .initializers = {{"w",
                                    Tensor::from({terms, side},
                                                 std::vector<std::int8_t>(terms * side, 127))}},
                  .inputs = {{"x", DType::UInt8, Shape{side, terms}}},
                  .outputs = {{"y", DType::Int32, Shape{side, side}}}};
    const Tensor input = Tensor::from({side, terms}, std::vector<std::uint8_t>(terms * side, 255));
    const std::vector<Tensor> sums =
        openRuntime()->load(file, Execution::Deployed)->run({{"x", input}}, {"y"});
    return sums.front().values<std::int32_t>().front() != terms * 255 * 127;
}

} // namespace

bool byteProductsSaturateHere()
{
    static const bool saturates = probe();
    return saturates;
}

} // namespace quantscope
