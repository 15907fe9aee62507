#include "engine/model/model_limits.h"

#include "engine/base/error.h"

#include <map>

namespace quantscope {
namespace {

constexpr std::size_t maxCallDepth = 100;

class NodeCounter {
public:
    explicit NodeCounter(const onnx::ModelProto& model)
    {
        for (const onnx::FunctionProto& function : model.functions())
            m_functions[concat(function.domain(), ':', function.name(), ':', function.overload())]
                .proto = &function;
    }

    std::size_t count(const google::protobuf::RepeatedPtrField<onnx::NodeProto>& nodes,
                      std::size_t depth, std::size_t calls)
    {
        if (depth > maxSubgraphDepth)
            throw badInput("its subgraphs are nested more than ", maxSubgraphDepth,
                           " deep, which is more than ONNX Runtime can load.");
        if (calls > maxCallDepth)
            throw badInput("its local functions call themselves, or each other more than ",
                           maxCallDepth, " deep. Export the model again.");
        std::size_t total = 0;
        for (const onnx::NodeProto& node : nodes) {
            total += 1 + countCalled(node, depth, calls);
            for (const onnx::AttributeProto& attribute : node.attribute())
                total += attribute.has_g() ? count(attribute.g().node(), depth + 1, calls) : 0;
            if (total > maxNodes)
                throw badInput("it has more than ", maxNodes,
                               " nodes once its functions are inlined, which is the limit.");
        }
        return total;
    }

private:
    struct Function {
        const onnx::FunctionProto* proto = nullptr;
        std::size_t nodes = 0; ///< 0 until they are counted.
    };

    std::size_t countCalled(const onnx::NodeProto& node, std::size_t depth, std::size_t calls)
    {
        if (m_functions.empty())
            return 0;
        const auto found =
            m_functions.find(concat(node.domain(), ':', node.op_type(), ':', node.overload()));
        if (found == m_functions.end())
            return 0;
        Function& function = found->second;
        if (function.nodes == 0)
            function.nodes = count(function.proto->node(), depth, calls + 1);
        return function.nodes;
    }

    std::map<std::string, Function> m_functions;
};

} // namespace

void requireWithinLimits(const onnx::ModelProto& model)
{
    NodeCounter(model).count(model.graph().node(), 0, 0);
}

} // namespace quantscope
