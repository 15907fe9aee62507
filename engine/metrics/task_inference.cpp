#include "engine/metrics/task_inference.h"

#include "engine/data/input_roles.h"
#include "engine/metrics/agreement.h"
#include "engine/metrics/class_scores.h"
#include "engine/metrics/output_traits.h"
#include "engine/model/operators.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace quantscope {
namespace {

struct PictureShape {
    std::int64_t channels = 0;
    std::int64_t height = 0;
    std::int64_t width = 0;
    bool isChannelsLast = false;

    [[nodiscard]] std::size_t channelAxis(std::size_t rank) const
    {
        return isChannelsLast ? rank - 1 : rank - 3;
    }
};

PictureShape pictureShapeOf(const Shape& shape, bool isChannelsLast)
{
    const auto fromEnd = [&shape](std::size_t axis) { return shape[shape.size() - axis]; };
    return isChannelsLast ? PictureShape{fromEnd(1), fromEnd(3), fromEnd(2), true}
                          : PictureShape{fromEnd(3), fromEnd(2), fromEnd(1), false};
}

std::optional<PictureShape> pictureIn(const Feed& feed)
{
    for (const auto& [name, tensor] : feed.inputs) {
        for (const bool isChannelsLast : {false, true}) {
            const PictureShape picture = tensor.rank() == 3 || tensor.rank() == 4
                ? pictureShapeOf(tensor.shape(), isChannelsLast)
                : PictureShape();
            if ((picture.channels == 3 || (picture.channels == 1 && tensor.rank() == 4))
                && std::min(picture.height, picture.width) >= 8)
                return picture;
        }
    }
    return std::nullopt;
}

class TaskReader {
public:
    TaskReader(const Model& model, const Feed& feed, const std::vector<NamedTensor>& outputs,
               const TaskRequest& request)
        : m_model(model)
        , m_feed(feed)
        , m_outputs(outputs)
        , m_request(request)
        , m_picture(pictureIn(feed))
        , m_tokens(findInput(feed.inputs, InputRole::Tokens))
    {
        m_task.outputs = traitsOf(model, feed, outputs);
        for (std::size_t i = 0; i < outputs.size(); ++i) {
            const Shape& shape = outputs[i].tensor.shape();
            if (const std::optional<PictureShape> map = mapShape(shape))
                m_task.outputs[i].channelAxis = map->channelAxis(shape.size());
        }
        const auto first =
            std::ranges::min_element(m_task.outputs, {}, [](const ScoredOutput& output) {
                return std::pair(output.isConstant, !output.isFloat);
            });
        m_task.lead = first - m_task.outputs.begin();
    }

    TaskSpec read() &&
    {
        if (m_outputs.empty())
            return std::move(m_task);
        m_task.kind = m_request.kind ? *m_request.kind : infer();
        m_task.isProbabilities = !isNamed({"logit"}) && m_task.outputs[m_task.lead].isInUnit;
        m_task.countsAnswers = m_task.outputs[m_task.lead].isFloat
            && (m_task.kind == TaskKind::Classification || !m_feed.labels.empty()
                || (!m_request.kind && m_task.kind == TaskKind::None && lead().rank() == 2
                    && !m_task.outputs[m_task.lead].isConstant));
        m_task.tokenText = m_request.tokenText;
        m_task.namedClasses = m_request.classNames.size();
        m_task.nameOf = [names = m_request.classNames](std::int64_t number) {
            return number >= 0 && number < std::ssize(names) ? names[number] : std::string();
        };
        settle();
        for (std::size_t i = 0; i < m_task.outputs.size(); ++i) {
            settleOutput(i);
            settlePossibleScores(m_task.outputs[i]);
        }
        return std::move(m_task);
    }

private:
    [[nodiscard]] const Tensor& lead() const { return m_outputs[m_task.lead].tensor; }
    [[nodiscard]] bool isNamed(std::initializer_list<std::string_view> words) const
    {
        return mentions(m_outputs[m_task.lead].name, words);
    }

    [[nodiscard]] bool endsIn(std::initializer_list<std::string_view> operators) const
    {
        const Node* node = lastNodeOf(m_model, m_outputs[m_task.lead].name);
        return node != nullptr && node->isAnyOf(operators);
    }

