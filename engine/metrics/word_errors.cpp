#include "engine/metrics/word_errors.h"

#include "engine/data/audio/words.h"
#include "engine/metrics/evidence.h"
#include "engine/metrics/metric.h"

#include <algorithm>
#include <numeric>

namespace quantscope {
namespace {

/// Element `i` is the number of errors between some expected words and the first `i` that were got.
using EditRow = std::vector<std::size_t>;

EditRow firstEditRow(std::span<const std::string> got)
{
    EditRow row(got.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    return row;
}

/// Returns the row for one more expected word.
EditRow nextEditRow(const EditRow& above, const std::string& word, std::span<const std::string> got)
{
    EditRow row(above.size(), above.front() + 1);
    for (std::size_t i = 0; i < got.size(); ++i)
        row[i + 1] = std::min({above[i] + (word == got[i] ? 0 : 1), above[i + 1] + 1, row[i] + 1});
    return row;
}

/// Says of each word in both lists whether a shortest edit keeps it.
FloatAndQuantized<std::vector<bool>> keptWords(std::span<const std::string> expected,
                                               std::span<const std::string> got)
{
    std::vector<EditRow> rows{firstEditRow(got)};
    for (const std::string& word : expected)
        rows.push_back(nextEditRow(rows.back(), word, got));
    FloatAndQuantized<std::vector<bool>> kept{std::vector<bool>(expected.size()),
                                              std::vector<bool>(got.size())};
    for (std::size_t row = expected.size(), column = got.size(); row > 0 && column > 0;) {
        const std::size_t errors = rows[row][column];
        const bool isSame = expected[row - 1] == got[column - 1];
        if (!isSame && errors == rows[row - 1][column] + 1) {
            --row;
        } else if (!isSame && errors == rows[row][column - 1] + 1) {
            --column;
        } else {
            kept[0][--row] = isSame;
            kept[1][--column] = isSame;
        }
    }
    return kept;
}

} // namespace

std::vector<std::string> wordsOf(std::string_view text)
{
    std::vector<std::string> words;
    for (TextPiece& piece : piecesOf(text)) {
        if (!piece.word.empty())
            words.push_back(std::move(piece.word));
    }
    return words;
}

std::size_t wordErrors(std::span<const std::string> expected, std::span<const std::string> got)
{
    EditRow row = firstEditRow(got);
    for (const std::string& word : expected)
        row = nextEditRow(row, word, got);
    return row.back();
}

FloatAndQuantized<std::vector<MarkedToken>> markDifferingWords(std::string_view expected,
                                                               std::string_view got)
{
    const FloatAndQuantized<std::vector<bool>> kept = keptWords(wordsOf(expected), wordsOf(got));
    FloatAndQuantized<std::vector<MarkedToken>> marked;
    for (std::size_t model = 0; model < marked.size(); ++model) {
        std::size_t words = 0;
        for (const TextPiece& piece : piecesOf(model == 0 ? expected : got)) {
            const bool isWord = !piece.word.empty();
            marked.at(model).push_back({piece.text, isWord && !kept.at(model)[words]});
            words += isWord ? 1 : 0;
        }
    }
    return marked;
}

TextPair pairTexts(const Feed& feed, std::string_view floatText, std::string_view quantizedText,
                   std::size_t sample)
{
    const bool hasTranscript = sample < feed.transcripts.size() && feed.windowsToFollow == 0;
    return {.pieces = markDifferingWords(floatText, quantizedText),
            .transcript = hasTranscript ? feed.transcripts[sample] : ""};
}

WordErrorCount WordErrorCount::of(std::string_view expected, std::string_view got)
{
    const std::vector<std::string> words = wordsOf(expected);
    return {.errors = wordErrors(words, wordsOf(got)), .words = words.size()};
}

WordErrorCount& WordErrorCount::operator+=(const WordErrorCount& other)
{
    errors += other.errors;
    words += other.words;
    return *this;
}

double WordErrorCount::percent() const
{
    return percentOf(errors, std::max<std::size_t>(words, 1));
}

std::string WordErrorCount::describe() const
{
    return concat(countOf(errors, "error"), " in ", countOf(words, "word"));
}

WordErrorCount WordErrorTally::add(const Feed& feed, const std::string& floatText,
                                   const std::string& quantizedText, std::size_t sample)
{
    if (sample < feed.transcripts.size())
        append({.recording = feed.recording,
                .windowsToFollow = feed.windowsToFollow,
                .transcript = feed.continuesRecording ? std::nullopt
                                                      : std::optional(feed.transcripts[sample]),
                .texts = {floatText, quantizedText}});
    const WordErrorCount count = WordErrorCount::of(floatText, quantizedText);
    m_againstFloat += count;
    return count;
}

void WordErrorTally::merge(const WordErrorTally& later)
{
    m_againstFloat += later.m_againstFloat;
    for (std::size_t model = 0; model < m_againstTranscripts.size(); ++model)
        m_againstTranscripts.at(model) += later.m_againstTranscripts.at(model);
    for (const Stretch& stretch : later.m_unfinished)
        append(stretch);
}

std::optional<FloatAndQuantized<WordErrorCount>> WordErrorTally::againstTranscripts() const
{
    return m_againstTranscripts[0].words > 0 ? std::optional(m_againstTranscripts) : std::nullopt;
}

void WordErrorTally::score(TaskResult& task, Limits limits) const
{
    const auto [errors, words] = m_againstFloat;
    const double rate = task.figures[Figure::WordErrorRate] = m_againstFloat.percent();
    task.details.insert(task.details.end(), {{"word_error_rate", rate}, {"words", words}});
    task.headline = concat("WER ", formatFixed(rate, 1), '%');
    Check check = words == 0
        ? Check{.grade = errors == 0 ? Grade::Fair : Grade::Poor,
                .sentence =
                    concat("The float model gives no words for this data, and the quantized "
                           "model gives ",
                           errors, '.'),
                .isLeading = true}
        : checkShare(words - std::min(errors, words), words,
                     {.good = 100 - limits.good, .fair = 100 - limits.fair},
                     concat("The word error rate against the float model's text is ",
                            formatFixed(rate, 1), "%, from ", m_againstFloat.describe(), '.'));
    if (const auto counts = againstTranscripts()) {
        const auto& [before, after] = *counts;
        task.details.insert(task.details.end(),
                            {{"word_error_rate_float", before.percent()},
                             {"word_error_rate_quantized", after.percent()},
                             {"words_in_transcripts", before.words}});
        check.sentence += concat(" Against the transcripts, the rate goes from ",
                                 formatFixed(before.percent(), 1), "% to ",
                                 formatFixed(after.percent(), 1), "%.");
    }
    task.checks.push_back(std::move(check));
}

void WordErrorTally::append(const Stretch& next)
{
    if (Stretch* last = m_unfinished.empty() ? nullptr : &m_unfinished.back(); last != nullptr
        && last->recording == next.recording
        && last->windowsToFollow == next.windows + next.windowsToFollow) {
        last->windows += next.windows;
        last->windowsToFollow = next.windowsToFollow;
        for (std::size_t model = 0; model < next.texts.size(); ++model)
            last->texts.at(model) += ' ' + next.texts.at(model);
    } else {
        if (m_unfinished.size() > 1)
            m_unfinished.pop_back();
        m_unfinished.push_back(next);
    }
    const Stretch& latest = m_unfinished.back();
    if (!latest.transcript || latest.windowsToFollow > 0)
        return;
    for (std::size_t model = 0; model < latest.texts.size(); ++model)
        m_againstTranscripts.at(model) +=
            WordErrorCount::of(*latest.transcript, latest.texts.at(model));
    m_unfinished.pop_back();
}

} // namespace quantscope
