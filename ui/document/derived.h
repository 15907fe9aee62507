#pragma once

#include "ui/document/job_lane.h"

#include <algorithm>
#include <optional>
#include <vector>

namespace quantscope {

/// The last value that was computed, and whether an edit has outdated it since.
template <typename T>
struct Live {
    std::optional<T> value;
    bool isFresh = false;
    QString problem;        ///< Why there is no value, where computing it failed.
    bool isPartial = false; ///< Whether the value is up to date, but more of it is yet to come.
};

/// Results that are computed in the background, one for each key. A key holds everything that its
/// result depends on, so a result is stale exactly when its key has changed.
template <typename Key, typename Value>
class Derived {
public:
    /// Hands over an early part of the value.
    using Publish = std::function<void(const Value&)>;
    /// Runs on the lane's thread. What it throws becomes the problem of that one result.
    using Compute = std::function<Value(const Key&, const Job&, const Publish&)>;
    /// Is told the places of the first and the last result that have changed.
    using Listener = std::function<void(std::size_t, std::size_t)>;

    /// `stage` names the work in the progress bar; it is empty where `compute` reports for itself.
    Derived(Compute compute, Listener listener, std::string stage = {})
        : m_compute(std::move(compute))
        , m_listener(std::move(listener))
        , m_stage(std::move(stage))
    {
    }

    [[nodiscard]] const std::vector<Live<Value>>& all() const { return m_results; }
    [[nodiscard]] JobLane& lane() { return m_lane; }
    [[nodiscard]] const JobLane& lane() const { return m_lane; }

    /// The first result, which is blank if there is no key.
    [[nodiscard]] const Live<Value>& only() const
    {
        static const Live<Value> blank;
        return m_results.empty() ? blank : m_results.front();
    }

    /// Results whose keys have changed keep their old values, marked stale, until new ones come.
    void want(std::vector<Key> keys)
    {
        if (keys == m_keys)
            return;
        m_results.resize(keys.size());
        for (std::size_t i = 0; i < keys.size(); ++i) {
            m_results[i].isFresh = m_results[i].isFresh && keys[i] == m_keys[i];
            m_results[i].isPartial = false;
        }
        m_keys = std::move(keys);
        restart();
    }

    /// Work starts only while someone is looking. Work that has started runs to its end.
    void setWatched(bool isWatched)
    {
        m_isWatched = isWatched;
        if (isWatched && m_isDue)
            restart();
    }

    /// Stops the work, which resumes once someone is looking again.
    void pause()
    {
        m_isWatched = false;
        m_isDue = m_isDue || m_lane.isBusy();
        m_lane.abandon();
    }

    /// Tries again whatever was cancelled or has failed.
    void refresh()
    {
        if (m_lane.isBusy())
            return;
        for (Live<Value>& result : m_results)
            result.isFresh = result.isFresh && result.problem.isEmpty();
        restart();
    }

private:
    void restart()
    {
        std::vector<std::pair<std::size_t, Key>> stale;
        for (std::size_t i = 0; m_isWatched && i < m_keys.size(); ++i) {
            if (!m_results[i].isFresh)
                stale.emplace_back(i, m_keys[i]);
        }
        m_isDue = !m_isWatched;
        if (stale.empty())
            m_lane.abandon();
        else
            m_lane.start(std::bind_front(&Derived::computeAll, this, std::move(stale)));
        m_listener(0, std::max<std::size_t>(m_keys.size(), 1) - 1);
    }

    void computeAll(const std::vector<std::pair<std::size_t, Key>>& stale, const Job& job,
                    const JobLane::Deliver& deliver)
    {
        for (std::size_t i = 0; i < stale.size(); ++i) {
            const auto adopt = [&](Live<Value> result) {
                deliver([this, place = stale[i].first, result = std::move(result)] {
                    m_results[place] = result;
                    m_listener(place, place);
                });
            };
            if (!m_stage.empty())
                job.report(m_stage, i, stale.size());
            try {
                const Publish publish = [&](const Value& part) {
                    adopt({.value = part, .isPartial = true});
                };
                adopt({.value = m_compute(stale[i].second, job, publish), .isFresh = true});
            } catch (const std::exception& exception) {
                job.throwIfCancelled();
                adopt(
                    {.isFresh = true, .problem = QString::fromUtf8(Error::from(exception).what())});
            }
        }
    }

    Compute m_compute;
    Listener m_listener;
    std::string m_stage;
    std::vector<Key> m_keys;
    std::vector<Live<Value>> m_results;
    bool m_isWatched = true;
    bool m_isDue = false; ///< Whether work is waiting for someone to look.
    JobLane m_lane;       ///< Last, so that its job ends before what it uses.
};

} // namespace quantscope
