#include "engine/workspace/cards.h"

#include <algorithm>
#include <array>
#include <utility>

namespace quantscope {
namespace {

/// What each slot starts with. The second is what a recipe does by default, and the first differs
/// from it in one thing.
Card starterCard(int slot, bool isForGguf)
{
    constexpr std::array<Format, mostCards> types{Format::Q40, Format::Q80, Format::Iq4Nl,
                                                  Format::Q51};
    if (isForGguf)
        return {slot, {schemeOf(types.at(slot))}};
    constexpr std::array<std::pair<const char*, const char*>, mostCards> starters{{
        {"int8:tensor", "uint8"},
        {"int8:channel", "uint8"},
        {"int4:channel:mse", "uint8:mse"},
        {"int4:block32", "uint8:entropy"},
    }};
    const auto& [weights, activations] = starters.at(slot);
    return {slot, {parseScheme(weights, Role::Weight), parseScheme(activations, Role::Activation)}};
}

bool hasGgmlType(const Card& card)
{
    return card.schemes.weights.isGgml();
}

/// The new card; with no room, the last.
Card& add(std::vector<Card>& cards, bool isForGguf)
{
    if (cards.size() >= mostCards)
        return cards.back();
    int slot = 0;
    while (std::ranges::find(cards, slot, &Card::slot) != cards.end())
        ++slot;
    return *cards.insert(std::ranges::lower_bound(cards, slot, {}, &Card::slot),
                         starterCard(slot, isForGguf));
}

} // namespace

std::vector<Card> completeCards(std::vector<Card> cards, bool isForGguf)
{
    std::erase_if(cards, [isForGguf](const Card& card) {
        return hasGgmlType(card) != isForGguf || card.slot < 0
            || std::cmp_greater_equal(card.slot, mostCards);
    });
    std::ranges::stable_sort(cards, {}, &Card::slot);
    cards.erase(std::ranges::unique(cards, {}, &Card::slot).begin(), cards.end());
    while (cards.size() < fewestCards)
        add(cards, isForGguf);
    return cards;
}

std::vector<Card> withAnotherCard(std::vector<Card> cards)
{
    add(cards, std::ranges::any_of(cards, hasGgmlType));
    return cards;
}

std::vector<Card> withCardFor(std::vector<Card> cards, const LayerSchemes& schemes)
{
    if (std::ranges::find(cards, schemes.inAnyForm(), &Card::schemes) == cards.end())
        add(cards, false).schemes = schemes.inAnyForm();
    return cards;
}

} // namespace quantscope
