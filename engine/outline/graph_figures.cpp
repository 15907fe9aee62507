#include "engine/outline/graph_figures.h"

#include "engine/model/operators.h"

#include <unordered_map>

namespace quantscope {
namespace {

void addToItemAndBlocks(const Outline& outline, std::size_t item, double value,
                        ItemFigures& figures)
{
    for (bool isRoot = false; !isRoot; item = outline.items[item].parent) {
        figures[item] = figures[item].value_or(0) + value;
        isRoot = item == 0;
    }
}

bool runsOnIntegers(const Model& model, const OutlineItem& item, const Plan& plan)
{
    if (plan.integerGraph)
        return !item.isShapeArithmetic && !plan.integerGraph->floatNodes.contains(item.result);
    if (!item.layers.empty()) {
        // That layout is an integer kernel for every runtime but the one that runs it here.
        const Arithmetic arithmetic = plan.layers[item.layers.front()].arithmetic;
        return arithmetic == Arithmetic::Integer
            || (arithmetic == Arithmetic::IntegerForm && executionOf(plan) != Execution::Deployed);
    }
    const std::optional<std::size_t> place = model.index().producer(item.result);
    if (!place || !plan.coded.contains(item.result))
        return false;
    const Node& node = model.graph().nodes[*place];
    const OperatorInfo& info = operatorOf(node);
    return info.runsOnCodes
        || ((info.passesCodes || info.clamps) && plan.coded.contains(node.input(0)));
}

bool onlyMoves(const Model& model, const OutlineItem& item)
{
    const std::optional<std::size_t> place = model.index().producer(item.result);
    return place && operatorOf(model.graph().nodes[*place]).passesCodes;
}

/// Null if the reader gets the value unrounded.
const ActivationParams* roundingOf(const OutlineEdge& edge, const OutlineItem& reader,
                                   const Plan& plan)
{
    const auto node = plan.nodes.find(reader.result);
    const EdgePlan* planned =
        node != plan.nodes.end() && edge.input ? node->second.edgeAt(*edge.input) : nullptr;
    if (planned != nullptr && planned->group)
        return &plan.groups[*planned->group].params;
    if (!reader.layers.empty() && edge.input == 0) {
        if (const std::optional<ActivationParams>& hidden =
                plan.layers[reader.layers.front()].hiddenInput)
            return &*hidden;
    }
    const auto coded = plan.coded.find(edge.value);
    if (coded != plan.coded.end())
        return &coded->second;
    const bool isFilled = plan.integerGraph && plan.integerGraph->values.contains(edge.value)
        && !plan.integerGraph->floatNodes.contains(edge.value);
    return isFilled ? &plan.integerGraph->values.at(edge.value) : nullptr;
}

void addFloatTypes(const Outline& outline, const FloatTypes& types, GraphFormats& formats)
{
    ItemFigures counts(outline.items.size());
    formats.whyFloat32.resize(outline.items.size());
    for (std::size_t i = 0; i < outline.items.size(); ++i) {
        const NodeType* type = types.find(outline.items[i].result);
        if (outline.items[i].kind != OutlineItem::Kind::Node || type == nullptr || type->isFloat16()
            || type->cause == NodeType::Cause::Quantizers)
            continue;
        addToItemAndBlocks(outline, i, 1, counts);
        formats.whyFloat32[i] = type->reason;
    }
    for (const std::optional<double>& count : counts)
        formats.float32Nodes.push_back(static_cast<std::size_t>(count.value_or(0)));
}

} // namespace

GraphFormats formatsOf(const Model& model, const Outline& outline, const Plan& plan)
{
    GraphFormats formats;
    ItemFigures counts(outline.items.size());
    ItemFigures inFloat(outline.items.size());
    formats.kernels.resize(outline.items.size());
    for (std::size_t i = 0; i < outline.items.size(); ++i) {
        const OutlineItem& item = outline.items[i];
        if (item.kind != OutlineItem::Kind::Node)
            continue;
        if (runsOnIntegers(model, item, plan))
            addToItemAndBlocks(outline, i, 1, counts);
        else if (item.layers.empty() && !item.isShapeArithmetic && !onlyMoves(model, item))
            addToItemAndBlocks(outline, i, 1, inFloat);
        if (const auto node = plan.nodes.find(item.result); node != plan.nodes.end())
            formats.kernels[i] = node->second.kernel;
    }
    for (const std::optional<double>& count : counts)
        formats.integerNodes.push_back(static_cast<std::size_t>(count.value_or(0)));
    for (const std::optional<double>& count : inFloat)
        formats.floatNodes.push_back(static_cast<std::size_t>(count.value_or(0)));
    if (plan.floatTypes)
        addFloatTypes(outline, *plan.floatTypes, formats);

    for (const OutlineEdge& edge : outline.edges) {
        EdgeFormat& format = formats.edges.emplace_back();
        const ActivationParams* rounding = roundingOf(edge, outline.items[edge.to], plan);
        if (rounding == nullptr)
            continue;
        const auto made = plan.coded.find(edge.value);
        format.codes = infoOf(rounding->scheme.format).name;
        format.quantizes = !counts[edge.from]
            || (made == plan.coded.end() ? !plan.integerGraph
                                         : made->second.params != rounding->params);
        format.dequantizes = !counts[edge.to];
    }
    return formats;
}

std::vector<std::string> floatOperatorsIn(const Outline& outline, const GraphFormats& formats,
                                          std::size_t block)
{
    std::map<std::string, std::size_t> byOperator;
    for (std::size_t i = 0; i < formats.floatNodes.size(); ++i) {
        if (!outline.items[i].isBlock() && formats.floatNodes[i] > 0 && outline.isInside(i, block))
            ++byOperator[outline.items[i].op];
    }
    std::vector<std::pair<std::string, std::size_t>> counts(byOperator.begin(), byOperator.end());
    std::ranges::stable_sort(counts, std::greater(), [](const auto& each) { return each.second; });
    std::vector<std::string> texts;
    texts.reserve(counts.size());
    for (const auto& [op, count] : counts)
        texts.push_back(concat(count, ' ', op));
    return texts;
}

ItemFigures sumOverBlocks(const Outline& outline, const std::vector<std::optional<double>>& byLayer)
{
    ItemFigures figures(outline.items.size());
    for (std::size_t layer = 0; layer < byLayer.size(); ++layer) {
        if (const std::optional<double>& value = byLayer[layer])
            addToItemAndBlocks(outline, outline.itemOfLayer[layer], *value, figures);
    }
    return figures;
}

ItemFigures sumOverBlocks(const Outline& outline, const std::vector<NodeTime>& times,
                          double NodeTime::* member)
{
    std::unordered_map<std::string_view, double> byId;
    for (const NodeTime& time : times)
        byId[time.id] += time.*member;
    ItemFigures figures(outline.items.size());
    for (std::size_t i = 0; i < outline.items.size(); ++i) {
        if (outline.items[i].kind != OutlineItem::Kind::Node)
            continue;
        if (const auto found = byId.find(outline.items[i].id); found != byId.end())
            addToItemAndBlocks(outline, i, found->second, figures);
    }
    return figures;
}

} // namespace quantscope
