#include "engine/workspace/data_opening.h"

#include "engine/data/folder_listing.h"
#include "engine/data/input_roles.h"
#include "engine/data/model_folder.h"
#include "engine/data/picture_settings.h"
#include "engine/data/pooling.h"
#include "engine/data/text/text_records.h"
#include "engine/data/text/tokenizer.h"
#include "engine/data/text_config.h"
#include "engine/measure/generated_samples.h"
#include "engine/measure/stateful_samples.h"
#include "engine/measure/token_windows.h"
#include "engine/runtime/llama_vocabulary.h"

#include <algorithm>
#include <future>

namespace quantscope {
namespace {

Path tokenizerOf(const Model& model, const DataSettings& settings)
{
    return settings.text.tokenizer.empty() ? companionOf(modelPathOf(model), "tokenizer.json")
                                           : settings.text.tokenizer;
}

bool readsRunningText(const Evaluator& evaluator, const Job& job)
{
    const std::vector<ValueInfo>& inputs = evaluator.model()->graph().inputs;
    if (std::ranges::count(inputs, InputRole::Tokens, roleOf) != 1
        || evaluator.model()->seq2seq() != nullptr
        || !poolingFileOf(modelPathOf(*evaluator.model())).empty())
        return false;
    try {
        return hasCache(inputs) || evaluator.on(nullptr).withTask({}).task(job).isCausal;
    } catch (const Error& error) {
        // The text itself will show why the model does not run.
        if (error.kind() != Error::Kind::BadInput)
            throw;
        return false;
    }
}

} // namespace

TaskRequest taskRequestOf(const Model& model, const DataSettings& settings)
{
    TaskRequest request{settings.task,
                        settings.classes.empty() ? classNamesOf(modelPathOf(model))
                                                 : readClassNames(settings.classes),
                        {}};
    request.pooling = [path = modelPathOf(model)] { return poolingOf(path); };
    request.vocabulary = [path = modelPathOf(model)] { return ctcVocabularyOf(path); };
    if (model.gguf()) {
        const std::shared_future<LlamaVocabulary> vocabulary = std::async(
            std::launch::deferred, [path = model.path()] { return LlamaVocabulary(path); });
        request.tokenText = [vocabulary](std::int64_t id) { return vocabulary.get().textOf(id); };
    } else if (const Path path = tokenizerOf(model, settings); !path.empty()
               && std::ranges::count(model.graph().inputs, InputRole::Tokens, roleOf) > 0) {
        // It is read when it is first needed. Arrays can be run without a tokenizer that we can
        // read.
        const std::shared_future<std::optional<Tokenizer>> tokenizer =
            std::async(std::launch::deferred, [path]() -> std::optional<Tokenizer> {
                try {
                    return Tokenizer(path);
                } catch (const Error&) {
                    return std::nullopt;
                }
            });
        request.tokenText = [tokenizer](std::int64_t id) {
            const std::optional<Tokenizer>& loaded = tokenizer.get();
            return loaded ? loaded->textOf(static_cast<TokenId>(id)) : "";
        };
        request.decode = [tokenizer](const std::vector<std::int64_t>& ids) {
            const std::optional<Tokenizer>& loaded = tokenizer.get();
            return loaded ? std::optional(loaded->decode(TokenIds(ids.begin(), ids.end())))
                          : std::nullopt;
        };
    }
    return request;
}

std::shared_ptr<const SampleSource> openData(const Evaluator& evaluator,
                                             const DataSettings& settings, const Path& path,
                                             std::optional<std::size_t> samples, const Path& labels,
                                             const Job& job)
{
    const Model& model = *evaluator.model();
    model.requireGraph();
    if (model.gguf())
        return openTokenWindows({.path = path,
                                 .samples = samples,
                                 .labels = labels,
                                 .text = settings.text,
                                 .model = evaluator.model()},
                                job);
    const DataSpec spec{path,
                        samples,
                        labels,
                        settings.preprocessing,
                        {tokenizerOf(model, settings), settings.text.context},
                        isTextFile(path) && readsRunningText(evaluator, job),
                        taskRequestOf(model, settings).classNames,
                        evaluator.model()};
    if (model.seq2seq() != nullptr)
        return openWithAnswers(spec, evaluator, job);
    return openSamplesWithState(spec, evaluator.model(), evaluator.runtime(), settings.state, job);
}

Preprocessing usualPreprocessing(const Model& model)
{
    return model.isCheckpoint() || model.gguf()
        ? Preprocessing()
        : pictureSettingsOf(modelPathOf(model), model.graph().inputs);
}

DataSettings withUsualPreprocessing(const Model& model, DataSettings settings)
{
    if (settings.preprocessing == Preprocessing()
        && (isFolder(settings.calibration) || isFolder(settings.evaluation)))
        settings.preprocessing = usualPreprocessing(model);
    return settings;
}

std::string previewAnswer(const Workspace& workspace, const DataSettings& settings, const Job& job)
{
    const Evaluator& whole = workspace.evaluator();
    const Evaluator first = whole.on(openData(whole, settings, settings.calibration, 1, {}, job))
                                .withTask(taskRequestOf(workspace.model(), settings));
    const TaskKind kind = first.task(job).kind;
    return concat(kind == TaskKind::None ? "No known task" : concat("Task: ", nameOf(kind)), ". ",
                  first.describeAnswer(job));
}

} // namespace quantscope
