#include "engine/audit/first_overflow.h"

#include "engine/calibrate/value_extents.h"
#include "engine/model/masks.h"
#include "engine/runtime/true_float16.h"

namespace quantscope {

std::string describeFirstOverflow(const GraphFile& file, const SampleSource& source,
                                  const Runtime& runtime, const Job& job)
{
    // From here on, a value rounds to infinity.
    constexpr float leastOverflow = 65520;
    GraphFile spelled = file;
    const auto unrounded = spellOutFloat16(spelled);
    const ValueExtents extents = measureExtents(std::move(spelled), source, runtime, job);
    const std::unordered_set<std::string> beyond = valuesBeyondSoftmax(file.graph);
    std::string sentence;
    forEachNode(file.graph, [&](const Node& node, const NodePlace& place) {
        for (const std::string& output : node.outputs) {
            const auto exact = unrounded.find(output);
            if (!sentence.empty() || exact == unrounded.end() || !extents.contains(exact->second))
                continue;
            const Range range = extents.at(exact->second).range;
            if (const float peak = beyond.contains(output) ? range.amax() : range.upper;
                peak >= leastOverflow)
                sentence = concat("The first node to overflow is the ", node.op, ' ',
                                  inQuotes(place.scope + (node.name.empty() ? output : node.name)),
                                  ": its result reaches ", formatBrief(peak),
                                  ", and float16 ends at ", greatestFloat16, '.');
        }
    });
    return sentence;
}

} // namespace quantscope
