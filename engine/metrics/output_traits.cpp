#include "engine/metrics/output_traits.h"

#include "engine/metrics/token_mask.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_set>

namespace quantscope {
namespace {

using ValueNames = std::unordered_set<std::string>;

/// Adds every value that depends on one of `names`, or on a node that `isSource`.
ValueNames dependentValues(const Graph& graph, ValueNames names,
                           const std::function<bool(const Node&)>& isSource)
{
    const auto depends = [&names](const std::string& name) { return names.contains(name); };
    for (const Node& node : graph.nodes) {
        if (std::ranges::any_of(node.inputs, depends) || isSource(node))
            names.insert(node.outputs.begin(), node.outputs.end());
        names.erase("");
    }
    return names;
}

bool selects(const Node& node)
{
    return node.is("TopK") || node.op == "NonMaxSuppression"
        || node.op.find("NMS") != std::string::npos
        || std::ranges::any_of(node.subgraphs, [](const Graph& graph) {
               return std::ranges::any_of(graph.nodes, selects);
           });
}

/// Returns the value that `lastNodeOf()` makes.
std::string originOf(const Model& model, std::string value)
{
    while (const auto at = model.index().producer(value)) {
        const Node& node = model.graph().nodes[*at];
        const auto isConstant = [&](std::size_t input) {
            return model.index().constant(node.input(input)) != nullptr;
        };
        const bool isBias = node.is("Add") && (isConstant(0) || isConstant(1));
        if (!isBias && node.op != "ZipMap"
            && !node.isAnyOf({"Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose",
                              "Cast", "QuantizeLinear", "DequantizeLinear"}))
            break;
        value = node.input(isBias && isConstant(0) ? 1 : 0);
    }
    return value;
}

/// Whether the value holds the indices of a TopK, or what a table of ids gives for them.
bool isRanking(const Model& model, const std::string& value)
{
    const Node* node = lastNodeOf(model, value);
    if (node != nullptr && node->isAnyOf({"Gather", "GatherElements"})
        && isRanking(model, node->input(1))) {
        const Tensor* table = model.index().constant(node->input(0));
        return table == nullptr || table->rank() == 1;
    }
    return node != nullptr && node->is("TopK") && originOf(model, value) == node->output(1);
}

bool isLinear(const Model& model, const std::string& value)
{
    const Node* node = lastNodeOf(model, value);
    if (node != nullptr && node->is("Concat"))
        return std::ranges::all_of(node->inputs, std::bind_front(isLinear, std::cref(model)));
    if (node != nullptr && node->isAnyOf({"Mul", "Div", "Sub"})
        && model.index().constant(node->input(1)) != nullptr)
        return isLinear(model, node->input(0));
    return node == nullptr || node->isAnyOf({"MatMul", "Gemm", "Conv", "ConvTranspose"});
}

bool liesInUnit(const Tensor& tensor)
{
    return isConvertible(tensor.dtype())
        && std::ranges::all_of(toVector<double>(tensor),
                               [](double value) { return value >= 0 && value <= 1; });
}

/// Returns the output that lists the ids of the items which `value` is gathered for, if one does.
std::string listOfItems(const Model& model, const std::string& value,
                        const std::vector<NamedTensor>& outputs)
{
    const auto orderOf = [&model](const std::string& name) {
        const Node* node = lastNodeOf(model, name);
        const bool gathers = node != nullptr && node->isAnyOf({"Gather", "GatherElements"});
        return originOf(model, gathers ? node->input(1) : name);
    };
    const auto ids = std::ranges::find_if(outputs, [&](const NamedTensor& output) {
        return output.name != value && !isFloating(output.tensor.dtype())
            && output.tensor.dtype() != DType::String && output.tensor.rank() > 0
            && isRanking(model, output.name) && orderOf(output.name) == orderOf(value);
    });
    return ids != outputs.end() ? ids->name : "";
}

/// Says whether the model declares that the output's second axis varies, and its last does not.
bool variesAlongSecondAxis(const Model& model, const std::string& name)
{
    return std::ranges::any_of(model.graph().outputs, [&name](const ValueInfo& output) {
        return output.name == name && output.shape && output.shape->size() == 3
            && (*output.shape)[1] == ValueInfo::anyLength
            && output.shape->back() != ValueInfo::anyLength;
    });
}

/// Returns the axis of the output that has an entry for each position that may be padding.
std::optional<std::size_t> tokenAxisOf(const Model& model, const Feed& feed,
                                       const NamedTensor& output)
{
    const Shape& shape = output.tensor.shape();
    const std::optional<Shape> padded =
        shape.size() < 2 ? std::nullopt : paddedShapeOf(feed, shape[1]);
    if (!padded || shape[0] != padded->front() || !isConvertible(output.tensor.dtype()))
        return std::nullopt;
    const std::int64_t length = padded->back();
    // A model for sound gives a step for every few frames.
    if (shape[1] < length && findInput(feed.inputs, InputRole::Tokens) == nullptr
        && variesAlongSecondAxis(model, output.name))
        return 1;
    if (shape[1] != length)
        return shape.size() == 3 && shape[2] == length ? std::optional(2) : std::nullopt;
    // A pooled vector may be as long as the text by chance.
    const Node* node = lastNodeOf(model, output.name);
    const bool isByToken = shape.size() > 2
        || mentions(output.name, {"start", "end_", "token", "tag"})
        || (node != nullptr && node->isAnyOf({"ArgMax", "Split"}));
    return isByToken ? std::optional(1) : std::nullopt;
}

} // namespace

const Node* lastNodeOf(const Model& model, const std::string& value)
{
    const auto at = model.index().producer(originOf(model, value));
    return at ? &model.graph().nodes[*at] : nullptr;
}

std::vector<ScoredOutput> traitsOf(const Model& model, const Feed& feed,
                                   const std::vector<NamedTensor>& outputs)
{
    ValueNames inputs;
    for (const ValueInfo& input : model.graph().inputs)
        inputs.insert(input.name);
    const ValueNames varying = dependentValues(model.graph(), inputs, [](const Node& node) {
        return !node.subgraphs.empty() || node.op.starts_with("Random");
    });
    const ValueNames selected = dependentValues(model.graph(), {}, selects);
    std::vector<ScoredOutput> traits;
    for (const NamedTensor& output : outputs) {
        const auto& [name, tensor] = output;
        const Node* node = lastNodeOf(model, name);
        const bool holdsIds = !isFloating(tensor.dtype())
            || std::ranges::all_of(tensor.size() > 0 && selected.contains(name)
                                       ? toVector<double>(tensor)
                                       : std::vector{0.5},
                                   [](double value) { return value == std::round(value); });
        const bool ranks = holdsIds && tensor.rank() > 0 && isRanking(model, name);
        traits.push_back({.name = name,
                          .isFloat = isFloating(tensor.dtype()),
                          .isConstant = !varying.contains(name),
                          .isJoined = node != nullptr && node->is("Concat"),
                          .canRest = !isLinear(model, name),
                          .isInUnit = liesInUnit(tensor),
                          .isSelected = selected.contains(name),
                          .isSorted = node != nullptr && node->is("TopK"),
                          .isRanking = ranks,
                          .tokenAxis = tokenAxisOf(model, feed, output),
                          .listedBy = ranks || !isConvertible(tensor.dtype())
                              ? ""
                              : listOfItems(model, name, outputs)});
    }
    return traits;
}

Scores kindOfScores(const Model& model, const NamedTensor& output)
{
    const Node* node = lastNodeOf(model, output.name);
    if (node != nullptr && node->isAnyOf({"Sigmoid", "HardSigmoid"}))
        return Scores::Tags;
    const std::vector<double> values = toVector<double>(output.tensor);
    if ((node != nullptr && isLinear(model, output.name)) || values.empty()
        || !liesInUnit(output.tensor))
        return Scores::Logits;
    // Each row of a softmax adds up to one, give or take the rounding of float16.
    const Shape& shape = output.tensor.shape();
    const auto last = std::ranges::find_if(shape.rbegin(), shape.rend(),
                                           [](std::int64_t length) { return length > 1; });
    const double sum =
        std::accumulate(values.begin(), values.begin() + (last != shape.rend() ? *last : 1), 0.0);
    if (std::abs(sum - 1) < 0.01 || (node != nullptr && node->is("Softmax")))
        return Scores::Probabilities;
    return mentions(output.name, {"logit"}) ? Scores::Logits : Scores::Tags;
}

} // namespace quantscope
