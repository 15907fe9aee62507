#include "engine/plan/float16_risks.h"

#include "engine/model/operators.h"
#include "engine/model/value_types.h"

#include <algorithm>
#include <ranges>

namespace quantscope {
namespace {

using Cause = NodeType::Cause;

/// A layer with no more weights than this, such as a table of frequencies, costs no room in
/// float32.
constexpr std::size_t mostWeightsKeptExact = 4096;

bool sumsSquares(const Node& node)
{
    return (node.op.ends_with("Normalization") && !node.is("BatchNormalization"))
        || node.isAnyOf({"ReduceL2", "ReduceSumSquare", "LRN", "LpPool", "GlobalLpPool"});
}

bool sums(const Node& node)
{
    return node.isAnyOf({"ReduceMean", "ReduceSum", "ReduceL1", "ReduceProd", "ReduceLogSum",
                         "ReduceLogSumExp", "CumSum", "GlobalAveragePool"});
}

bool averages(const Node& node)
{
    return node.isAnyOf({"ReduceMean", "GlobalAveragePool"});
}

bool raises(const Node& node)
{
    return node.is("Pow") || (node.is("Mul") && node.input(0) == node.input(1));
}

/// Whether 11 bits are too few for that input: an angle, an index, a coordinate or a size.
bool needsExactInput(const Node& node, std::size_t input, const ValueTypes& types)
{
    if (node.is("Cast"))
        return !isFloating(types.of(node.output())) && types.of(node.output()) != DType::Bool;
    return node.isAnyOf({"Sin", "Cos", "Tan", "Floor", "Ceil", "Round", "Mod", "Range"})
        || (input > 0 && node.isAnyOf({"Resize", "Upsample", "GridSample", "RoiAlign"}));
}

class RiskFinder {
public:
    RiskFinder(const GraphFile& file, ValueExtents extents, bool isRealData)
        : m_types(file)
        , m_flat(flattened(file.graph))
        , m_index(m_flat)
        , m_extents(std::move(extents))
        , m_isRealData(isRealData)
    {
        forEachNode(file.graph, [&](const Node& node, const NodePlace& place) {
            if (!computesOnFloats(node))
                return;
            NodeType& type = found.nodes[node.firstOutput()] = {
                place.scope + (node.name.empty() ? node.firstOutput() : node.name), node.op};
            if (isQuantizedOperator(node) || node.op.ends_with("QuantizeLinear"))
                type.keep(Cause::Operator, "it is quantized already");
            else if (!operandsInFloat16(node, file.opset(), m_types))
                type.keep(Cause::Operator, "its operator does not take float16 here");
        });
        borrowFromTwins();
        for (const Node& node : m_flat.nodes) {
            if (const auto type = found.nodes.find(node.firstOutput()); type != found.nodes.end()) {
                checkPatterns(node, type->second);
                checkRanges(node, type->second);
            }
        }
        keepWhatMustBeExact();
        warnOfUnchecked();
    }

    FloatTypes found;

private:
    [[nodiscard]] bool computesOnFloats(const Node& node) const
    {
        const auto isFloat = [this](const std::string& name) { return m_types.isFloat32(name); };
        return node.subgraphs.empty()
            && (std::ranges::any_of(node.outputs, isFloat)
                || (!readsAnyType(node) && std::ranges::any_of(node.inputs, isFloat)));
    }

    /// The two branches of a merged decoder have the same nodes, and data may run only one.
    void borrowFromTwins()
    {
        std::map<std::pair<std::string, std::string>, const Node*> twins;
        for (const Node& node : m_flat.nodes) {
            if (!node.name.empty() && m_extents.contains(node.output()))
                twins.emplace(std::pair(node.name, node.op), &node);
        }
        for (const Node& node : m_flat.nodes) {
            if (const auto twin = twins.find({node.name, node.op}); twin != twins.end())
                m_extents.emplace(node.output(), m_extents.at(twin->second->output()));
        }
    }

    /// Null for a value of which nothing is known.
    const ValueExtent* extentOf(const std::string& value)
    {
        if (const Tensor* constant = m_index.constant(value); constant != nullptr
            && constant->dtype() == DType::Float32 && !m_extents.contains(value))
            m_extents[value].add(*constant);
        const auto known = m_extents.find(value);
        return known == m_extents.end() ? nullptr : &known->second;
    }

    bool isChecked(const Node& node)
    {
        return m_isRealData && extentOf(node.firstOutput()) != nullptr;
    }

    float peakOf(const std::string& value)
    {
        const ValueExtent* extent = extentOf(value);
        return extent == nullptr ? 0 : extent->range.amax();
    }

    bool isTiny(const std::string& value)
    {
        return peakOf(value) > 0 && peakOf(value) < leastNormalFloat16;
    }

    void checkRanges(const Node& node, NodeType& type)
    {
        for (const auto& [names, what] :
             {std::pair(&node.outputs, "its result"), {&node.inputs, "its input"}}) {
            for (const std::string& name : *names) {
                if (peakOf(name) > nearFloat16Overflow)
                    type.keep(Cause::Range,
                              concat(what, " reaches ", formatBrief(peakOf(name)),
                                     ", and float16 ends at ", greatestFloat16));
                else if (isTiny(name))
                    type.keep(Cause::Range,
                              concat(what, " is at most ", formatBrief(peakOf(name)),
                                     ", where float16 has few bits or none"));
            }
        }
        const ValueExtent* terms = extentOf(node.input(0));
        const ValueExtent* means = extentOf(node.output());
        if (!averages(node) || terms == nullptr || means == nullptr)
            return;
        const double sum = means->range.amax() * static_cast<double>(terms->mostElements)
            / static_cast<double>(means->mostElements);
        if (sum > nearFloat16Overflow)
            type.keep(Cause::Range,
                      concat("its sum reaches ", formatBrief(sum),
                             ", which a device may form in float16"));
    }

