#include "engine/outline/outline.h"

#include "engine/model/operators.h"
#include "engine/outline/layer_names.h"
#include "engine/outline/repeats.h"
#include "engine/plan/layer_patterns.h"

#include <algorithm>
#include <unordered_map>

namespace quantscope {
namespace {

constexpr std::size_t fewestNodesInBlock = 3;

class Outliner {
public:
    explicit Outliner(const Model& model)
        : m_model(model)
        , m_names(nameLayers(model))
        , m_shared(sharedModules(model))
    {
        for (std::size_t i = 0; i < model.layers().size(); ++i)
            m_layerByResult[model.layers()[i].result] = i;
        m_outline.itemOfLayer.resize(model.layers().size());
    }

    Outline take() &&
    {
        add({.kind = Kind::Block});
        Items all;
        for (const ValueInfo& input : m_model.graph().inputs) {
            all.push_back(add({Kind::Input, input.name, input.name, describeType(input)}));
            m_makers[input.name] = all.back();
        }
        std::ranges::copy(addGraph(m_model.graph(), {}), std::back_inserter(all));
        for (const ValueInfo& output : m_model.graph().outputs) {
            all.push_back(add({Kind::Output, output.name, output.name, describeType(output)}));
            link(output.name, all.back(), std::nullopt);
        }
        adopt(0, all);
        return std::move(m_outline);
    }

private:
    using Kind = OutlineItem::Kind;
    using Items = std::vector<std::size_t>;

    /// An item with the modules that its name leads through.
    struct Entry {
        std::size_t item;
        std::vector<std::string> modules;
    };

    [[nodiscard]] OutlineItem& at(std::size_t item) { return m_outline.items[item]; }

    std::size_t add(OutlineItem item)
    {
        m_outline.items.push_back(std::move(item));
        m_symbols.push_back(0);
        return m_outline.items.size() - 1;
    }

    void link(const std::string& value, std::size_t reader, std::optional<std::size_t> input)
    {
        if (const auto maker = m_makers.find(value); maker != m_makers.end())
            m_outline.edges.push_back({maker->second, reader, value, input});
    }

    void adopt(std::size_t block, const Items& children)
    {
        OutlineItem& holder = at(block);
        holder.children = children;
        for (const std::size_t child : children) {
            at(child).parent = block;
            holder.nodes += at(child).nodes;
            std::ranges::copy(at(child).layers, std::back_inserter(holder.layers));
        }
        std::ranges::sort(holder.layers);
        holder.isShapeArithmetic = block != 0 && holder.nodes == 0;
    }

    std::size_t addBlock(const std::string& name, const Items& children)
    {
        const std::size_t block = add({Kind::Block, name, name});
        adopt(block, children);
        return block;
    }

    [[nodiscard]] bool computesWithShapes(const Node& node)
    {
        bool readsShape = false;
        for (const std::string& input : node.inputs) {
            const auto maker = m_makers.find(input);
            if (maker != m_makers.end() && !at(maker->second).isShapeArithmetic)
                return operatorOf(node).readsOnlyShape;
            readsShape = readsShape || maker != m_makers.end();
        }
        // Exporters build the fixed parts of a shape from constants, one dimension at a time.
        const auto isDimension = [this](const std::string& input) {
            const Tensor* constant = m_model.index().constant(input);
            return constant != nullptr && constant->dtype() == DType::Int64;
        };
        readsShape =
            readsShape || (!node.inputs.empty() && std::ranges::all_of(node.inputs, isDimension));
        return readsShape && node.subgraphs.empty()
            && !m_layerByResult.contains(node.firstOutput());
    }

