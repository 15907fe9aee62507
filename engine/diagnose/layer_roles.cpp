#include "engine/diagnose/layer_roles.h"

#include "engine/model/operators.h"

#include <algorithm>

namespace quantscope {
namespace {

/// For each node of the main graph, whether a layer that multiplies lies before it, or after it.
std::vector<bool> nodesBeyondALayer(const Model& model, bool isBefore)
{
    const std::vector<Node>& nodes = model.graph().nodes;
    std::vector<bool> isLayer(nodes.size());
    for (const Layer& layer : model.layers())
        isLayer[layer.node] = isLayer[layer.node] || kindOf(layer) != LayerKind::Lookup;
    std::vector<bool> isBeyond(nodes.size());
    for (std::size_t i = 0; i < nodes.size(); ++i) {
        const std::size_t reader = isBefore ? i : nodes.size() - 1 - i;
        std::vector<std::string> read = capturedNames(nodes[reader]);
        read.insert(read.end(), nodes[reader].inputs.begin(), nodes[reader].inputs.end());
        for (const std::string& name : read) {
            const std::size_t writer = model.index().producer(name).value_or(reader);
            const auto [from, to] =
                isBefore ? std::pair(writer, reader) : std::pair(reader, writer);
            isBeyond[to] = isBeyond[to] || (from != to && (isBeyond[from] || isLayer[from]));
        }
    }
    return isBeyond;
}

bool hasRole(const Layer& layer, LayerRole role)
{
    const LayerKind kind = kindOf(layer);
    if (layer.weights.empty())
        return role == LayerRole::Attention;
    switch (role) {
    case LayerRole::Convolution:
        return kind == LayerKind::Convolution || kind == LayerKind::TransposedConvolution;
    case LayerRole::Product:
        return operatorOf(layer).isProduct() || kind == LayerKind::Recurrent;
    case LayerRole::Depthwise:
        return kind == LayerKind::Convolution && layer.weights.front().values.rank() > 1
            && layer.weights.front().values.shape()[1] == 1;
    case LayerRole::Embedding:
        return kind == LayerKind::Lookup;
    case LayerRole::Attention:
        return false;
    default:
        return kind != LayerKind::Lookup && !layer.isNested;
    }
}

} // namespace

std::vector<std::size_t> layersInRole(const Model& model, LayerRole role)
{
    const bool isAtAnEnd = role == LayerRole::First || role == LayerRole::Last;
    const std::vector<bool> isInside =
        isAtAnEnd ? nodesBeyondALayer(model, role == LayerRole::First) : std::vector<bool>();
    std::vector<std::size_t> places;
    for (std::size_t i = 0; i < model.layers().size(); ++i) {
        const Layer& layer = model.layers()[i];
        if (hasRole(layer, role) && (!isAtAnEnd || !isInside[layer.node]))
            places.push_back(i);
    }
    return places;
}

double weightShareIn(const Model& model, LayerRole role)
{
    double own = 0;
    double all = 0;
    for (const Layer& layer : model.layers()) {
        const double bytes =
            kindOf(layer) == LayerKind::Lookup ? 0 : static_cast<double>(layer.weightBytes());
        own += hasRole(layer, role) ? bytes : 0;
        all += bytes;
    }
    return all > 0 ? own / all : 0;
}

} // namespace quantscope
