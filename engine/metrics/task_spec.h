#pragma once

#include "engine/data/ctc_vocabulary.h"
#include "engine/data/pooling.h"
#include "engine/metrics/boxes.h"
#include "engine/metrics/task.h"

#include <functional>

namespace quantscope {

/// How much of an output the task's metric judges. The rest must meet stricter limits of its own.
enum class Coverage {
    None,
    Partial, ///< The task reads it, but is a guess, or sees only a part of what it holds.
    Whole,
};

/// What the rows of an output are, if they hold a score for each class.
enum class Scores { None, Logits, Probabilities, Tags };

/// An output of the model that is compared.
struct ScoredOutput {
    std::string name;
    bool isFloat = true;
    bool isConstant = false; ///< Whether it does not depend on the model's inputs.
    bool isJoined = false;   ///< Whether a Concat makes it, so that it may mix things.
    bool canRest = false;    ///< Whether an activation may hold a column at a bound, such as 0.
    bool isInUnit = false;   ///< Whether its first values lie between 0 and 1.
    bool isSelected = false; ///< Whether it comes after a TopK or an NMS, which reorder rows.
    bool isSorted = false;   ///< Whether a TopK makes it.
    bool isRanking = false;  ///< Whether it lists the ids of the best items, the best first.
    std::optional<std::size_t> tokenAxis; ///< The axis that the mask of padding applies to.
    /// Of a map with the input picture's proportions. It is 0 if there is only the batch's axis.
    std::optional<std::size_t> channelAxis;
    std::string listedBy; ///< The output with the ids of the items that this one has values of.
    Scores scores = Scores::None;
    Scores possibleScores = Scores::None; ///< What it would hold, if it scored tags or classes.
    Coverage coverage = Coverage::None;
};

/// The name of a class or the text of a token, by its number; empty where there is none.
using Namer = std::function<std::string(std::int64_t)>;

/// Returns the text of a list of tokens, unless the tokenizer cannot be read.
using TokenDecoder = std::function<std::optional<std::string>(const std::vector<std::int64_t>&)>;

/// The output in which a generating model gives the tokens that it has chosen itself.
constexpr const char* ownAnswerName = "generated_ids";

/// What the user has said about the task.
struct TaskRequest {
    std::optional<TaskKind> kind; ///< Unset: it is inferred.
    std::vector<std::string> classNames;
    Namer tokenText;     ///< With the space before it, if it starts a word. May be empty.
    TokenDecoder decode; ///< It may be empty too.
    /// It is asked only if the model gives a vector for each token.
    std::function<Pooling()> pooling = [] { return Pooling(); };
    /// It is asked only if the model gives scores for each step, and reads no tokens.
    std::function<std::optional<CtcVocabulary>()> vocabulary = [] { return std::nullopt; };
};

/// A task, with all that its Metric needs to read the model's outputs.
struct TaskSpec {
    TaskKind kind = TaskKind::None;
    std::vector<ScoredOutput> outputs;
    std::size_t lead = 0; ///< The place among them of the one that holds the answer.
    std::string note;     ///< As in TaskResult.
    Namer nameOf = [](std::int64_t /*number*/) { return std::string(); };
    std::size_t namedClasses = 0; ///< How many names there are.

    Namer tokenText; ///< These two are as in TaskRequest.
    TokenDecoder decode;
    std::size_t promptLength = 0; ///< In generation: the given tokens that each answer starts with.
    bool hearsSpeech = false;

    /// Whether the highest score of each row of the lead is compared. That is also so for labelled
    /// data of any task, and for a row of numbers that may or may not be class scores.
    bool countsAnswers = false;
    bool isCausal = false;        ///< Of a language model: whether each position predicts the next.
    bool isProbabilities = false; ///< Whether the lead lies between 0 and 1.
    std::optional<BoxLayout> boxes; ///< Unset for a detector whose heads cannot be decoded.
    Pooling pooling;                ///< Of an embedding that has a vector for each token.
    CtcVocabulary vocabulary;       ///< It spells out a transcription's scores.

    [[nodiscard]] std::vector<std::string> outputNames() const;

    /// Says whether the lead is known to hold class scores, for each sample or for each step.
    [[nodiscard]] bool leadsWithClasses() const
    {
        return kind == TaskKind::Classification || kind == TaskKind::Transcription;
    }

    /// "tabby", or without a name "class 281".
    [[nodiscard]] std::string classText(std::int64_t number) const;
};

} // namespace quantscope
