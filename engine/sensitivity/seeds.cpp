#include "engine/sensitivity/seeds.h"

#include "engine/metrics/agreement.h"
#include "engine/metrics/token_mask.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>
#include <ranges>

namespace quantscope {
namespace {

/// The float values that integer results are decided by, after the last layers.
std::vector<Tape::Id> decidingValues(const ForwardRun& run, const TaskSpec& task)
{
    const Tape& tape = run.tape;
    const std::vector<std::string> names = task.outputNames();
    std::unordered_set<Tape::Id> needed;
    for (const std::string& name : names)
        needed.insert(run.find(name));
    std::vector<Tape::Id> found;
    for (const Tape::Step& step : tape.steps() | std::views::reverse) {
        const OperatorInfo& info = operatorOf(*step.node);
        const auto isWatched = std::bind_front(&Tape::isWatched, &tape);
        bool isNeeded = false;
        bool decides = false;
        for (std::size_t i = 0; i < step.outputs.size(); ++i) {
            const Tape::Id output = step.outputs[i];
            if (output != 0 ? needed.contains(output)
                            : std::ranges::count(names, step.node->outputs[i]) > 0) {
                isNeeded = true;
                decides = decides || !isWatched(output);
            }
        }
        if (!isNeeded || (info.isLayer() && info.kind != LayerKind::Lookup) || info.readsOnlyShape
            || step.node->isAnyOf({"IsNaN", "IsInf"}))
            continue;
        needed.insert(step.inputs.begin(), step.inputs.end());
        if (decides)
            std::ranges::copy_if(step.inputs, std::back_inserter(found), isWatched);
    }
    return found;
}

class Seeder {
public:
    Seeder(const Tape& tape, const Feed& feed, Draw draw)
        : m_tape(tape)
        , m_feed(feed)
        , m_random(draw.number)
        , m_repeat(draw.repeat)
    {
    }

    /// For the noise's power. An output that joins another is scaled to that one's signal.
    void addSigns(Tape::Id value, std::optional<std::size_t> tokenAxis, MeasureSeeds& measure,
                  double& ownSignal)
    {
        Seed seed = blank(value);
        const std::span<const float> values = judgedPart(seed);
        const Shape& shape = seed.original.shape();
        const bool hasTokens = tokenAxis && shape.size() > *tokenAxis && !values.empty();
        const std::size_t tokens = hasTokens ? shape[*tokenAxis] : 1;
        const std::size_t rows = hasTokens ? shape.front() : 1;
        const std::size_t inner =
            hasTokens ? elementCount({shape.begin() + *tokenAxis + 1, shape.end()}) : 1;
        const std::vector<bool> isText =
            hasTokens ? textPositions(m_feed, rows, tokens) : std::vector{true};
        const std::span<float> direction = seed.direction.writable<float>();
        double signal = 0;
        for (std::size_t i = 0; i < values.size(); ++i) {
            const std::size_t token =
                hasTokens ? (i * rows / direction.size() * tokens) + (i / inner % tokens) : 0;
            if (isText[token] && std::isfinite(values[i])) {
                direction[i] = nextSign();
                signal += double{values[i]} * values[i];
            }
        }
        if (measure.seeds.empty()) {
            measure.signal = ownSignal = signal;
        } else {
            const auto scale = static_cast<float>(signal > 0 ? std::sqrt(ownSignal / signal) : 0);
            std::ranges::for_each(direction, [scale](float& each) { each *= scale; });
        }
        measure.seeds.push_back(std::move(seed));
    }

