#include "engine/runtime/oldest_runtime.h"

#include "engine/base/text.h"

#include <algorithm>
#include <array>
#include <unordered_map>

namespace quantscope {
namespace {

// A number here is the N of ONNX Runtime 1.N. tests/benchmarks/oldest_runtime.py checks them
// against each release.

constexpr int oldestTried = 15;
constexpr int noRelease = 1000;

/// From this number of an opset or an IR version on, that release is needed.
struct Step {
    std::int64_t from;
    int release;
};

/// 1.18 loads opset 21, but lacks many of its kernels.
constexpr std::array opsetSteps{Step{19, 16}, Step{20, 17}, Step{21, 20}, Step{22, 21},
                                Step{23, 23}, Step{24, 24}, Step{26, 25}, Step{27, 32}};
constexpr std::array irSteps{Step{10, 18}, Step{11, 23}, Step{12, 24}};

struct OperatorAge {
    std::string_view op;
    int release;
};

/// The operators of the domain com.microsoft that came to the CPU after the oldest release.
constexpr std::array youngOperators{
    OperatorAge{"MatMulNBits", 17},         OperatorAge{"MultiHeadAttention", 16},
    OperatorAge{"RotaryEmbedding", 17},     OperatorAge{"SkipSimplifiedLayerNormalization", 17},
    OperatorAge{"GroupQueryAttention", 18}, OperatorAge{"GatherBlockQuantized", 20}};

int releaseFor(std::span<const Step> steps, std::int64_t number)
{
    int release = oldestTried;
    for (const Step& step : steps)
        release = number >= step.from ? step.release : release;
    return release;
}

using Types = std::unordered_map<std::string, DType>;

int releaseFor(const Node& node, const Types& constants)
{
    if (node.domain == "trt")
        return noRelease;
    const auto first = constants.find(node.input(0));
    const DType codes = first != constants.end() ? first->second : DType::Undefined;
    const bool hasNibbles = codes == DType::Int4 || codes == DType::UInt4;
    if (node.domain != "com.microsoft")
        return node.is("Cast") && hasNibbles ? 23 : oldestTried;
    if (const auto bits = node.attributeOr<std::int64_t>("bits", 4);
        node.op == "MatMulNBits" && bits != 4) {
        if (bits != 8)
            return 24;
        return node.attributeOr<std::int64_t>("accuracy_level", 0) == 4 ? 22 : 23;
    }
    if (node.op == "GatherBlockQuantized" && !hasNibbles)
        return 23;
    const auto* const young = std::ranges::find(youngOperators, node.op, &OperatorAge::op);
    return young != youngOperators.end() ? young->release : oldestTried;
}

} // namespace

std::string oldestRuntimeFor(const GraphFile& file)
{
    int release =
        std::max(releaseFor(opsetSteps, file.opset()), releaseFor(irSteps, file.irVersion));
    Types constants;
    forEachGraph(file.graph, [&](const Graph& graph) {
        for (const auto& [name, tensor] : graph.initializers) {
            constants.emplace(name, tensor.dtype());
            if (tensor.dtype() == DType::Float4E2M1)
                release = noRelease;
        }
    });
    forEachNode(file.graph, [&](const Node& node, const NodePlace& /*place*/) {
        release = std::max(release, releaseFor(node, constants));
    });
    return release == noRelease ? "" : concat("1.", release);
}

} // namespace quantscope
