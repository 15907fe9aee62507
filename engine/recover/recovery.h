#pragma once

#include "engine/calibrate/calibrated_model.h"
#include "engine/measure/memory_budget.h"
#include "engine/recover/layer_fitting.h"
#include "engine/runtime/state.h"

#include <deque>

namespace quantscope {

/// What a recipe asks of one model.
struct RecoveryRequest {
    std::vector<LayerSchemes> schemes;
    Destination destination;
    RecoverySteps steps;

    bool operator==(const RecoveryRequest&) const = default;
};

/// A model after a recipe's steps of recovery: the rewritten float model, and the codes and biases
/// that were fitted to it.
class Recovery {
public:
    Recovery(std::shared_ptr<const CalibratedModel> subject, RecoveryRequest request,
             const LayerFits& fits, std::vector<RecoveryNote> notes);

    [[nodiscard]] const std::shared_ptr<const CalibratedModel>& subject() const
    {
        return m_subject;
    }
    [[nodiscard]] const RecoveryRequest& request() const { return m_request; }

    /// By layer, and then by step.
    [[nodiscard]] const std::vector<RecoveryNote>& notes() const { return m_notes; }

    /// What was fitted for that layer under the whole recipe; null if nothing was.
    [[nodiscard]] std::shared_ptr<const LayerOverride> fittedFor(std::size_t layer) const;

    /// Under the recipe, each layer also makes up for the errors of those before it. Where
    /// `schemes` depart from the recipe, the layers behind that place get fits that stand alone,
    /// and gain less. The first such call takes the time to make them.
    [[nodiscard]] Overrides overridesFor(const std::vector<LayerSchemes>& schemes,
                                         const Backend& backend, const Job& job) const;

private:
    [[nodiscard]] const Overrides& standAloneFits(const Backend& backend, const Job& job) const;

    std::shared_ptr<const CalibratedModel> m_subject;
    RecoveryRequest m_request;
    Overrides m_overrides;
    std::vector<RecoveryNote> m_notes;
    mutable std::timed_mutex m_fitting;
    mutable Overrides m_standAlone;
};

/// Why these steps cannot run on the model, as sentences; nothing if they can.
[[nodiscard]] std::optional<std::string> whyNotRecoverable(const CalibratedModel& subject,
                                                           RecoverySteps steps);

/// Runs the steps of recovery on one model, and keeps the latest results, so that asking again is
/// quick. Any thread may use it.
class Recoverer {
public:
    Recoverer(std::shared_ptr<const CalibratedModel> origin, std::shared_ptr<MemoryBudget> memory,
              StateLinks state);

    /// Throws what `whyNotRecoverable()` says. `planOfGguf` gives the plan that the codes of a GGUF
    /// model are fitted to.
    [[nodiscard]] std::shared_ptr<const Recovery> recover(
        const Recipe& recipe, const Backend& backend, const Job& job,
        const std::function<Plan()>& planOfGguf = {});

private:
    struct Rewrite {
        std::shared_ptr<const CalibratedModel> before;
        RecoveryRequest request;
        std::shared_ptr<const CalibratedModel> after;
        std::vector<RecoveryNote> notes;
    };

    [[nodiscard]] const Rewrite& rewrite(RecoveryStep step,
                                         const std::shared_ptr<const CalibratedModel>& subject,
                                         RecoveryRequest request, const Backend& backend,
                                         const Job& job);

    std::shared_ptr<const CalibratedModel> m_origin;
    std::shared_ptr<MemoryBudget> m_memory;
    StateLinks m_state;
    std::timed_mutex m_working;
    std::map<RecoveryStep, Rewrite> m_rewrites;            ///< The last of each step.
    std::deque<std::shared_ptr<const Recovery>> m_results; ///< The last few, the latest last.
};

} // namespace quantscope
