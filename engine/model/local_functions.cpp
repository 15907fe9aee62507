#include "engine/model/local_functions.h"

#include <onnx/defs/schema.h>
#include <onnx/inliner/inliner.h>

#include <algorithm>

namespace quantscope {
namespace {

using NodeProtos = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

bool isOwnDomain(std::string_view domain)
{
    return domain.empty() || domain == "ai.onnx";
}

/// Whether ONNX's own operators among `nodes` have the same versions in both opsets.
bool meanTheSame(const NodeProtos& nodes, int opset, int other)
{
    return std::ranges::all_of(nodes, [&](const onnx::NodeProto& node) {
        const std::string& op = node.op_type();
        if (isOwnDomain(node.domain())
            && onnx::OpSchemaRegistry::Schema(op, opset)
                != onnx::OpSchemaRegistry::Schema(op, other))
            return false;
        return std::ranges::all_of(node.attribute(), [&](const onnx::AttributeProto& attribute) {
            return meanTheSame(attribute.g().node(), opset, other);
        });
    });
}

/// A function may declare another opset than its model's. The inliner would then convert it, and
/// fail unless the model declares the types of all its arguments.
void adoptOpset(onnx::FunctionProto& function, std::int64_t opset)
{
    for (onnx::OperatorSetIdProto& own : *function.mutable_opset_import()) {
        if (isOwnDomain(own.domain())
            && meanTheSame(function.node(), static_cast<int>(own.version()),
                           static_cast<int>(opset)))
            own.set_version(opset);
    }
}

} // namespace

void inlineLocalFunctions(onnx::ModelProto& model)
{
    for (const onnx::OperatorSetIdProto& opset : model.opset_import()) {
        if (!isOwnDomain(opset.domain()))
            continue;
        for (onnx::FunctionProto& function : *model.mutable_functions())
            adoptOpset(function, opset.version());
    }
    onnx::inliner::InlineLocalFunctions(model, true);
}

} // namespace quantscope
