#include "engine/metrics/metric.h"
#include "engine/metrics/token_mask.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <unordered_map>

namespace quantscope {
namespace {

/// Returns a row for each token that is not padding.
Tensor rowsOfText(Tensor part, std::size_t axis, const Feed& feed)
{
    if (part.rank() <= axis || part.size() == 0)
        return part;
    if (axis == 2)
        part = transpose(part, {0, 2, 1});
    const std::vector<bool> isText = textPositions(feed, part.shape()[0], part.shape()[1]);
    std::vector<std::int64_t> tokens;
    for (std::int64_t i = 0; i < std::ssize(isText); ++i) {
        if (isText[i])
            tokens.push_back(i);
    }
    part =
        part.reshaped({std::ssize(isText), static_cast<std::int64_t>(part.size() / isText.size())});
    return tokens.size() < isText.size() ? take(part, 0, tokens) : part;
}

/// Returns a row for each item that both models list, wherever in its list each has put it.
FloatAndQuantized<Tensor> rowsOfSameItems(const FloatAndQuantized<Tensor>& parts,
                                          const Tensor& wantedIds, const Tensor& gotIds)
{
    if (wantedIds.shape() != gotIds.shape() || wantedIds.size() == 0
        || parts[0].size() % wantedIds.size() != 0)
        return parts;
    const std::vector<std::int64_t> wanted = toVector<std::int64_t>(wantedIds);
    const std::vector<std::int64_t> got = toVector<std::int64_t>(gotIds);
    const std::int64_t length = wantedIds.shape().back();
    FloatAndQuantized<std::vector<std::int64_t>> rows;
    for (std::int64_t first = 0; first < std::ssize(wanted); first += length) {
        std::unordered_map<std::int64_t, std::int64_t> places;
        for (std::int64_t i = first; i < first + length; ++i)
            places.try_emplace(got[i], i);
        for (std::int64_t i = first; i < first + length; ++i) {
            if (const auto place = places.find(wanted[i]); place != places.end()) {
                rows[0].push_back(i);
                rows[1].push_back(place->second);
            }
        }
    }
    const Shape table{std::ssize(wanted),
                      static_cast<std::int64_t>(parts[0].size() / wanted.size())};
    return {take(parts[0].reshaped(table), 0, rows[0]), take(parts[1].reshaped(table), 0, rows[1])};
}

} // namespace

FloatAndQuantized<Tensor> judgedParts(const Observation& observation, const TaskSpec& task,
                                      std::size_t output)
{
    const auto& [feed, expected, actual] = observation;
    if (expected[output].shape() != actual[output].shape())
        return {expected[output], actual[output]};
    FloatAndQuantized<Tensor> parts{withoutPadding(expected[output], feed),
                                    withoutPadding(actual[output], feed)};
    const ScoredOutput& spec = task.outputs[output];
    const auto ids = std::ranges::find(task.outputs, spec.listedBy, &ScoredOutput::name);
    if (const std::size_t place = ids - task.outputs.begin(); ids != task.outputs.end())
        return rowsOfSameItems(parts, withoutPadding(expected[place], feed),
                               withoutPadding(actual[place], feed));
    if (!spec.tokenAxis)
        return parts;
    return {rowsOfText(parts[0], *spec.tokenAxis, feed),
            rowsOfText(parts[1], *spec.tokenAxis, feed)};
}

} // namespace quantscope
