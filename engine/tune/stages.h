#pragma once

// The stages of a search that follow its trial of each form.

#include "engine/tune/attempts.h"

namespace quantscope {

/// What the stages of one search share.
struct Search {
    const SearchRequest& request;
    const Objective& objective;
    const Strategies& strategies;
    Schedule& schedule;
    Attempts& attempts;
};

/// Makes the forms that are faster than float more accurate, by changes to the whole model and then
/// by sparing the layers that do most harm.
void improveFastForms(const Search& search, const std::vector<const MeasuredRecipe*>& forms);

/// Trades size against accuracy, layer by layer, in the form of `base`.
void searchLayerSchemes(const Search& search, const MeasuredRecipe& base, const Recipe& start);

} // namespace quantscope
