#include "engine/data/sample_draw.h"

#include <algorithm>
#include <cstdint>

namespace quantscope {
namespace {

/// Tosses a coin that depends only on a stretch of the set. The constants are SplitMix64's.
bool tossFor(std::uint64_t first, std::uint64_t length)
{
    std::uint64_t bits = (first * 0x9e3779b97f4a7c15U) + length;
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
    return (bits >> 63U) != 0;
}

} // namespace

std::size_t drawnPlace(std::size_t turn, std::size_t total)
{
    // The two halves of each stretch take turns, and a coin says which of them begins. At
    // the start of the set it is always the first, so that a single sample is the first one.
    std::size_t first = 0;
    for (std::size_t length = total; length > 1; turn /= 2) {
        const bool isEven = turn % 2 == 0;
        const std::size_t half = isEven ? length - (length / 2) : length / 2;
        if (isEven == (first > 0 && tossFor(first, length)))
            first += length - half;
        length = half;
    }
    return first;
}

std::vector<std::size_t> drawnPlaces(std::size_t wanted, std::size_t total)
{
    std::vector<std::size_t> places(std::min(wanted, total));
    for (std::size_t turn = 0; turn < places.size(); ++turn)
        places[turn] = drawnPlace(turn, total);
    std::ranges::sort(places);
    return places;
}

} // namespace quantscope
