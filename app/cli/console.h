#pragma once

#include "engine/report/results.h"
#include "viewers/report/summary.h"

#include <chrono>
#include <cstdio>
#include <mutex>

namespace quantscope::cli {

/// Results go to standard output, and messages to standard error. So does progress: as a bar on a
/// terminal, and otherwise as a line every few seconds, for a job that knows how long it has left.
class Console {
public:
    /// With `sendsEvents`, standard error gets the lines of engine/report/events.h instead.
    Console(bool wantsJson, bool sendsEvents);
    ~Console();
    Console(const Console&) = delete;
    Console& operator=(const Console&) = delete;

    [[nodiscard]] bool wantsJson() const { return m_wantsJson; }
    [[nodiscard]] Style style() const { return m_wantsJson ? Style::Json : Style::Text; }

    /// Throws if standard output takes no more.
    void print(std::string_view text);

    /// The same, and as an event also in words and with the pictures that `draw` gives.
    void print(const std::function<std::string(Style)>& render,
               const std::function<SummaryPictures()>& draw);
    [[nodiscard]] bool sendsEvents() const { return m_sendsEvents; }
    void message(std::string_view line);

    /// A sentence that is printed before the results, so that a refusal stays the only message.
    void addNote(const std::string& sentence) { m_notes.push_back("Note: " + sentence); }
    void showProgress(const Progress& progress);

    /// From now on, whatever a library prints on standard output goes to standard error.
    void keepResultsApart();

private:
    void clearProgress();

    std::FILE* m_results = stdout;
    std::mutex m_mutex; ///< A notice from the back end may come from any thread.
    bool m_wantsJson;
    bool m_sendsEvents;
    bool m_onTerminal;
    std::vector<std::string> m_notes;
    std::string m_stage; ///< Of the bar on show; empty if there is none.
    std::chrono::steady_clock::time_point m_drawnAt = std::chrono::steady_clock::now();
};

/// A token that is stopped by the first SIGINT, SIGTERM or SIGHUP. A later SIGINT or SIGTERM ends
/// the process at once. Call it before any thread is started.
[[nodiscard]] std::stop_token watchForInterrupt();

} // namespace quantscope::cli
