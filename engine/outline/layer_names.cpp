#include "engine/outline/layer_names.h"

#include "engine/model/operators.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

namespace quantscope {
namespace {

constexpr const char* digits = "0123456789";

bool isNumber(std::string_view text)
{
    return !text.empty() && text.find_first_not_of(digits) == std::string_view::npos;
}

/// Whether the id is like '245', 'Conv_12' or 'node_MatMul_3'.
bool isOnlyCounted(const std::string& id)
{
    return id.find_first_of("./") == std::string::npos && isNumber(id.substr(id.rfind('_') + 1));
}

std::vector<std::string> pathOfLayer(const Layer& layer)
{
    if (isOnlyCounted(layer.id) && !layer.weights.empty()
        && layer.weights.front().name.ends_with(".weight")) {
        std::vector<std::string> path = pathOfName(layer.weights.front().name);
        path.resize(std::max<std::size_t>(path.size(), 2) - 1);
        return path;
    }
    std::vector<std::string> path = pathOfName(layer.id);
    if (path.size() > 1 && path.back() == layer.op && !layer.weights.empty())
        path.pop_back();
    return path;
}

/// It ends with its first number, or else it is the name's first part.
std::string moduleOf(const std::string& brief)
{
    const std::size_t number = brief.find_first_of(digits);
    const std::size_t end = brief.find('.', number);
    if (end != std::string::npos)
        return brief.substr(0, end);
    return brief.find('.') == std::string::npos ? "" : brief.substr(0, brief.find('.'));
}

/// Clears the group of each layer that has it to itself.
void dropLoneGroups(std::vector<LayerName>& names, std::string LayerName::* group)
{
    std::unordered_map<std::string, std::size_t> counts;
    for (const LayerName& name : names)
        ++counts[name.*group];
    for (LayerName& name : names) {
        if (counts[name.*group] == 1)
            (name.*group).clear();
    }
}

/// What the layer is called in a numbered module; empty if it is in none.
std::string roleOf(const LayerName& name)
{
    if (name.module.find_first_of(digits) == std::string::npos)
        return {};
    std::string role = nameWithin(name.brief, name.module);
    while (isNumber(role.substr(0, role.find('.'))))
        role.erase(0, std::min(role.find('.'), role.size() - 1) + 1);
    return role;
}

const char* kindInWords(const Layer& layer)
{
    if (layer.weights.empty())
        return "products of activations";
    if (isDepthwiseLayer(layer))
        return "depthwise convolutions";
    if (kindOf(layer) == LayerKind::Lookup)
        return "embeddings";
    return operatorOf(layer).isProduct() || kindOf(layer) == LayerKind::Recurrent ? "linear layers"
                                                                                  : "convolutions";
}

} // namespace

std::vector<std::string> pathOfName(std::string_view name)
{
    const bool hasSlashes = name.find('/') != std::string_view::npos;
    std::vector<std::string> path;
    bool takesNumber = false;
    for (const std::string_view part : split(name, hasSlashes ? '/' : '.')) {
        if (part.empty())
            continue;
        if (takesNumber && isNumber(part))
            (path.back() += '.') += part;
        else
            path.emplace_back(part);
        takesNumber = !hasSlashes && !isNumber(part);
    }
    if (path.empty())
        path.emplace_back(name);
    return path;
}

std::string joinPath(std::span<const std::string> path)
{
    std::string text;
    for (std::size_t i = 0; i < path.size(); ++i) {
        if (i + 1 == path.size() || !path[i + 1].starts_with(path[i] + '.'))
            text += (text.empty() ? "" : ".") + path[i];
    }
    return text;
}

std::string nameWithin(const std::string& name, const std::string& module)
{
    return !module.empty() && name.size() > module.size() + 1 && name.starts_with(module + '.')
        ? name.substr(module.size() + 1)
        : name;
}

std::vector<std::string> sharedModules(const Model& model)
{
    std::optional<std::vector<std::string>> shared;
    for (const Layer& layer : model.layers()) {
        std::vector<std::string> path = pathOfLayer(layer);
        path.pop_back();
        if (shared)
            path.erase(std::ranges::mismatch(path, *shared).in1, path.end());
        shared = std::move(path);
    }
    return shared && model.layers().size() > 1 ? *shared : std::vector<std::string>();
}

std::vector<LayerName> nameLayers(const Model& model)
{
    const std::size_t shared = sharedModules(model).size();
    std::vector<LayerName> names;
    std::unordered_map<std::string, std::size_t> uses;
    for (const Layer& layer : model.layers()) {
        const std::vector<std::string> path = pathOfLayer(layer);
        if (model.seq2seq() != nullptr) {
            // The exporter's own names may say the part again, as in 'decoder/model/decoder'.
            const std::string part = Seq2Seq::partOf(layer.id);
            const auto last = std::ranges::find(path | std::views::reverse, part);
            names.push_back({.brief = last == path.rend()
                                 ? layer.id
                                 : joinPath({std::prev(last.base()), path.end()}),
                             .part = part});
            ++uses[names.back().brief];
            continue;
        }
        // A name that is no path stays as it was spelled.
        const bool isPath = shared > 0 || layer.id.starts_with('/') || isOnlyCounted(layer.id);
        names.push_back({isPath ? joinPath(std::span(path).subspan(shared)) : layer.id});
        ++uses[names.back().brief];
    }
    for (std::size_t i = 0; i < names.size(); ++i) {
        LayerName& name = names[i];
        if (uses[name.brief] > 1)
            name.brief = model.layers()[i].id;
        name.module = moduleOf(name.brief);
        name.role = roleOf(name);
    }
    dropLoneGroups(names, &LayerName::module);
    dropLoneGroups(names, &LayerName::role);
    for (std::size_t i = 0; i < names.size(); ++i) {
        if (names[i].role.empty())
            names[i].role = kindInWords(model.layers()[i]);
    }
    dropLoneGroups(names, &LayerName::role);
    return names;
}

} // namespace quantscope
