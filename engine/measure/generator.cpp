#include "engine/measure/generator.h"

#include "engine/data/text_config.h"
#include "engine/metrics/task_spec.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <numeric>

namespace quantscope {
namespace {

/// Optimum names each input of the cache after the output that fills it.
StateLinks cacheFilledBy(const Graph& graph, const Graph& later)
{
    constexpr std::string_view past = "past_key_values";
    StateLinks links;
    for (const ValueInfo& input : later.inputs) {
        if (!input.name.starts_with(past))
            continue;
        const std::string output = "present" + input.name.substr(past.size());
        if (std::ranges::count(graph.outputs, output, &ValueInfo::name) > 0)
            links.push_back({input.name, output});
    }
    return links;
}

std::vector<std::int64_t> answerTokensIn(const std::vector<NamedTensor>& inputs)
{
    return toVector<std::int64_t>(
        inputFrom(inputs, answerTokensName, {answerTokensName, DType::Int64}).tensor);
}

} // namespace

Generator::Generator(const Model& model, const std::vector<ModelPart>& parts,
                     const PartLoader& load, Provider provider)
    : m_config(generationConfigOf(modelPathOf(model)))
    , m_provider(provider)
    , m_encoderInputs(parts.front().file.graph.inputs)
    , m_encoderOutput(parts.front().file.graph.outputs.at(0).name)
{
    if (m_config.prompt.empty())
        throw badInput("To generate, the model needs a generation_config.json or a config.json "
                       "with its 'decoder_start_token_id', and ",
                       shown(model.path()), " has none.");
    m_encoder = load(parts.front());
    for (const ModelPart& part : std::span(parts).subspan(1))
        m_decoders.push_back({load(part), part.file.graph.inputs, logitsName,
                              cacheFilledBy(part.file.graph, parts.back().file.graph)});
}

std::vector<NamedTensor> Generator::encoderInputsFrom(const std::vector<NamedTensor>& inputs) const
{
    std::vector<NamedTensor> own;
    own.reserve(m_encoderInputs.size());
    for (const ValueInfo& input : m_encoderInputs)
        own.push_back(inputFrom(inputs, input.name, input));
    return own;
}

Decoding Generator::encode(const std::vector<NamedTensor>& inputs, const Job& job) const
{
    std::vector<NamedTensor> given = inputs;
    given.push_back({encoderStatesName,
                     m_encoder->run(encoderInputsFrom(inputs), {m_encoderOutput}, job).front()});
    if (const auto mask = std::ranges::find(inputs, "attention_mask", &NamedTensor::name);
        mask != inputs.end())
        given.push_back({"encoder_attention_mask", mask->tensor});
    return {m_decoders.front(), m_decoders.back(), std::move(given)};
}

std::vector<std::int64_t> Generator::generate(const std::vector<NamedTensor>& inputs,
                                              const Job& job) const
{
    Decoding decoding = encode(inputs, job);
    std::vector<std::int64_t> tokens = m_config.prompt;
    if (const auto open = std::ranges::find(tokens, GenerationConfig::anyLanguage);
        open != tokens.end()) {
        Decoding probe = decoding;
        probe.read({tokens.begin(), open}, job);
        *open = m_config.chooseLanguage(probe.next());
    }
    decoding.read(tokens, job);
    std::vector<std::int64_t> answer;
    decoding.finish(answer, m_config, m_config.mostTokens, job);
    tokens.insert(tokens.end(), answer.begin(), answer.end());
    return tokens;
}

std::array<Generator::Stage, 3> Generator::stagesOf(const std::vector<NamedTensor>& inputs,
                                                    const Job& job) const
{
    const std::vector<std::int64_t> tokens = answerTokensIn(inputs);
    const std::size_t prompt = std::min(m_config.prompt.size(), tokens.size());
    Decoding decoding = encode(inputs, job);
    const Stage first{decoding.inputsFor(std::span(tokens).first(prompt))};
    decoding.read(std::span(tokens).first(std::midpoint(prompt, tokens.size())), job);
    return {{{encoderInputsFrom(inputs)},
             first,
             {decoding.inputsFor(std::span(tokens).last(1)),
              static_cast<double>(tokens.size() - prompt)}}};
}

DType Generator::outputType(const std::string& name) const
{
    if (name == ownAnswerName)
        return DType::Int64;
    return name == logitsName ? DType::Float32 : DType::Undefined;
}

std::vector<Tensor> Generator::run(const std::vector<NamedTensor>& inputs,
                                   const std::vector<std::string>& outputs, const Job& job) const
{
    const std::vector<std::int64_t> tokens = answerTokensIn(inputs);
    const std::size_t prompt = std::min(m_config.prompt.size(), tokens.size());
    const bool wantsOwn = std::ranges::count(outputs, ownAnswerName) > 0;
    Decoding decoding = encode(inputs, job);
    std::vector<Tensor> rows{decoding.read(std::span(tokens).first(prompt), job)};
    // Its own answer is the feed's, up to where the two part.
    std::vector<std::int64_t> own;
    std::optional<Decoding> parted;
    for (const std::int64_t& token : std::span(tokens).subspan(prompt)) {
        if (wantsOwn && !parted && m_config.choose(decoding.next(), own.size()) != token)
            parted = decoding;
        if (!parted)
            own.push_back(token);
        rows.push_back(decoding.read({&token, 1}, job));
    }
    // An answer of twice the length is as wrong as any, and a ruined model may never end.
    constexpr std::size_t spareTokens = 8;
    if (wantsOwn)
        parted.value_or(decoding).finish(
            own, m_config, std::min(m_config.mostTokens, (2 * tokens.size()) + spareTokens), job);

    std::vector<Tensor> results;
    for (const std::string& name : outputs) {
        const Tensor values =
            name == ownAnswerName ? Tensor::from({std::ssize(own)}, own) : concatenate(rows, 0);
        Shape shape = values.shape();
        shape.insert(shape.begin(), 1);
        results.push_back(values.reshaped(shape));
    }
    return results;
}

double Generator::timeRun(const std::vector<NamedTensor>& inputs, const Job& job) const
{
    const double start = millisecondsSpent(m_provider != Provider::Cpu);
    static_cast<void>(run(inputs, {}, job));
    return millisecondsSpent(m_provider != Provider::Cpu) - start;
}

std::optional<std::vector<NodeOnCpu>> Generator::leftToCpu() const
{
    std::optional<std::vector<NodeOnCpu>> all = m_encoder->leftToCpu();
    for (const DecoderSession& decoder : m_decoders) {
        if (const auto own = decoder.session->leftToCpu(); all && own)
            std::ranges::copy(*own, std::back_inserter(*all));
    }
    return all;
}

Session loadAsUsed(const Runtime& runtime, const Model& model, GraphFile file, Execution execution,
                   const Job& job)
{
    const Seq2Seq* seq2seq = model.seq2seq();
    if (seq2seq == nullptr)
        return runtime.load(std::move(file), execution, job);
    return std::make_shared<Generator>(
        model, splitParts(file, seq2seq->parts),
        [&](const ModelPart& part) { return runtime.load(part.file, execution, job); },
        runtime.info().provider);
}

} // namespace quantscope