    /// Gives the node's item, or the block around it and its subgraphs.
    std::size_t addNode(const Node& node, const std::string& scope, bool makesOutput)
    {
        const std::string name = node.name.empty() ? node.firstOutput() : node.name;
        Items members;
        for (const Graph& subgraph : node.subgraphs) {
            for (std::size_t i = 0; i < subgraph.inputs.size(); ++i) {
                if (const auto maker = m_makers.find(node.input(i)); maker != m_makers.end())
                    m_makers.emplace(subgraph.inputs[i].name, maker->second);
            }
            const std::string inner = scope + name + '/' + subgraph.attributeName + '/';
            members.push_back(addBlock(subgraph.attributeName, addGraph(subgraph, inner)));
        }

        const bool isShape = !makesOutput && computesWithShapes(node);
        const std::size_t item = add({.id = scope + name,
                                      .name = pathOfName(name).back(),
                                      .op = node.op,
                                      .result = node.firstOutput(),
                                      .nodes = isShape ? 0U : 1U,
                                      .isShapeArithmetic = isShape});
        std::string signature = node.op;
        if (const auto layer = m_layerByResult.find(node.firstOutput());
            layer != m_layerByResult.end()) {
            at(item).layers = {layer->second};
            at(item).id = m_model.layers()[layer->second].id;
            at(item).name = m_names[layer->second].brief;
            m_outline.itemOfLayer[layer->second] = item;
            signature += node.attributeOr<std::int64_t>("group", 1) > 1 ? " grouped" : " layer";
        }
        m_symbols[item] = m_signatures.emplace(signature, m_signatures.size() + 1).first->second;

        for (std::size_t i = 0; i < node.inputs.size(); ++i)
            link(node.inputs[i], item, i);
        for (const Graph& subgraph : node.subgraphs) {
            for (const ValueInfo& output : subgraph.outputs)
                link(output.name, item, std::nullopt);
        }
        for (const std::string& output : node.outputs) {
            if (!output.empty())
                m_makers[output] = item;
        }
        if (members.empty())
            return item;
        members.push_back(item);
        const std::size_t block = addBlock(pathOfName(name).back(), members);
        at(block).op = node.op;
        return block;
    }

    /// Gives the graph's outermost items.
    Items addGraph(const Graph& graph, const std::string& scope)
    {
        std::set<std::string> outputs;
        for (const ValueInfo& output : graph.outputs)
            outputs.insert(output.name);
        std::vector<Entry> entries;
        for (const Node& node : graph.nodes) {
            entries.push_back({addNode(node, scope, outputs.contains(node.firstOutput())),
                               pathOfName(node.name)});
            entries.back().modules.pop_back();
        }
        placeNamelessNodes(entries);

        std::unordered_map<std::string, std::set<std::string>> instances;
        for (const Entry& entry : entries) {
            for (std::string path; const std::string& module : entry.modules) {
                path += '/' + module;
                instances[withAnyNumbers(path)].insert(path);
            }
        }
        return foldRepeats(foldModules(entries, {}, 0, instances));
    }

    /// A node without a module belongs to the one that lies around it.
    static void placeNamelessNodes(std::vector<Entry>& entries)
    {
        std::optional<std::size_t> before;
        for (std::size_t i = 0; i < entries.size(); ++i) {
            if (entries[i].modules.empty())
                continue;
            for (std::size_t between = before.value_or(i) + 1; before && between < i; ++between) {
                const std::vector<std::string>& next = entries[i].modules;
                entries[between].modules.assign(
                    next.begin(), std::ranges::mismatch(next, entries[*before].modules).in1);
            }
            before = i;
        }
    }

    /// `entries` lie in the module `path`, which is `depth` deep.
    Items foldModules(const std::vector<Entry>& entries, const std::string& path, std::size_t depth,
                      const std::unordered_map<std::string, std::set<std::string>>& instances)
    {
        std::unordered_map<std::string, std::vector<Entry>> byModule;
        for (const Entry& entry : entries) {
            if (entry.modules.size() > depth)
                byModule[entry.modules[depth]].push_back(entry);
        }
        Items result;
        for (const auto& [item, modules] : entries) {
            if (modules.size() <= depth) {
                result.push_back(item);
                continue;
            }
            const std::vector<Entry>& members = byModule[modules[depth]];
            if (members.front().item != item)
                continue;
            const std::string inner = path + '/' + modules[depth];
            const Items inside = foldModules(members, inner, depth + 1, instances);
            // An open block shows its layers at once, so only numbered modules hide any. One
            // without layers, such as a normalization that is spelled out, need not repeat.
            const bool isNumbered = modules[depth].find_first_of("0123456789") != std::string::npos;
            const bool isRepeated = instances.at(withAnyNumbers(inner)).size() > 1;
            const std::size_t fewest = isRepeated ? fewestNodesInBlock : 2 * fewestNodesInBlock;
            if (inside.size() > 1 && nodesIn(inside) >= fewest
                && ((isRepeated && isNumbered) || !holdLayers(inside) || buryLayers(inside))) {
                const std::span own = std::span(modules).first(depth + 1);
                const auto shared = std::ranges::mismatch(own.first(depth), m_shared).in1;
                result.push_back(addBlock(joinPath({shared, own.end()}), inside));
            } else {
                std::ranges::copy(inside, std::back_inserter(result));
            }
        }
        return result;
    }

