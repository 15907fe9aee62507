#include "app/cli/console.h"

#include "engine/report/events.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <iostream>
#include <thread>
#include <utility>

namespace quantscope::cli {
namespace {

constexpr std::size_t barWidth = 28;
constexpr std::chrono::milliseconds redrawInterval(80);
constexpr std::chrono::seconds logInterval(5);
constexpr std::string_view eraseLine = "\r\x1b[K";

/// Whatever a name has slipped past, only line feeds leave as control characters. JSON reads the
/// others back as they were, since it spells them the same way.
std::string forTerminal(std::string_view text, bool isJson = false)
{
    const std::string_view deletion = isJson ? "\\u007f" : "\\x7f";
    std::string result;
    for (const std::string_view line : split(text, '\n')) {
        for (const std::string_view part : split(line, '\x7f'))
            result.append(part.data() == line.data() ? "" : deletion).append(printable(part));
        result += '\n';
    }
    result.pop_back();
    return result;
}

} // namespace

Console::Console(bool wantsJson, bool sendsEvents)
    : m_wantsJson(wantsJson)
    , m_sendsEvents(sendsEvents)
    , m_onTerminal(::isatty(STDERR_FILENO) == 1 && !sendsEvents)
{
    // If the program that listens is killed, the job stops as it does on Ctrl+C.
    if (sendsEvents) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        std::signal(SIGPIPE, SIG_IGN);
    }
}

Console::~Console()
{
    clearProgress();
}

void Console::print(std::string_view text)
{
    for (const std::string& note : std::exchange(m_notes, {}))
        message(note);
    const std::scoped_lock lock(m_mutex);
    clearProgress();
    const std::string shown = forTerminal(text, m_wantsJson);
    if (m_results == nullptr
        || std::fwrite(shown.data(), 1, shown.size(), m_results) != shown.size()
        || std::fflush(m_results) != 0)
        throw failure("Cannot write the results to standard output.");
}

void Console::print(const std::function<std::string(Style)>& render,
                    const std::function<SummaryPictures()>& draw)
{
    print(render(style()));
    if (!m_sendsEvents)
        return;
    const std::string text = forTerminal(render(Style::Text));
    const std::string event = summaryEvent(text, summaryHtml(text, draw()));
    const std::scoped_lock lock(m_mutex);
    std::cerr << event + '\n';
}

void Console::keepResultsApart()
{
    m_results = fdopen(dup(STDOUT_FILENO), "w");
    dup2(STDERR_FILENO, STDOUT_FILENO);
}

void Console::message(std::string_view line)
{
    const std::scoped_lock lock(m_mutex);
    clearProgress();
    std::cerr << (m_sendsEvents ? messageEvent(forTerminal(line)) : forTerminal(line)) + '\n';
}

void Console::showProgress(const Progress& progress)
{
    const std::scoped_lock lock(m_mutex);
    const auto now = std::chrono::steady_clock::now();
    const std::string left = progress.secondsLeft
        ? concat(", about ", formatDuration(*progress.secondsLeft), " left")
        : "";
    if (!m_onTerminal && !m_sendsEvents) {
        if (progress.secondsLeft && now - m_drawnAt >= logInterval) {
            m_drawnAt = now;
            std::cerr << printable(progress.stage) << left << ".\n";
        }
        return;
    }
    if (progress.stage == m_stage && now - m_drawnAt < redrawInterval)
        return;
    m_stage = progress.stage;
    m_drawnAt = now;
    std::string line = printable(progress.stage);
    if (m_sendsEvents) {
        const std::string count =
            progress.total > 0 ? concat(' ', progress.done, '/', progress.total) : "";
        std::cerr << progressEvent(progress, line + count + left) + '\n';
        return;
    }
    if (progress.total > 0) {
        const std::size_t filled = std::min(barWidth, barWidth * progress.done / progress.total);
        line += concat(" [", std::string(filled, '='), std::string(barWidth - filled, ' '), "] ",
                       progress.done, '/', progress.total);
    }
    // A line that wraps could not be erased, so wrapping is turned off for it.
    std::cerr << "\x1b[?7l" << eraseLine << line << left << "\x1b[?7h";
}

void Console::clearProgress()
{
    if (!m_stage.empty() && m_onTerminal)
        std::cerr << eraseLine;
    m_stage.clear();
}

std::stop_token watchForInterrupt()
{
    // A handler may not call request_stop(), so a thread waits for the signals instead.
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    // nohup ignores it, and a blocked signal would arrive even so.
    if (struct sigaction action{};
        sigaction(SIGHUP, nullptr, &action) == 0 && action.sa_handler != SIG_IGN)
        sigaddset(&signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    const std::stop_source source;
    std::thread([signals, source]() {
        int received = 0;
        sigwait(&signals, &received);
        source.request_stop();
        // A closing terminal and its shell each send a SIGHUP.
        do {
            sigwait(&signals, &received);
        } while (received == SIGHUP);
        ::_exit(128 + received);
    }).detach();
    return source.get_token();
}

} // namespace quantscope::cli
