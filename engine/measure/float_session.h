#pragma once

#include "engine/data/made_up_inputs.h"
#include "engine/measure/memory_budget.h"
#include "engine/model/model.h"
#include "engine/runtime/runtime.h"

namespace quantscope {

/// The float model in a runtime, which is loaded when it is needed. Any thread may use it.
class FloatSession {
public:
    FloatSession(std::shared_ptr<const Model> model, SharedRuntime runtime)
        : m_model(std::move(model))
        , m_runtime(std::move(runtime))
    {
    }

    [[nodiscard]] Session get(const Job& job);

    /// Unloads the model, unless what is left of the budget can hold it beside a candidate.
    void keepWithin(const MemoryBudget& budget);

    /// Returns inputs that the model runs on, if any can be made up.
    [[nodiscard]] std::optional<std::vector<NamedTensor>> madeUpInputs(Phase phase, const Job& job);

private:
    std::shared_ptr<const Model> m_model;
    SharedRuntime m_runtime;
    std::timed_mutex m_loading;
    Session m_session;
    std::timed_mutex m_makingUp;
    std::map<Phase, std::optional<std::vector<NamedTensor>>> m_madeUp;
};

} // namespace quantscope
