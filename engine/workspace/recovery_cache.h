#pragma once

// The parts of Workspace that accuracy recovery needs; for its own source files only.

#include "engine/improve/layer_fitting.h"
#include "engine/workspace/workspace.h"

#include <deque>
#include <mutex>

namespace quantscope {

/// What a recipe asks of one model.
struct RecoveryKey {
    std::vector<LayerSchemes> schemes;
    Destination destination;
    RecoverySteps steps;

    bool operator==(const RecoveryKey&) const = default;
};

struct Workspace::Recovered {
    Workspace origin;
    RecoveryKey key;
    Overrides overrides;              ///< Fitted in turn, under the whole recipe.
    std::shared_ptr<Overrides> apart; ///< Empty until a plan first departs from the recipe.
    std::vector<RecoveryNote> notes;
};

/// What recovery has made of one model and its data.
struct Workspace::RecoveryCache {
    struct Rewrite {
        RecoveryKey key;
        std::optional<Workspace> result; ///< Unset where the model has stayed as it was.
        std::vector<RecoveryNote> notes;
    };

    struct Fits {
        RecoveryKey key;
        LayerFits inTurn;
        std::shared_ptr<Overrides> apart = std::make_shared<Overrides>();
    };

    std::timed_mutex working;
    std::map<RecoveryStep, Rewrite> rewrites; ///< The last of each step.
    std::deque<Fits> fits;                    ///< The last few, the latest last.
};

} // namespace quantscope
