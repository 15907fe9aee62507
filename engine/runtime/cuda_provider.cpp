#include "engine/runtime/cuda_provider.h"

#include "engine/model/onnx_writer.h"
#include "engine/runtime/ort_messages.h"
#include "engine/runtime/runtime_library.h"

#include <dlfcn.h>

#include <array>
#include <mutex>

namespace quantscope {
namespace {

template <typename Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

void throwOn(const OrtApi& api, OrtStatus* result)
{
    if (const Owned<OrtStatus> status(result, api.ReleaseStatus); status)
        throw Ort::Exception(api.GetErrorMessage(result), api.GetErrorCode(result));
}

bool listsCuda(const OrtApi& api)
{
    char** names = nullptr;
    int count = 0;
    throwOn(api, api.GetAvailableProviders(&names, &count));
    const bool found =
        std::count(names, names + count, std::string_view("CUDAExecutionProvider")) > 0;
    throwOn(api, api.ReleaseAvailableProviders(names, count));
    return found;
}

/// pip puts CUDA and cuDNN beside the package onnxruntime, where the loader does not look. One that
/// fails to load is named later, by the provider that misses it.
void loadCudaOfEnvironment(const Path& library)
{
    const std::vector<Path> packages =
        entriesStartingWith(library.parent_path().parent_path().parent_path() / "nvidia", "");
    for (const char* name : {"libcudart.so", "libnvJitLink.so", "libnvrtc.so", "libcublasLt.so",
                             "libcublas.so", "libcurand.so", "libcufft.so", "libcudnn.so"}) {
        for (const Path& package : packages) {
            for (const Path& path : entriesStartingWith(package / "lib", name))
                ::dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
        }
    }
}

/// A convolution, since cuDNN may be looked for only when one runs.
void runOnGpu(const OrtApi& api)
{
    GraphFile file{.irVersion = 7, .opsets = {{"", 13}}};
    file.graph = {.name = "trial",
                  .nodes = {{"Conv", {"x", "x"}, {"y"}}},
                  .initializers = {{"x", Tensor::from({1, 1, 2, 2}, std::vector<float>(4, 1))}},
                  .outputs = {{"y", DType::Float32}}};
    const std::string model = encodeSplit(file).encoded;

    // It is never released, which would unload the provider again.
    static OrtEnv* env = nullptr;
    if (env == nullptr)
        throwOn(api, api.CreateEnv(ORT_LOGGING_LEVEL_FATAL, "quantscope", &env));
    OrtSessionOptions* options = nullptr;
    throwOn(api, api.CreateSessionOptions(&options));
    const Owned<OrtSessionOptions> ownedOptions(options, api.ReleaseSessionOptions);
    throwOn(api, api.SetSessionGraphOptimizationLevel(options, ORT_DISABLE_ALL));
    throwOn(api, api.SetIntraOpNumThreads(options, 1));
    appendCudaProvider(api, options);
    OrtSession* session = nullptr;
    throwOn(api, api.CreateSessionFromArray(env, model.data(), model.size(), options, &session));
    const Owned<OrtSession> ownedSession(session, api.ReleaseSession);
    const char* name = "y";
    OrtValue* result = nullptr;
    throwOn(api, api.Run(session, nullptr, nullptr, nullptr, 0, &name, 1, &result));
    api.ReleaseValue(result);
}

std::string whyCudaFailed(const Ort::Exception& error)
{
    if (::dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL) == nullptr)
        return "No NVIDIA driver is installed.";
    return plainMessage(error.what());
}

} // namespace

void requireCudaProvider(const RuntimeLibrary& library)
{
    // The providers of two libraries would share their global state.
    static std::mutex mutex;
    static const OrtApi* tried = nullptr;
    const std::scoped_lock lock(mutex);
    try {
        if (!listsCuda(*library.api))
            throw badInput(library.path.empty() ? "The bundled " : "This ", library.title(),
                           " has no CUDA provider. Choose a GPU build of it with --runtime, such "
                           "as a Python environment in which onnxruntime-gpu is installed.");
        if (tried != nullptr && tried != library.api)
            throw badInput("The CUDA provider of another ONNX Runtime has been loaded already. "
                           "Start the program again, on the CPU, to try this one.");
        tried = library.api;
        loadCudaOfEnvironment(library.path);
        runOnGpu(*library.api);
    } catch (const Ort::Exception& error) {
        throw badInput(library.title(), " cannot use a GPU through CUDA. ", whyCudaFailed(error));
    }
}

void appendCudaProvider(const OrtApi& api, OrtSessionOptions* options)
{
    // TF32 would round the float model, against which all errors are measured, to 10 bits. A search
    // loads hundreds of sessions, so each must start quickly and take no more memory than it needs.
    constexpr std::array keys{"use_tf32", "cudnn_conv_algo_search", "arena_extend_strategy"};
    constexpr std::array values{"0", "HEURISTIC", "kSameAsRequested"};
    OrtCUDAProviderOptionsV2* cuda = nullptr;
    throwOn(api, api.CreateCUDAProviderOptions(&cuda));
    const Owned<OrtCUDAProviderOptionsV2> owned(cuda, api.ReleaseCUDAProviderOptions);
    throwOn(api, api.UpdateCUDAProviderOptions(cuda, keys.data(), values.data(), keys.size()));
    throwOn(api, api.SessionOptionsAppendExecutionProvider_CUDA_V2(options, cuda));
}

} // namespace quantscope
