#include "engine/sensitivity/sensitivity_bytes.h"

#include "engine/base/byte_lists.h"
#include "engine/model/operators.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace quantscope {
namespace {

using Reals = std::vector<double>;

/// What each record after the header holds.
enum class Record : std::uint8_t { Weight, Input, Value, Work, NotPredicted };

void putRecord(std::string& bytes, Record kind, std::size_t measure, const Port& key,
               std::initializer_list<const Reals*> lists)
{
    putList(bytes,
            std::array<std::uint64_t, 3>{static_cast<std::uint64_t>(kind), measure, key.second});
    putList(bytes, key.first);
    for (const Reals* list : lists)
        putList(bytes, *list);
}

Reals takeReals(std::string_view& bytes, std::initializer_list<std::size_t> sizes = {})
{
    auto list = takeList<Reals>(bytes);
    requireIntact(sizes.size() == 0 ? !list.empty() : std::ranges::count(sizes, list.size()) > 0);
    requireIntact(std::ranges::none_of(list, [](double value) { return value < 0; }));
    return list;
}

void putValue(std::string& bytes, Record kind, std::size_t measure, const Port& key,
              const ValueGain& gain)
{
    const Reals ofPeaks{gain.ofPeaks};
    putRecord(bytes, kind, measure, key, {&gain.varying, &gain.shared, &gain.dynamic, &ofPeaks});
}

ValueGain takeValue(std::string_view& bytes)
{
    return {takeReals(bytes), takeReals(bytes), takeReals(bytes, {0, 3, 4}),
            takeReals(bytes, {1}).front()};
}

void takeRecord(std::string_view& bytes, Sensitivity& sensitivity)
{
    const auto numbers = takeList<std::vector<std::uint64_t>>(bytes);
    requireIntact(numbers.size() == 3
                  && numbers[0] <= static_cast<std::uint64_t>(Record::NotPredicted)
                  && numbers[1] < Sensitivity::measureCount);
    const Port key(takeList<std::string>(bytes), numbers[2]);
    Gains& gains = sensitivity.measures.at(numbers[1]);
    switch (static_cast<Record>(numbers[0])) {
    case Record::Weight:
        gains.weights[key] = {takeReals(bytes), takeReals(bytes)};
        break;
    case Record::Input:
        gains.inputs[key] = takeValue(bytes);
        break;
    case Record::Value:
        gains.values[key.first] = takeValue(bytes);
        break;
    case Record::Work: {
        const Reals work = takeReals(bytes, {3});
        sensitivity.work[key.first] = {work[0], work[1], work[2]};
        break;
    }
    case Record::NotPredicted:
        sensitivity.notPredicted.push_back({key.first, takeList<std::string>(bytes)});
    }
}

void makeEven(Reals& gains)
{
    gains = {std::accumulate(gains.begin(), gains.end(), 0.0) / static_cast<double>(gains.size())};
}

} // namespace

std::string encodeSensitivity(const Sensitivity& sensitivity)
{
    std::string bytes;
    putList(bytes, nameOf(sensitivity.task));
    putList(bytes,
            Reals{static_cast<double>(sensitivity.samples), sensitivity.otherElements,
                  sensitivity.nodesRun});
    for (std::size_t i = 0; i < sensitivity.measures.size(); ++i) {
        const Gains& gains = sensitivity.measures.at(i);
        for (const auto& [port, gain] : gains.weights)
            putRecord(bytes, Record::Weight, i, port, {&gain.byChannel, &gain.byPosition});
        for (const auto& [port, gain] : gains.inputs)
            putValue(bytes, Record::Input, i, port, gain);
        for (const auto& [name, gain] : gains.values)
            putValue(bytes, Record::Value, i, {name, 0}, gain);
    }
    for (const auto& [layer, work] : sensitivity.work) {
        const Reals parts{work.multiplyAdds, work.inputElements, work.resultElements};
        putRecord(bytes, Record::Work, 0, {layer, 0}, {&parts});
    }
    for (const auto& [id, reason] : sensitivity.notPredicted) {
        putRecord(bytes, Record::NotPredicted, 0, {id, 0}, {});
        putList(bytes, reason);
    }
    return bytes;
}

Sensitivity decodeSensitivity(std::string_view bytes)
{
    Sensitivity sensitivity{.task = parseTask(takeList<std::string>(bytes))};
    const Reals header = takeReals(bytes, {3});
    requireIntact(header[0] < 1e15);
    sensitivity.samples = static_cast<std::size_t>(header[0]);
    sensitivity.otherElements = header[1];
    sensitivity.nodesRun = header[2];
    while (!bytes.empty())
        takeRecord(bytes, sensitivity);
    return sensitivity;
}

Sensitivity digestOf(Sensitivity sensitivity, const Model& model)
{
    // The values that some layer's arithmetic has gone into.
    std::unordered_set<std::string> mixed;
    for (const Layer& layer : model.layers()) {
        if (kindOf(layer) != LayerKind::Lookup)
            mixed.insert(layer.result);
    }
    const auto readsMixed = [&mixed](const Node& node) {
        return std::ranges::any_of(
            node.inputs, [&mixed](const std::string& name) { return mixed.contains(name); });
    };
    forEachNode(model.graph(), [&](const Node& node, const NodePlace& /*place*/) {
        if (readsMixed(node) && !operatorOf(node).readsOnlyShape)
            mixed.insert(node.outputs.begin(), node.outputs.end());
    });
    for (const Layer& layer : model.layers()) {
        const bool isLookup = kindOf(layer) == LayerKind::Lookup;
        if (!isLookup && readsMixed(model.nodeOf(layer)))
            continue;
        for (Gains& gains : sensitivity.measures) {
            for (const LayerWeight& weight : layer.weights) {
                if (const auto gain = gains.weights.find({layer.result, weight.input});
                    gain != gains.weights.end())
                    makeEven(isLookup ? gain->second.byChannel : gain->second.byPosition);
            }
        }
    }
    return sensitivity;
}

} // namespace quantscope
