#include "engine/recover/layer_fitter.h"

#include "engine/gguf/block_codes.h"
#include "engine/plan/weight_stages.h"
#include "engine/recover/layer_problem.h"

#include <algorithm>

namespace quantscope {
namespace {

bool isFinite(const InputRows& rows)
{
    const auto isNumber = [](float value) { return std::isfinite(value); };
    return std::ranges::all_of(rows.exact, isNumber) && std::ranges::all_of(rows.actual, isNumber);
}

/// Leaves so many values held out.
void fitToSpareRows(InputSample& sample, std::size_t kept)
{
    for (const auto part : {&InputRows::exact, &InputRows::actual}) {
        std::vector<float>& spare = sample.heldOut.*part;
        const std::span<const float> moved = std::span(spare).subspan(std::min(kept, spare.size()));
        (sample.fitting.*part).insert((sample.fitting.*part).end(), moved.begin(), moved.end());
        spare.resize(spare.size() - moved.size());
    }
}

/// Without the overflow guard, which `guardedCodes()` adds for whichever input the layer gets.
QuantizedTensor nearestCodes(const FittingInput& input, std::size_t layer)
{
    const LayerWeight& weight = input.model.layers()[layer].weights.front();
    Quantizer quantizer = input.plan.layers[layer].weights.front().value_or(Quantizer());
    quantizer.minScales.clear();
    return about("The weight " + inQuotes(weight.name), [&] {
        return quantizeInStages(weight.values, weight.axes, quantizer, input.backend, input.job)
            .back();
    });
}

/// Why the step cannot serve a layer that is a matrix, as a clause.
std::optional<std::string> whyNot(RecoveryStep step, const FittingInput& input, std::size_t place)
{
    const Model& model = input.model;
    const Layer& layer = model.layers()[place];
    if (step == RecoveryStep::Bias) {
        const std::vector<Node>& nodes = model.graph().nodes;
        const BiasPlace::Kind kind =
            biasPlaceOf(nodes[layer.node], LayerMatrix(model, layer).outputs(), nodes,
                        model.index())
                .kind;
        if (kind == BiasPlace::Kind::Nowhere)
            return "its bias is not a constant";
        if (kind == BiasPlace::Kind::Appended && input.plan.coded.contains(layer.result))
            return "it has no bias, and its integer kernel takes none";
        return std::nullopt;
    }
    if (!input.plan.layers[place].asked.weights.laterStages.empty())
        return "its scheme has several stages";
    if (sharesWeight(model, layer))
        return "it shares its weight";
    return std::nullopt;
}

LayerFit leftAlone(const Layer& layer, RecoverySteps steps, const std::string& reason)
{
    LayerFit fit;
    for (const RecoveryStep step : recoveryOrder) {
        if (steps.fitting().has(step))
            fit.notes.push_back({layer.id, step, false, reason});
    }
    return fit;
}

class Fitter {
public:
    Fitter(const FittingInput& input, std::size_t layer, InputSample sample)
        : m_input(input)
        , m_place(layer)
        , m_layer(input.model.layers()[layer])
        , m_codes(nearestCodes(input, layer))
        , m_problem(LayerMatrix(input.model, m_layer), m_layer.weights.front().values,
                    std::move(sample))
        , m_signal(m_problem.signal())
        , m_noise(m_problem.noise(restored().values<float>(), {}))
    {
    }

    [[nodiscard]] Tensor restored() const { return restoredWeight(m_codes, m_input.backend); }

