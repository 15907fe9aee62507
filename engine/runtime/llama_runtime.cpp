#include "engine/runtime/llama_runtime.h"

#include "engine/gguf/ggml_library.h"
#include "engine/model/gguf_weights.h"
#include "engine/runtime/llama_library.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>

namespace quantscope {
namespace {

template <typename T>
T* rowOf(const ggml_tensor* tensor, std::int64_t second, std::int64_t third)
{
    return reinterpret_cast<T*>(static_cast<char*>(tensor->data) + (second * tensor->nb[1])
                                + (third * tensor->nb[2]));
}

/// llama.cpp first asks whether a node is of interest, and then shows it once it is computed.
bool showProducts(ggml_tensor* node, bool isAsking, void* observer)
{
    const bool isLookup = node->op == GGML_OP_GET_ROWS;
    const bool hasExperts = node->op == GGML_OP_MUL_MAT_ID;
    if (!isLookup && !hasExperts && node->op != GGML_OP_MUL_MAT)
        return !isAsking;
    const ggml_tensor* weight = node->src[0];
    const ggml_tensor* input = node->src[1];
    const bool isShown = std::string_view(weight->name).ends_with("weight")
        && node->type == GGML_TYPE_F32 && (isLookup || input->type == GGML_TYPE_F32);
    if (isAsking)
        return isShown;
    for (std::int64_t outer = 0; isShown && outer < node->ne[2]; ++outer) {
        for (std::int64_t row = 0; row < node->ne[1]; ++row) {
            // With experts, `outer` is the token, and `row` counts the experts that it has chosen.
            const std::int64_t matrix = hasExperts
                ? rowOf<std::int32_t>(node->src[2], outer, 0)[row]
                : outer * weight->ne[2] / node->ne[2];
            (*static_cast<LlamaSession::Observer*>(observer))(
                {weight->name, static_cast<std::size_t>(matrix),
                 isLookup ? std::span<float>()
                          : std::span(rowOf<float>(input, row % input->ne[1], outer), input->ne[0]),
                 std::span(rowOf<float>(node, row, outer), node->ne[0])});
        }
    }
    return true;
}

class LlamaRuntime final : public Runtime {
public:
    [[nodiscard]] const RuntimeInfo& info() const override { return m_info; }

    [[nodiscard]] Session loadFile(const Path& path, Execution /*execution*/,
                                   const Job& job) const override
    {
        return std::make_shared<LlamaSession>(path, job);
    }

    [[nodiscard]] Session load(GraphFile /*file*/, Execution /*execution*/, const Job& /*job*/,
                               const std::vector<std::string>& /*observed*/) const override
    {
        throw noGraphs();
    }
    [[nodiscard]] std::vector<Node> fusedNodes(const GraphFile& /*file*/,
                                               const Job& /*job*/) const override
    {
        throw noGraphs();
    }
    [[nodiscard]] std::unique_ptr<KernelRecorder> record(const GraphFile& /*file*/,
                                                         const Job& /*job*/) const override
    {
        throw noGraphs();
    }

private:
    static Error noGraphs() { return badInput("That needs a graph, and a GGUF file has none."); }

    RuntimeInfo m_info{"llama.cpp", concat("with ggml ", ggml_version())};
};

} // namespace

SharedRuntime llamaRuntime()
{
    static const SharedRuntime runtime = std::make_shared<LlamaRuntime>();
    return runtime;
}

LlamaSession::LlamaSession(const Path& path, const Job& job)
    : m_model(loadInLlama(path, false, job))
{
    if (LLAMA_CALL(llama_model_has_encoder, m_model.get()))
        throw badInput(shown(path.filename()),
                       " has an encoder, and only a decoder's answers can be judged.");
}

Tensor LlamaSession::observe(const std::vector<NamedTensor>& inputs, Observer observer,
                             const Job& job) const
{
    std::vector<llama_token> tokens;
    std::vector<std::int8_t> isScored;
    for (const auto& [name, tensor] : inputs) {
        std::ranges::copy(toVector<llama_token>(tensor), std::back_inserter(tokens));
        isScored.resize(tokens.size(), name == prefixName ? 0 : 1);
    }
    listenToGgml();
    llama_context_params settings = LLAMA_CALL(llama_context_default_params);
    settings.n_ctx = settings.n_batch = settings.n_ubatch = tokens.size();
    settings.n_threads = settings.n_threads_batch = 1;
    // Without AVX, attention in float16 would take most of the time.
    settings.type_k = settings.type_v = GGML_TYPE_F32;
    settings.cb_eval = observer ? showProducts : nullptr;
    settings.cb_eval_user_data = &observer;
    std::stop_token stop = job.stop;
    settings.abort_callback_data = &stop;
    settings.abort_callback = [](void* token) {
        return static_cast<std::stop_token*>(token)->stop_requested();
    };
    const std::shared_ptr<llama_context> context(
        LLAMA_CALL(llama_init_from_model, m_model.get(), settings),
        [](llama_context* own) { LLAMA_CALL(llama_free, own); });
    const llama_batch batch{.n_tokens = static_cast<std::int32_t>(tokens.size()),
                            .token = tokens.data(),
                            .logits = isScored.data()};
    const bool hasRun = context && LLAMA_CALL(llama_decode, context.get(), batch) == 0;
    job.throwIfCancelled();
    if (!hasRun)
        throw badInput("llama.cpp cannot run the model: ", ggmlComplaint(), '.');
    const float* logits = LLAMA_CALL(llama_get_logits, context.get());
    if (logits == nullptr || LLAMA_CALL(llama_get_memory, context.get()) == nullptr)
        throw badInput(
            "The model does not predict the next token, so its answers cannot be judged.");
    const Shape shape{
        1, std::ranges::count(isScored, 1),
        LLAMA_CALL(llama_vocab_n_tokens, LLAMA_CALL(llama_model_get_vocab, m_model.get()))};
    return Tensor::view(DType::Float32, shape, logits).copied();
}

std::vector<Tensor> LlamaSession::run(const std::vector<NamedTensor>& inputs,
                                      const std::vector<std::string>& outputs, const Job& job) const
{
    std::vector logits(outputs.size(), observe(inputs, {}, job));
    return logits;
}

double LlamaSession::timeRun(const std::vector<NamedTensor>& inputs, const Job& job) const
{
    const double start = millisecondsSpent(false);
    static_cast<void>(observe(inputs, {}, job));
    return millisecondsSpent(false) - start;
}

} // namespace quantscope