    /// Its covariance is the Fisher information of each token's logits, and half the product with
    /// that is the KL divergence.
    [[nodiscard]] MeasureSeeds forDivergence(Tape::Id value, std::size_t promptLength)
    {
        Seed seed = blank(value);
        const std::span<const float> logits = judgedPart(seed);
        const Shape& shape = seed.original.shape();
        const std::size_t words = seed.rowLength = shape.back();
        const std::size_t length = shape.size() == 3 ? shape[1] : 1;
        std::vector<bool> isText = textPositions(promptLength > 0 ? Feed() : m_feed,
                                                 logits.size() / (length * words), length);
        // The model has no say in the tokens that start a generated answer.
        for (std::size_t token = 1; token < std::min(promptLength, length); ++token)
            isText[token - 1] = false;
        std::vector<float> roots(words);
        for (std::size_t token = 0; token < isText.size(); ++token) {
            if (!isText[token])
                continue;
            const std::span<const float> row = logits.subspan(token * words, words);
            const std::span<float> direction =
                seed.direction.writable<float>().subspan(token * words, words);
            const float top = std::ranges::max(row);
            double total = 0;
            double along = 0;
            for (std::size_t i = 0; i < words; ++i) {
                roots[i] = std::exp((row[i] - top) / 2);
                total += roots[i] * roots[i];
                along += direction[i] = nextSign() * roots[i];
            }
            for (std::size_t i = 0; i < words; ++i)
                direction[i] = static_cast<float>(
                    (direction[i] - (roots[i] * roots[i] * along / total)) / std::sqrt(total));
        }
        return {{std::move(seed)}, 2.0 * static_cast<double>(std::ranges::count(isText, true))};
    }

    /// A confident probability hides any error to first order, though other inputs will be
    /// undecided. So this is the noise in the log-odds of each row's likeliest rival, scaled to the
    /// noise of the probabilities if one answer in 25 lay within a logit of changing.
    [[nodiscard]] MeasureSeeds forOdds(Tape::Id value)
    {
        constexpr float usualSlope = 0.08F;
        Seed seed = blank(value);
        const std::span<const float> chances = judgedPart(seed);
        const std::size_t width = seed.rowLength =
            seed.original.rank() > 1 ? seed.original.shape().back() : 1;
        const std::span<float> direction = seed.direction.writable<float>();
        for (std::size_t first = 0; first < chances.size(); first += width) {
            std::vector<std::size_t> order(width);
            std::iota(order.begin(), order.end(), first);
            const auto rival = order.begin() + (width > 1 ? 1 : 0);
            std::ranges::nth_element(order, rival, std::greater(),
                                     [&](std::size_t i) { return chances[i]; });
            if (const float slope = chances[*rival] * (1 - chances[*rival]); slope > FLT_MIN)
                direction[*rival] = nextSign() * usualSlope / slope;
        }
        return {{std::move(seed)},
                static_cast<double>(chances.size()) / static_cast<double>(width)};
    }

    /// Half the square of the angle by which a pooled vector turns is 1 less the cosine.
    [[nodiscard]] MeasureSeeds forCosine(Tape::Id value, PoolingMode mode)
    {
        Seed seed = blank(value);
        const std::span<const float> values = judgedPart(seed);
        const Shape& shape = seed.original.shape();
        seed.rowLength = seed.original.size() / (shape.size() > 1 ? shape.front() : 1);
        const std::size_t rows = values.size() / seed.rowLength;
        const std::size_t tokens = shape.size() == 3 ? shape[1] : 1;
        const std::vector<bool> isText =
            shape.size() == 3 ? textPositions(m_feed, rows, tokens) : std::vector(rows, true);
        for (std::size_t row = 0; row < rows; ++row) {
            std::vector<std::size_t> places;
            for (std::size_t token = 0; token < tokens; ++token) {
                if (isText[(row * tokens) + token])
                    places.push_back(token);
            }
            if (!places.empty())
                turnPooled(values.subspan(row * seed.rowLength, seed.rowLength),
                           seed.rowLength / tokens, places, mode,
                           seed.direction.writable<float>().subspan(row * seed.rowLength));
        }
        return {{std::move(seed)}, 2.0 * static_cast<double>(rows)};
    }

private:
    [[nodiscard]] Seed blank(Tape::Id value) const
    {
        return {value, filled(m_tape[value].shape(), 0), convert(m_tape[value], DType::Float32)};
    }

