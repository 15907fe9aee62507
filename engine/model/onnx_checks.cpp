#include "engine/model/onnx_checks.h"

#include "engine/base/error.h"
#include "engine/model/hidden_nodes.h"
#include "engine/model/proto_codec.h"
#include "engine/model/retired_operators.h"

#include <onnx/checker.h>
#include <onnx/shape_inference/implementation.h>

namespace quantscope {

std::optional<std::string> checkerComplaint(const GraphFile& file)
{
    try {
        // The checker would print a warning of its own about these.
        GraphFile checked = file;
        hideOperators(checked, isRetiredOperator);
        onnx::checker::check_model(StubbedModel(checked).proto);
    } catch (const std::exception& error) {
        return complaintOf(error);
    }
    return std::nullopt;
}

std::unordered_map<std::string, DType> inferTypes(const GraphFile& file)
{
    StubbedModel model(file);
    try {
        onnx::shape_inference::InferShapes(model.proto);
    } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): what it found so far stands.
    }
    std::unordered_map<std::string, DType> types;
    const onnx::GraphProto& graph = model.proto.graph();
    for (const auto* infos : {&graph.input(), &graph.output(), &graph.value_info()}) {
        for (const onnx::ValueInfoProto& info : *infos) {
            if (const int type = info.type().tensor_type().elem_type(); type != 0)
                types.emplace(info.name(), static_cast<DType>(type));
        }
    }
    return types;
}

} // namespace quantscope
