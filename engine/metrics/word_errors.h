// The word error rate (WER), which ignores case and punctuation.
#pragma once

#include "engine/data/sample_source.h"
#include "engine/metrics/task.h"
#include "engine/metrics/text_pair.h"

namespace quantscope {

/// Returns the runs of Unicode letters, numbers and underscores, in lower case.
[[nodiscard]] std::vector<std::string> wordsOf(std::string_view text);

/// Counts the fewest words that must be replaced, added or removed to turn one list into the other.
[[nodiscard]] std::size_t wordErrors(std::span<const std::string> expected,
                                     std::span<const std::string> got);

/// Cuts both texts into pieces that join into them again, and marks the words that such a shortest
/// edit changes. Its memory grows with the product of their lengths.
[[nodiscard]] FloatAndQuantized<std::vector<MarkedToken>> markDifferingWords(
    std::string_view expected, std::string_view got);

/// Returns both models' texts for a sample, marked so. It has the transcript too, if that is for
/// just this sample.
[[nodiscard]] TextPair pairTexts(const Feed& feed, std::string_view floatText,
                                 std::string_view quantizedText, std::size_t sample = 0);

struct WordErrorCount {
    std::size_t errors = 0;
    std::size_t words = 0; ///< In the expected texts.

    [[nodiscard]] static WordErrorCount of(std::string_view expected, std::string_view got);
    WordErrorCount& operator+=(const WordErrorCount& other);

    /// The errors for every 100 words, which may be more than 100. No words count as one.
    [[nodiscard]] double percent() const;

    /// Such as "2 errors in 31 words".
    [[nodiscard]] std::string describe() const;
};

/// Sums the word errors of a quantized model against the float model, and of both against the
/// transcripts. A transcript counts only if all windows of its recording are added in a row.
class WordErrorTally {
public:
    /// Adds what both models make of one sample. Returns its errors against the float model.
    WordErrorCount add(const Feed& feed, const std::string& floatText,
                       const std::string& quantizedText, std::size_t sample = 0);

    /// `later` is for the feeds that follow.
    void merge(const WordErrorTally& later);

    [[nodiscard]] const WordErrorCount& againstFloat() const { return m_againstFloat; }

    /// It is unset unless a whole recording with a transcript has been added.
    [[nodiscard]] std::optional<FloatAndQuantized<WordErrorCount>> againstTranscripts() const;

    /// Adds the rates to the task's figures and details, and a leading check of the rate against
    /// the float model. It also sets the headline.
    void score(TaskResult& task, Limits limits = infoOf(Figure::WordErrorRate).limits) const;

private:
    /// Consecutive windows of one recording.
    struct Stretch {
        std::size_t recording = 0;
        std::size_t windows = 1;
        std::size_t windowsToFollow = 0;
        std::optional<std::string> transcript; ///< It is set if they start the recording.
        FloatAndQuantized<std::string> texts;
    };

    void append(const Stretch& next);

    WordErrorCount m_againstFloat;
    FloatAndQuantized<WordErrorCount> m_againstTranscripts;
    /// The first stretch, which an earlier tally may complete, and the latest.
    std::vector<Stretch> m_unfinished;
};

} // namespace quantscope