    [[nodiscard]] bool endsInScores() const
    {
        return endsIn(
            {"Gemm", "MatMul", "Conv", "GlobalAveragePool", "Softmax", "LogSoftmax", "Sigmoid"});
    }

    [[nodiscard]] bool isRowsOfScores(const Feed& feed) const
    {
        const Tensor scores = withoutPadding(lead(), m_feed);
        return isFloating(scores.dtype()) && holdsClassScores(scores, rowsOfScores(scores, feed));
    }

    [[nodiscard]] bool spansVocabulary() const
    {
        if (m_tokens == nullptr || lead().rank() < 2 || lead().rank() > 3
            || isNamed({"hidden", "embed"}))
            return false;
        const std::int64_t width = lead().shape().back();
        const bool fitsTable = std::ranges::any_of(m_model.layers(), [width](const Layer& layer) {
            const Shape shape =
                kindOf(layer) == LayerKind::Lookup ? layer.weights.front().values.shape() : Shape();
            return shape.size() == 2 && shape[0] == width && shape[1] != width && width >= 16;
        });
        return (fitsTable && endsInScores())
            || (lead().rank() == 3 && width >= 1000 && isNamed({"logit"}));
    }

    /// Says whether the lead scores the tokens of a vocab.json at each step of a recording.
    [[nodiscard]] bool spellsSpeech() const
    {
        if (m_tokens != nullptr || m_picture || lead().rank() != 3
            || !(isNamed({"logit"}) || endsIn({"Softmax", "LogSoftmax"})))
            return false;
        // Either of the two may lack the tokens for the start, the end, padding and the unknown.
        constexpr std::int64_t specialTokens = 4;
        const std::optional<CtcVocabulary> vocabulary = m_request.vocabulary();
        return vocabulary
            && std::abs(std::ssize(vocabulary->tokens) - lead().shape().back()) <= specialTokens;
    }

    /// Of a map that has the input picture's proportions, and at least an eighth of its side.
    [[nodiscard]] std::optional<PictureShape> mapShape(const Shape& shape) const
    {
        if (!m_picture || shape.size() < 3 || shape.size() > 4)
            return std::nullopt;
        for (const bool isChannelsLast : {m_picture->isChannelsLast, !m_picture->isChannelsLast}) {
            const PictureShape map = shape.size() == 4 ? pictureShapeOf(shape, isChannelsLast)
                                                       : PictureShape{1, shape[1], shape[2]};
            if (map.height * m_picture->width == map.width * m_picture->height
                && 8 * map.height >= m_picture->height && map.height >= 8)
                return map;
        }
        return std::nullopt;
    }

    [[nodiscard]] TaskKind kindOfMap(const PictureShape& map, const PictureShape& input) const
    {
        const bool isWhole = map.height >= input.height;
        if (isNamed({"feat", "depth", "heat", "flow", "embed", "hidden"}) || map.channels > 256)
            return TaskKind::None;
        if (namesMasks())
            return TaskKind::Segmentation;
        if (isWhole && lead().rank() == 4 && (map.channels == 3 || map.channels == input.channels))
            return TaskKind::Image;
        const bool isScores = map.channels == 1
            ? m_task.outputs[m_task.lead].isInUnit
                && (!isMostlySoft() || isNamed({"matte", "alpha"}))
            : endsIn({"Conv", "ConvTranspose", "Resize", "Sigmoid"});
        return isWhole && isScores ? TaskKind::Segmentation : TaskKind::None;
    }

    [[nodiscard]] std::optional<BoxLayout> boxLayout() const
    {
        return recognizeBoxes(m_outputs,
                              std::ranges::any_of(m_task.outputs, &ScoredOutput::isSelected));
    }

    /// Whether most values are far from both 0 and 1, as a depth map's are and a mask's are not.
    [[nodiscard]] bool isMostlySoft() const
    {
        const auto isSoft = [](float value) { return value > 0.1F && value < 0.9F; };
        return std::cmp_greater(2 * std::ranges::count_if(toVector<float>(lead()), isSoft),
                                lead().size());
    }

