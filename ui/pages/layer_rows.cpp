#include "ui/pages/layer_rows.h"

namespace quantscope {
namespace {

/// Without what its group says already.
std::string nameInGroup(const LayerName& name, LayerRows::Grouping grouping)
{
    if (grouping == LayerRows::Grouping::ByPart)
        return nameWithin(name.brief, name.part);
    if (grouping == LayerRows::Grouping::ByModule)
        return std::string(nameWithin(name.brief, name.module));
    return name.brief.ends_with('.' + name.role)
        ? name.brief.substr(0, name.brief.size() - name.role.size() - 1)
        : name.brief;
}

} // namespace

LayerRows::LayerRows(const Model& model, const std::vector<LayerName>& names, Grouping grouping)
{
    std::unordered_map<std::string, std::size_t> groups{{"", 0}};
    for (std::size_t layer = 0; layer < names.size(); ++layer) {
        const LayerName& name = names[layer];
        std::string group;
        if (grouping == Grouping::ByPart)
            group = name.part;
        else if (grouping != Grouping::None)
            group = grouping == Grouping::ByModule ? name.module : name.role;
        if (!groups.contains(group))
            groups.emplace(group, add({.name = group}));
        m_rows[groups[group]].layers.push_back(layer);
        m_ofLayers.push_back(add({.kind = Row::Kind::Layer,
                                  .parent = groups[group],
                                  .name = group.empty() ? name.brief : nameInGroup(name, grouping),
                                  .layers = {layer}}));
        for (const QuantizerId& id : quantizersOf(model, layer))
            add({.kind = Row::Kind::Quantizer,
                 .parent = m_ofLayers.back(),
                 .name = labelOf(model, id),
                 .layers = {layer},
                 .quantizer = id});
    }
}

std::size_t LayerRows::add(Row row)
{
    std::vector<std::size_t>& siblings = m_rows[row.parent].children;
    row.place = static_cast<int>(siblings.size());
    siblings.push_back(m_rows.size());
    m_rows.push_back(std::move(row));
    return m_rows.size() - 1;
}

std::size_t LayerRows::numberOf(const Spot& spot) const
{
    const std::size_t ofLayer = m_ofLayers.at(spot.layer);
    for (const std::size_t child : m_rows[ofLayer].children) {
        if (m_rows[child].quantizer == spot.quantizer)
            return child;
    }
    return ofLayer;
}

} // namespace quantscope
