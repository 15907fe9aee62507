#include "engine/measure/task_probe.h"

#include "engine/data/generation_config.h"
#include "engine/data/input_roles.h"
#include "engine/data/text_config.h"
#include "engine/metrics/agreement.h"
#include "engine/metrics/task_inference.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>

namespace quantscope {
namespace {

/// Whether the logits of the first position stay as they are when all later tokens change.
bool looksOnlyBack(const Session& session, Feed feed, const std::string& logits, const Job& job)
{
    const Tensor* tokens = findInput(feed.inputs, InputRole::Tokens);
    if (tokens == nullptr || findInput(feed.inputs, InputRole::Cache) != nullptr)
        return tokens != nullptr;
    const auto firstRow = [&] {
        const Tensor all = session->run(feed.inputs, {logits}, job).front();
        const std::int64_t width = all.shape().back();
        return all.rank() == 3 && all.shape()[1] > 1
            ? all.reshaped({static_cast<std::int64_t>(all.size()) / width, width}).rows(0, 1)
            : Tensor::from<float>({1}, {1});
    };
    const Tensor before = firstRow();
    std::vector<std::int64_t> ids = toVector<std::int64_t>(*tokens);
    for (std::size_t i = 1; i < ids.size(); ++i)
        ids[i] = ids[i] > 0 ? ids[i] - 1 : 1;
    for (NamedTensor& input : feed.inputs) {
        if (&input.tensor == tokens)
            input.tensor = convert(Tensor::from(tokens->shape(), ids), tokens->dtype());
    }
    return Agreement(before, firstRow(), {}).sqnr().rank() > 80;
}

TaskSpec generationTaskOf(const Model& model, const Feed& feed, const TaskRequest& request)
{
    if (request.kind.value_or(TaskKind::Generation) != TaskKind::Generation
        && request.kind != TaskKind::None)
        throw badInput("An encoder-decoder model has the task 'generation', and not ",
                       inQuotes(nameOf(request.kind.value_or(TaskKind::None))), '.');
    if (request.kind == TaskKind::None)
        return {.outputs = {{.name = logitsName}}};
    const ValueInfo& input = model.graph().inputs.front();
    return {.kind = TaskKind::Generation,
            .outputs = {{.name = logitsName, .coverage = Coverage::Whole},
                        {.name = ownAnswerName, .isFloat = false, .coverage = Coverage::Whole}},
            .tokenText = request.tokenText,
            .decode = request.decode,
            .promptLength = generationConfigOf(modelPathOf(model)).prompt.size(),
            .hearsSpeech = mentions(input.name, {"input_features", "input_values"})
                || !feed.transcripts.empty()};
}

TaskSpec languageTaskOf(const TaskRequest& request)
{
    if (request.kind.value_or(TaskKind::Language) != TaskKind::Language)
        throw badInput("A GGUF model has the task 'language', and no other.");
    return {.kind = TaskKind::Language,
            .outputs = {{.name = logitsName, .coverage = Coverage::Whole}},
            .nameOf = request.tokenText,
            .tokenText = request.tokenText,
            .isCausal = true};
}

} // namespace

TaskSpec probeTask(const Model& model, const Session& session, const Feed& feed,
                   const TaskRequest& request, const Job& job)
{
    if (model.seq2seq() != nullptr)
        return generationTaskOf(model, feed, request);
    if (model.gguf())
        return languageTaskOf(request);
    std::vector<std::string> names;
    for (const ValueInfo& output : model.graph().outputs) {
        if (const DType type = session->elementType(output.name);
            isConvertible(type) || type == DType::String)
            names.push_back(output.name);
    }
    std::vector<NamedTensor> outputs;
    for (Tensor& tensor :
         names.empty() ? std::vector<Tensor>() : session->run(feed.inputs, names, job))
        outputs.push_back({names[outputs.size()], std::move(tensor)});
    TaskSpec task = inferTask(model, feed, outputs, request);
    // An empty sequence does not show its type.
    for (ScoredOutput& output : task.outputs)
        output.isFloat = isFloating(session->elementType(output.name));
    task.decode = request.decode;
    task.isCausal = task.kind == TaskKind::Language
        && looksOnlyBack(session, feed, task.outputs.front().name, job);
    return task;
}

} // namespace quantscope