    [[nodiscard]] bool namesMasks() const
    {
        return isNamed({"seg", "mask", "logit", "label", "class"})
            || endsIn({"Softmax", "LogSoftmax", "ArgMax"});
    }

    [[nodiscard]] bool looksLikeRawHeads() const
    {
        const auto isHead = [](const NamedTensor& output) {
            return mentions(output.name, {"box", "reg", "loc"}) && output.tensor.rank() > 1;
        };
        const auto isGrid = [this](const NamedTensor& output) {
            const Shape& shape = output.tensor.shape();
            return shape.size() >= 4 && shape.size() == lead().rank()
                && shape[1] == lead().shape()[1];
        };
        const bool hasScales = m_outputs.size() > 1 && std::ranges::all_of(m_outputs, isGrid)
            && m_outputs[0].tensor.size() != m_outputs[1].tensor.size();
        return m_picture && (std::ranges::any_of(m_outputs, isHead) || hasScales);
    }

    [[nodiscard]] bool hasClassesLast() const
    {
        const std::vector<double> values = toVector<double>(lead());
        return !endsIn({"Softmax"})
            || std::abs(std::accumulate(values.begin(), values.begin() + lead().shape().back(), 0.0)
                        - 1)
            < 0.01;
    }

    [[nodiscard]] TaskKind kindOfRows()
    {
        // A model for sentences often gives its pooled vector after the tokens'.
        const auto pooled = std::ranges::find_if(m_outputs, [](const NamedTensor& output) {
            return isFloating(output.tensor.dtype())
                && mentions(output.name, {"sentence_embedding", "_embeds"});
        });
        if (pooled != m_outputs.end() && !isNamed({"logit"})) {
            m_task.lead = pooled - m_outputs.begin();
            return TaskKind::Embedding;
        }
        const std::size_t rank = lead().rank();
        const bool isSingleRow = rank == 2
            || (rank > 0
                && std::ranges::count(lead().shape(), 1) + 1 >= std::ssize(lead().shape()));
        const bool isByToken =
            m_tokens != nullptr && rank == 3 && lead().shape()[1] == m_tokens->shape()[1];
        // An encoder's data may have labels that are meant for another model.
        if (!isRowsOfScores({.samples = m_feed.samples}) || (!isSingleRow && rank != 3)
            || m_task.outputs[m_task.lead].isSorted)
            return TaskKind::None;
        if (isNamed({"embed", "hidden", "pool", "feat", "vector"})
            && (m_tokens != nullptr || m_picture || isSingleRow) && !isNamed({"state"}))
            return TaskKind::Embedding;
        const std::size_t classes = lead().size() / rowsOfScores(lead(), {});
        const bool hasClasses = endsIn({"Softmax", "LogSoftmax"})
            || isNamed({"logit", "prob", "score", "class", "label"})
            || classes == m_request.classNames.size()
            || (m_picture && endsInScores() && (classes == 1000 || classes == 1001));
        // A recognizer of text or speech gives a row of classes for each step.
        const bool isByStep = isNamed({"logit"}) || endsIn({"Softmax", "LogSoftmax"});
        if (hasClasses && (isSingleRow || isByToken || (isByStep && hasClassesLast())))
            return TaskKind::Classification;
        const bool isNormalized = isSingleRow && endsIn({"LpNormalization", "LayerNormalization"});
        return isNamed({"last_hidden_state"}) || isNormalized || (isByToken && classes >= 64)
            ? TaskKind::Embedding
            : TaskKind::None;
    }

    [[nodiscard]] TaskKind infer()
    {
        if (m_task.outputs[m_task.lead].isConstant || lead().dtype() == DType::String)
            return TaskKind::None;
        if (!m_feed.labels.empty() && isRowsOfScores(m_feed)
            && !isNamed({"embed", "hidden", "pooler"}))
            return TaskKind::Classification;
        if (isFloating(lead().dtype()) && spansVocabulary())
            return TaskKind::Language;
        if (isFloating(lead().dtype()) && spellsSpeech())
            return TaskKind::Transcription;
        const bool namesBoxes = std::ranges::any_of(
            m_outputs, [](const NamedTensor& output) { return mentions(output.name, {"box"}); });
        if (((m_picture || namesBoxes) && boxLayout()) || looksLikeRawHeads())
            return TaskKind::Detection;
        if (const std::optional<PictureShape> map = mapShape(lead().shape()))
            return kindOfMap(*map, m_picture.value_or(*map));
        return kindOfRows();
    }