    Items foldRepeats(const Items& items)
    {
        std::vector<std::size_t> symbols;
        std::vector<std::ptrdiff_t> places;
        for (std::size_t i = 0; i < items.size(); ++i) {
            if (at(items[i]).isShapeArithmetic)
                continue;
            // A block is like nothing else.
            symbols.push_back(at(items[i]).isBlock() ? ~items[i] : m_symbols[items[i]]);
            places.push_back(static_cast<std::ptrdiff_t>(i));
        }
        Items result;
        auto next = items.begin();
        for (const auto& [start, length, count] : findRepeats(symbols)) {
            for (std::size_t copy = 0; length >= fewestNodesInBlock && copy < count; ++copy) {
                const auto first = items.begin() + places[start + (copy * length)];
                const Items members(first,
                                    items.begin() + places[start + ((copy + 1) * length) - 1] + 1);
                if (!holdLayers(members))
                    continue;
                std::ranges::copy(std::span(next, first), std::back_inserter(result));
                result.push_back(addBlock(spanOf(members), members));
                next = first + std::ssize(members);
            }
        }
        result.insert(result.end(), next, items.end());
        return result;
    }

    /// The first and the last of their layers, as in 'body.2.dw – 2.pw'.
    [[nodiscard]] std::string spanOf(Items items)
    {
        std::erase_if(items, [this](std::size_t item) { return at(item).layers.empty(); });
        const std::string& first = at(items.front()).name;
        return items.size() == 1
            ? first + " …"
            : first + " – " + nameWithin(at(items.back()).name, first.substr(0, first.find('.')));
    }

    [[nodiscard]] std::size_t nodesIn(const Items& items)
    {
        std::size_t count = 0;
        for (const std::size_t item : items)
            count += at(item).nodes;
        return count;
    }

    [[nodiscard]] bool holdLayers(const Items& items)
    {
        return std::ranges::any_of(items,
                                   [this](std::size_t item) { return !at(item).layers.empty(); });
    }

    /// Whether a screenful of other boxes surrounds their few layers, as in an embedding.
    [[nodiscard]] bool buryLayers(const Items& items)
    {
        const auto others = std::ranges::count_if(items, [this](std::size_t item) {
            return at(item).layers.empty() && !at(item).isShapeArithmetic;
        });
        const auto layers = std::ranges::count_if(
            items, [this](std::size_t item) { return !at(item).layers.empty(); });
        return others >= 12 && others >= 6 * layers;
    }

    const Model& m_model;
    std::vector<LayerName> m_names;
    std::vector<std::string> m_shared;
    std::unordered_map<std::string, std::size_t> m_layerByResult;
    std::unordered_map<std::string, std::size_t> m_makers; ///< The item that makes each value.
    std::unordered_map<std::string, std::size_t> m_signatures;
    std::vector<std::size_t> m_symbols; ///< For each item. Nodes that are alike have the same.
    Outline m_outline;
};

} // namespace

bool Outline::isInside(std::size_t item, std::size_t block) const
{
    while (item != block && item != 0)
        item = items[item].parent;
    return item == block;
}

std::vector<std::size_t> Outline::outputsFedBy(std::size_t item) const
{
    std::vector<bool> isFed(items.size());
    for (const OutlineEdge& edge : edges) {
        if (isFed[edge.from] || isInside(edge.from, item))
            isFed[edge.to] = true;
    }
    std::vector<std::size_t> outputs;
    for (const std::size_t child : items.front().children) {
        if (isFed[child] && items[child].kind == OutlineItem::Kind::Output)
            outputs.push_back(child);
    }
    return outputs;
}

std::vector<std::size_t> Outline::find(std::string_view text) const
{
    const std::string wanted = lowerCase(text);
    std::vector<std::size_t> found;
    for (std::size_t i = 1; i < items.size() && !wanted.empty(); ++i) {
        const OutlineItem& item = items[i];
        if (lowerCase(item.id + '\n' + item.name + '\n' + item.op).find(wanted)
            != std::string::npos)
            found.push_back(i);
    }
    std::ranges::stable_partition(found,
                                  [this](std::size_t i) { return !items[i].layers.empty(); });
    return found;
}

Outline outlineOf(const Model& model)
{
    model.requireGraph();
    if (model.gguf())
        throw badInput("A GGUF file holds weights and no graph to draw.");
    return Outliner(model).take();
}

Folding Folding::usualFor(const Outline& outline)
{
    Folding folding;
    for (std::size_t i = 1; i < outline.items.size(); ++i) {
        if (outline.items[i].isBlock() && 3 * outline.items[i].nodes > 2 * outline.items[0].nodes)
            folding.open.insert(i);
    }
    return folding;
}

void Folding::reveal(const Outline& outline, std::size_t item)
{
    showsShapeArithmetic = showsShapeArithmetic || outline.items[item].isShapeArithmetic;
    for (item = outline.items[item].parent; item != 0; item = outline.items[item].parent)
        open.insert(item);
}

} // namespace quantscope