    [[nodiscard]] std::span<const float> judgedPart(const Seed& seed) const
    {
        return seed.original.values<float>().first(withoutPadding(seed.original, m_feed).size());
    }

    float nextSign()
    {
        if (m_bitsLeft-- == 0) {
            m_bits = m_random();
            m_bitsLeft = 63;
        }
        return ((m_bits >> m_bitsLeft) + std::popcount(m_drawn++ & m_repeat)) % 2 == 0 ? 1 : -1;
    }

    /// The maximum over tokens is taken to react as their mean does.
    void turnPooled(std::span<const float> row, std::size_t width,
                    const std::vector<std::size_t>& places, PoolingMode mode,
                    std::span<float> direction)
    {
        const std::vector<double> weights = poolingWeights(mode, places);
        std::vector<double> pooled(width);
        std::vector<double> signs(width);
        for (std::size_t i = 0; i < width; ++i) {
            signs[i] = nextSign();
            for (std::size_t token = 0; token < places.size(); ++token)
                pooled[i] += weights[token] * row[(places[token] * width) + i];
        }
        const double square = std::inner_product(pooled.begin(), pooled.end(), pooled.begin(), 0.0);
        const double along = std::inner_product(pooled.begin(), pooled.end(), signs.begin(), 0.0);
        for (std::size_t i = 0; square > 0 && i < width; ++i) {
            const double across = (signs[i] - (pooled[i] * along / square)) / std::sqrt(square);
            for (std::size_t token = 0; token < places.size(); ++token)
                direction[(places[token] * width) + i] =
                    static_cast<float>(weights[token] * across);
        }
    }

    const Tape& m_tape;
    const Feed& m_feed;
    std::mt19937_64 m_random;
    std::size_t m_repeat;
    std::size_t m_drawn = 0;
    std::uint64_t m_bits = 0;
    unsigned m_bitsLeft = 0;
};

} // namespace

bool holdsProbabilities(const Tensor& output)
{
    return isFloating(output.dtype()) && output.size() > 0
        && std::ranges::all_of(toVector<float>(output),
                               [](float value) { return value >= 0 && value <= 1; });
}

AllSeeds seedsFor(const ForwardRun& run, const TaskSpec& task, const Feed& feed, Draw draw)
{
    const Tape& tape = run.tape;
    Seeder seeder(tape, feed, draw);
    AllSeeds all;
    std::array<double, Sensitivity::outputMeasures> signals{};
    std::vector<Tape::Id> seeded;
    const auto add = [&](Tape::Id value, std::optional<std::size_t> tokenAxis) {
        if (!tape.isWatched(value) || !isGiven(tape[value])
            || std::ranges::count(seeded, value) > 0)
            return;
        const std::size_t measure = seeded.size() % signals.size();
        seeder.addSigns(value, tokenAxis, all.at(measure), signals.at(measure));
        seeded.push_back(value);
    };
    for (const ScoredOutput& output : task.outputs)
        add(run.find(output.name), output.tokenAxis);
    for (const Tape::Id value : decidingValues(run, task))
        add(value, std::nullopt);

    const Tape::Id lead = task.outputs.empty() ? 0 : run.find(task.outputs.at(task.lead).name);
    if (!tape.isWatched(lead) || tape[lead].size() == 0)
        return all;
    if (isGradedByKl(task.kind))
        all.back() = seeder.forDivergence(lead, task.promptLength);
    else if (task.kind == TaskKind::Embedding && (tape[lead].rank() == 3 || seeded.front() != lead))
        all.back() = seeder.forCosine(lead, task.pooling.modes.front());
    else if (task.kind != TaskKind::Embedding && task.outputs.size() == 1 && tape[lead].rank() <= 2
             && holdsProbabilities(tape[lead]))
        all.back() = seeder.forOdds(lead);
    return all;
}

} // namespace quantscope