    /// Fills in what the task's metric needs.
    void settle()
    {
        const auto require = [this](bool holds, const char* wanted) {
            if (!holds)
                throw badInput("The task ", inQuotes(nameOf(m_task.kind)), " needs ", wanted,
                               ", and the output ", inQuotes(m_outputs[m_task.lead].name), " is ",
                               nameOf(lead().dtype()), ' ', toString(lead().shape()), '.');
        };
        const bool isFloat = isFloating(lead().dtype());
        switch (m_task.kind) {
        case TaskKind::Classification:
            require(isRowsOfScores(m_feed), "a row of class scores for each sample");
            break;
        case TaskKind::Embedding:
            require(isFloat && lead().rank() > 0, "vectors of floats");
            settlePooling();
            break;
        case TaskKind::Language:
            require(isFloat && (lead().rank() == 2 || lead().rank() == 3), "logits for each token");
            dropCacheOutputs();
            m_task.nameOf = m_request.tokenText ? m_request.tokenText : TaskSpec().nameOf;
            break;
        case TaskKind::Detection:
            settleBoxes();
            break;
        case TaskKind::Segmentation:
            require(isConvertible(lead().dtype()) && lead().rank() >= 2,
                    "a class or scores for each pixel");
            break;
        case TaskKind::Image:
            require(isConvertible(lead().dtype()) && lead().rank() >= 2, "pixels");
            break;
        case TaskKind::Transcription:
            require(isFloat && lead().rank() == 3, "scores of the tokens at each step");
            settleVocabulary();
            break;
        case TaskKind::Generation:
            throw badInput("The task 'generation' needs a folder with an encoder and a decoder. A "
                           "decoder alone has the task 'language'.");
        case TaskKind::None:
            break;
        }
    }

    /// Says whether the output holds class scores, and how much of it the task's metric judges.
    void settleOutput(std::size_t place)
    {
        ScoredOutput& output = m_task.outputs[place];
        const bool isLead = place == m_task.lead;
        if (m_task.kind == TaskKind::Language) {
            output.coverage =
                isLead || mentions(output.name, {"hidden"}) ? Coverage::Whole : Coverage::Partial;
            return;
        }
        if (isLead ? m_task.countsAnswers || m_task.leadsWithClasses() : isOtherClassifier(place))
            output.scores = kindOfScores(m_model, m_outputs[place]);
        if (m_task.boxes)
            output.coverage = coverageOfBoxes(*m_task.boxes, place);
        else if (output.scores != Scores::None && (!isLead || m_task.leadsWithClasses()))
            output.coverage = output.scores == Scores::Tags ? Coverage::Partial : Coverage::Whole;
        else if (m_task.kind == TaskKind::Embedding && (isLead || holdsTokenVectors(place)))
            output.coverage = Coverage::Whole;
        else if (isLead && m_task.kind == TaskKind::Segmentation)
            output.coverage =
                (namesMasks() || m_request.kind) && !(m_task.isProbabilities && isMostlySoft())
                ? Coverage::Whole
                : Coverage::Partial;
        else if (isLead ? m_task.kind == TaskKind::Image : isState(place))
            output.coverage = Coverage::Partial;
    }

    /// Logits do not say how they are decoded, and an output that no task reads may hold anything.
    void settlePossibleScores(ScoredOutput& output) const
    {
        if (output.isFloat && !output.isSorted && output.listedBy.empty()
            && (output.coverage == Coverage::None
                || (output.scores == Scores::Logits && m_task.kind == TaskKind::Classification)))
            output.possibleScores = kindOfScores(
                m_model, *std::ranges::find(m_outputs, output.name, &NamedTensor::name));
    }

    /// Whether the output is a state for the next run, whose error the other outputs then show.
    [[nodiscard]] bool isState(std::size_t place) const
    {
        const Tensor& output = m_outputs[place].tensor;
        return isFloating(output.dtype()) && m_feed.inputs.size() > 1
            && std::ranges::any_of(m_feed.inputs, [&output](const NamedTensor& input) {
                   return input.tensor.dtype() == output.dtype()
                       && input.tensor.shape() == output.shape();
               });
    }