    /// Call it once.
    [[nodiscard]] LayerFit run()
    {
        for (const RecoveryStep step : recoveryOrder) {
            if (!m_input.steps.fitting().has(step))
                continue;
            if (const std::optional<std::string> reason = whyNot(step, m_input, m_place))
                m_notes.push_back({m_layer.id, step, false, *reason});
            else
                judge(step, step == RecoveryStep::Bias ? m_codes : round(step));
        }
        if (!m_isRefitted && m_shift.empty())
            return {nullptr, std::move(m_notes)};
        const float alpha = m_input.model.graph().nodes[m_layer.node].attributeOr("alpha", 1.0F);
        for (float& shift : m_shift)
            shift *= alpha;
        return {std::make_shared<LayerOverride>(
                    LayerOverride{m_input.plan.layers[m_place].asked.weights,
                                  m_isRefitted ? std::optional(m_codes) : std::nullopt, m_shift}),
                std::move(m_notes)};
    }

private:
    [[nodiscard]] QuantizedTensor round(RecoveryStep step)
    {
        if (!m_isPrepared)
            m_problem.prepareRounding(!m_shift.empty(), m_input.job);
        m_isPrepared = true;
        const QuantParams& params = m_codes.params;
        if (infoOf(params.format).isGgml()) {
            BlockCodes own = takeApart(m_codes);
            m_problem.roundCompensating(std::bind_front(&BlockCodes::round, &own), m_input.job);
            return withCodes(m_codes, own.codes);
        }
        std::vector<std::int32_t> codes = unpackCodes(m_codes.codes);
        const auto round = [&, codec = params.codec()](std::size_t element, float wanted) {
            const GroupParams own = params.of(params.grouping.groupOf(element));
            return codec.decode(codes[element] = codec.encode(wanted, own), own);
        };
        if (step == RecoveryStep::Gptq)
            m_problem.roundCompensating(round, m_input.job);
        else
            codes = m_problem.learnRounding(params, std::move(codes), m_input.job);
        return {packCodes(params.format, m_codes.codes.shape(), codes), params};
    }

    void judge(RecoveryStep step, const QuantizedTensor& codes)
    {
        const Tensor values = restoredWeight(codes, m_input.backend);
        const bool isShifted = step == RecoveryStep::Bias || !m_shift.empty();
        std::vector<float> shift = isShifted
            ? m_problem.meanShift(values.values<float>(), m_input.cancelsEarlierMeans)
            : std::vector<float>();
        const double noise = m_problem.noise(values.values<float>(), shift);
        const bool helps = noise < m_noise;
        const char* samples = m_problem.holdsOut() ? "held-out samples" : "its only sample";
        m_notes.push_back(
            {m_layer.id, step, helps,
             concat(helps ? "it gains on " : "it gains nothing on ", samples),
             RecoveryNote::Figures{Sqnr::from(m_signal, m_noise), Sqnr::from(m_signal, noise)}});
        if (!helps)
            return;
        m_noise = noise;
        m_shift = std::move(shift);
        if (step != RecoveryStep::Bias) {
            m_codes = codes;
            m_isRefitted = true;
        }
    }

    const FittingInput& m_input;
    std::size_t m_place;
    const Layer& m_layer;
    QuantizedTensor m_codes;
    LayerProblem m_problem;
    double m_signal;
    double m_noise;
    std::vector<float> m_shift;
    bool m_isPrepared = false;
    bool m_isRefitted = false;
    std::vector<RecoveryNote> m_notes;
};

} // namespace

std::optional<LayerFit> refusalToFit(const FittingInput& input, std::size_t layer)
{
    const Layer& found = input.model.layers()[layer];
    const std::optional<std::string> noMatrix = whyNoMatrix(input.model, found);
    LayerFit fit = leftAlone(found, input.steps, noMatrix.value_or(""));
    if (noMatrix)
        return fit;
    for (RecoveryNote& note : fit.notes) {
        const std::optional<std::string> reason = whyNot(note.step, input, layer);
        if (!reason)
            return std::nullopt;
        note.detail = *reason;
    }
    return fit;
}

std::pair<LayerFit, Tensor> fitLayer(const FittingInput& input, std::size_t layer,
                                     InputSample sample)
{
    const bool isEmpty = sample.fitting.exact.empty();
    if (isEmpty || !isFinite(sample.fitting) || !isFinite(sample.heldOut))
        return {leftAlone(input.model.layers()[layer], input.steps,
                          isEmpty ? "its input was empty" : "its input held NaN or infinity"),
                restoredWeight(nearestCodes(input, layer), input.backend)};
    if (input.mostJudgedRows)
        fitToSpareRows(sample,
                       *input.mostJudgedRows
                           * LayerMatrix(input.model, input.model.layers()[layer]).columns);
    Fitter fitter(input, layer, std::move(sample));
    LayerFit fit = fitter.run();
    return {std::move(fit), fitter.restored()};
}

} // namespace quantscope