    [[nodiscard]] bool isComputed(const std::string& value) const
    {
        return m_index.constant(value) == nullptr;
    }

    [[nodiscard]] bool isReadBy(const std::string& value, bool (*fits)(const Node&)) const
    {
        return std::ranges::any_of(m_index.uses(value), [&](const GraphIndex::Use& use) {
            return fits(m_flat.nodes[use.node]);
        });
    }

    /// A square, an exponential or an epsilon starts a stretch of nodes whose values need float32,
    /// up to the division or the logarithm that it is for. Returns the reason if the node does.
    const char* whyStretchStarts(const Node& node)
    {
        // A variance may be the small difference between the squares' mean and the mean's square.
        const auto centresOrSquares = [](const Node& other) {
            return other.is("Sub") || raises(other);
        };
        if ((raises(node) && isReadBy(node.output(), sums))
            || (sums(node) && isReadBy(node.input(0), centresOrSquares)))
            return "it is part of a normalization, whose sum of squares may overflow";
        if (!isChecked(node) && (raises(node) || node.is("Exp") || (sums(node) && !averages(node))))
            return "a power or a sum may overflow here, and no data has shown that it does not";
        const auto isEpsilon = [this](const std::string& name) {
            return !isComputed(name) && m_index.constant(name)->size() == 1 && isTiny(name);
        };
        return std::ranges::any_of(node.inputs, isEpsilon)
            ? "it works with an epsilon that float16 would lose"
            : nullptr;
    }

    [[nodiscard]] bool endsStretch(const Node& node) const
    {
        return node.isAnyOf({"Log", "Tanh", "Sigmoid", "Erf", "Softmax"})
            || (node.isAnyOf({"Div", "Mul"}) && !raises(node) && isComputed(node.input(0))
                && isComputed(node.input(1)));
    }

    void checkPatterns(const Node& node, NodeType& type)
    {
        if (sumsSquares(node))
            type.keep(Cause::Pattern, "it sums squares, which may overflow");
        if (operatorOf(node).isLayer() || sumsSquares(node))
            return;
        const auto inStretch = std::ranges::find_if(
            node.inputs, [this](const std::string& input) { return m_wide.contains(input); });
        const char* reason =
            inStretch != node.inputs.end() ? m_wide.at(*inStretch) : whyStretchStarts(node);
        if (reason != nullptr)
            type.keep(Cause::Pattern, reason);
        else if (averages(node) && !isChecked(node))
            type.keep(Cause::Pattern,
                      "its sum may overflow, and no data has shown that it does not");
        if (reason != nullptr && !endsStretch(node))
            m_wide.emplace(node.output(), reason);
    }

    void keepWhatMustBeExact()
    {
        std::unordered_set<std::string> exact;
        const auto isLarge = [this](const std::string& name) {
            return m_index.constant(name) != nullptr
                && m_index.constant(name)->size() > mostWeightsKeptExact;
        };
        for (const Node& node : m_flat.nodes | std::views::reverse) {
            const bool givesExact =
                exact.contains(node.firstOutput()) && std::ranges::none_of(node.inputs, isLarge);
            bool readsExact = false;
            for (std::size_t i = 0; i < node.inputs.size(); ++i) {
                if (!m_types.isFloat32(node.inputs[i]) || operatorOf(node).readsOnlyShape
                    || !(givesExact || needsExactInput(node, i, m_types)))
                    continue;
                exact.insert(node.inputs[i]);
                readsExact = readsExact || !node.isAnyOf({"Resize", "Upsample"});
            }
            if (const auto type = found.nodes.find(node.firstOutput());
                type != found.nodes.end() && (givesExact || readsExact))
                type->second.keep(Cause::Pattern,
                                  "it works out an angle, an index or a size, for which float16 "
                                  "has too few bits");
        }
    }

    void warnOfUnchecked()
    {
        const auto unchecked = std::ranges::count_if(found.nodes, [this](const auto& node) {
            return node.second.isFloat16() && m_types.isFloat32(node.first)
                && !m_extents.contains(node.first);
        });
        if (!m_isRealData)
            found.warnings.push_back(concat(
                "Without data, overflow in float16 ",
                unchecked == 0 ? "was looked for only on made-up inputs"
                               : "could not be looked for",
                ". The patterns that often overflow stay in float32, but other values may overflow "
                "on real inputs. Give data to check them."));
        else if (unchecked > 0)
            found.warnings.push_back(concat(
                "Overflow in float16 could not be looked for in ", countOf(unchecked, "node"),
                " inside loops, or that the data never runs. Of those, only the patterns that "
                "often overflow stay in float32."));
    }

    ValueTypes m_types;
    Graph m_flat;
    GraphIndex m_index;
    ValueExtents m_extents;
    bool m_isRealData;
    std::unordered_map<std::string, const char*> m_wide; ///< With the reason for their stretch.
};

} // namespace

FloatTypes findFloat16Risks(const GraphFile& file, const ValueExtents& extents, bool isRealData)
{
    return RiskFinder(file, extents, isRealData).found;
}

} // namespace quantscope