    /// Whether a further output of a classifier gives classes too, as the end of an answer does.
    [[nodiscard]] bool isOtherClassifier(std::size_t place) const
    {
        const auto& [name, tensor] = m_outputs[place];
        const Node* node = lastNodeOf(m_model, name);
        return m_task.kind == TaskKind::Classification && isFloating(tensor.dtype())
            && !m_task.outputs[place].isConstant && !m_task.outputs[place].isSorted
            && (tensor.rank() == 2 || m_task.outputs[place].tokenAxis == 1)
            && tensor.shape().back() > 1
            && (mentions(name, {"logit", "prob"})
                || (node != nullptr && node->isAnyOf({"Softmax", "LogSoftmax"})));
    }

    /// Whether the output holds other vectors of the encoder that makes the lead.
    [[nodiscard]] bool holdsTokenVectors(std::size_t place) const
    {
        const auto& [name, tensor] = m_outputs[place];
        return isFloating(tensor.dtype()) && mentions(name, {"hidden", "token_embed", "pooler"});
    }

    [[nodiscard]] Coverage coverageOfBoxes(const BoxLayout& boxes, std::size_t place) const
    {
        const ScoredOutput& output = m_task.outputs[place];
        if (boxes.hasExtrasIn(place))
            return Coverage::Partial;
        if (place == boxes.boxes || place == boxes.scores || place == boxes.labels)
            return Coverage::Whole;
        // Selected rows come in any order, so they are compared only where their boxes match.
        return output.isSelected ? Coverage::Partial : Coverage::None;
    }

    /// Puts a language model's logits first. The error of its cache shows in the next token's.
    void dropCacheOutputs()
    {
        std::vector<ScoredOutput> kept{m_task.outputs[m_task.lead]};
        for (const ScoredOutput& output : m_task.outputs) {
            if (output.name != kept.front().name
                && !mentions(output.name, {"present", "past", "cache"})
                && m_outputs[&output - m_task.outputs.data()].tensor.rank() <= 3)
                kept.push_back(output);
        }
        m_task.outputs = std::move(kept);
        m_task.lead = 0;
    }

    void settlePooling()
    {
        if (lead().rank() != 3)
            return;
        m_task.pooling = m_request.pooling();
        if (!m_task.pooling.unapplied.empty())
            m_task.note =
                concat("The cosine is that of the pooled vectors, without ",
                       listOf(m_task.pooling.unapplied),
                       " from the model's modules.json. Export the model with all its modules to "
                       "have its final embedding judged.");
    }

    void settleVocabulary()
    {
        const std::optional<CtcVocabulary> vocabulary = m_request.vocabulary();
        if (!vocabulary)
            throw badInput("The task 'transcription' needs the model's vocab.json in its folder.");
        m_task.vocabulary = *vocabulary;
        m_task.nameOf = [all = *vocabulary](std::int64_t number) {
            return inQuotes(all.tokenAt(number));
        };
    }

    void settleBoxes()
    {
        m_task.boxes = boxLayout();
        if (!m_task.boxes)
            m_task.note =
                "The outputs look like a detector's raw heads, which cannot be decoded into boxes "
                "without its anchors or strides, so they are judged by their SQNR. Export the "
                "model with "
                "its decoding to have boxes counted.";
        else if (std::ranges::count(m_model.graph().nodes, "NonMaxSuppression", &Node::op) > 0)
            m_task.boxes->needsSuppression = false;
    }

    const Model& m_model;
    const Feed& m_feed;
    const std::vector<NamedTensor>& m_outputs;
    const TaskRequest& m_request;
    std::optional<PictureShape> m_picture;
    const Tensor* m_tokens;
    TaskSpec m_task;
};

} // namespace

TaskSpec inferTask(const Model& model, const Feed& feed, const std::vector<NamedTensor>& outputs,
                   const TaskRequest& request)
{
    return TaskReader(model, feed, outputs, request).read();
}

} // namespace quantscope
