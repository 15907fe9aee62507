#include "engine/measure/float_session.h"

#include "engine/base/cancellable_lock.h"
#include "engine/data/cache_sizes.h"
#include "engine/measure/generator.h"

#include <malloc.h>

namespace quantscope {

Session FloatSession::get(const Job& job)
{
    const auto lock = lockUnlessCancelled(m_loading, job);
    if (!m_session) {
        job.report("Loading the models into " + m_runtime->info().name);
        m_model->requireUnchanged();
        m_session = m_model->gguf()
            ? m_runtime->loadFile(m_model->path(), Execution::Deployed, job)
            : loadAsUsed(*m_runtime, *m_model, m_model->file(), Execution::Deployed, job);
    }
    return m_session;
}

void FloatSession::keepWithin(const MemoryBudget& budget)
{
    // Each of the two sessions holds the weights, and a packed copy of them.
    constexpr std::uint64_t copiesOfWeights = 4;
    if (copiesOfWeights * m_model->bytesOnDisk() <= budget.bytesLeft())
        return;
    // Whoever holds the lock needs the session.
    const std::unique_lock lock(m_loading, std::chrono::milliseconds(20));
    if (!lock)
        return;
    m_session.reset();
    // What one thread has freed is otherwise kept from the others.
    malloc_trim(0);
}

std::optional<std::vector<NamedTensor>> FloatSession::madeUpInputs(Phase phase, const Job& job)
{
    const auto lock = lockUnlessCancelled(m_makingUp, job);
    if (const auto known = m_madeUp.find(phase); known != m_madeUp.end())
        return known->second;
    const Session session = get(job);
    MadeUpInputs guesses(withCacheSizes(m_model->graph().inputs, *m_model), phase);
    while (const std::optional<std::vector<NamedTensor>> guess = guesses.next()) {
        try {
            static_cast<void>(session->timeRun(*guess, job));
            return m_madeUp[phase] = guess;
        } catch (const Error& error) {
            if (error.kind() != Error::Kind::BadInput)
                throw;
        }
    }
    return m_madeUp[phase];
}

} // namespace quantscope
