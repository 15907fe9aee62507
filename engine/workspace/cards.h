#pragma once

#include "engine/plan/recipe.h"

namespace quantscope {

constexpr std::size_t fewestCards = 2;
constexpr std::size_t mostCards = 4;

/// A pair of schemes on trial. Its slot gives it a letter and a colour, and never changes.
struct Card {
    int slot = 0;
    LayerSchemes schemes;

    bool operator==(const Card&) const = default;
};

/// Sorted by slot, without those whose slot is taken or does not exist or that are for the other
/// kind of model, and with starter cards where there are too few.
[[nodiscard]] std::vector<Card> completeCards(std::vector<Card> cards, bool isForGguf = false);

/// With a starter card in the first free slot, if there is one.
[[nodiscard]] std::vector<Card> withAnotherCard(std::vector<Card> cards);

/// With a card for `schemes`: one that has them already, a new one, or else the last.
[[nodiscard]] std::vector<Card> withCardFor(std::vector<Card> cards, const LayerSchemes& schemes);

} // namespace quantscope
