#include "engine/runtime/cuda_provider.h"

#include "engine/runtime/ort_messages.h"
#include "engine/runtime/ort_session.h"
#include "engine/runtime/runtime_library.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <mutex>

namespace quantscope {
namespace {

bool listsCuda(const OrtLibrary& ort)
{
    char** names = nullptr;
    const int count = ort.get<int>(&OrtApi::GetAvailableProviders, &names);
    const bool found =
        std::count(names, names + count, std::string_view("CUDAExecutionProvider")) > 0;
    ort.call(&OrtApi::ReleaseAvailableProviders, names, count);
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
void runOnGpu(const OrtLibrary& ort)
{
    GraphFile file{.irVersion = 7, .opsets = {{"", 13}}};
    file.graph = {.name = "trial",
                  .nodes = {{"Conv", {"x", "x"}, {"y"}}},
                  .initializers = {{"x", Tensor::from({1, 1, 2, 2}, std::vector<float>(4, 1))}},
                  .outputs = {{"y", DType::Float32}}};
    OrtModel model(ort, file, Execution::Exact);
    model.createSession();
    static_cast<void>(model.runRaw({}, {"y"}, {}));
}

std::string whyCudaFailed(const OrtFault& error)
{
    if (::dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL) == nullptr)
        return "No NVIDIA driver is installed.";
    return plainMessage(error.what());
}

} // namespace

void requireCudaProvider(const OrtLibrary& ort)
{
    // The providers of two libraries would share their global state.
    static std::mutex mutex;
    static const OrtApi* tried = nullptr;
    const std::scoped_lock lock(mutex);
    try {
        if (!listsCuda(ort))
            throw badInput(ort.info.library.empty() ? "The bundled " : "This ", ort.info.title(),
                           " has no CUDA provider. Choose a GPU build of it with --runtime, such "
                           "as a Python environment in which onnxruntime-gpu is installed.");
        if (tried != nullptr && tried != ort.api)
            throw badInput("The CUDA provider of another ONNX Runtime has been loaded already. "
                           "Start the program again, on the CPU, to try this one.");
        tried = ort.api;
        loadCudaOfEnvironment(ort.info.library);
        runOnGpu(ort);
    } catch (const OrtFault& error) {
        throw badInput(ort.info.title(), " cannot use a GPU through CUDA. ", whyCudaFailed(error));
    }
}

void appendCudaProvider(const OrtLibrary& ort, OrtSessionOptions* options)
{
    // TF32 would round the float model, against which all errors are measured, to 10 bits. A search
    // loads hundreds of sessions, so each must start quickly and take no more memory than it needs.
    constexpr std::array keys{"use_tf32", "cudnn_conv_algo_search", "arena_extend_strategy"};
    constexpr std::array values{"0", "HEURISTIC", "kSameAsRequested"};
    const Owned<OrtCUDAProviderOptionsV2> cuda =
        ort.make(&OrtApi::ReleaseCUDAProviderOptions, &OrtApi::CreateCUDAProviderOptions);
    ort.call(&OrtApi::UpdateCUDAProviderOptions, cuda.get(), keys.data(), values.data(),
             keys.size());
    ort.call(&OrtApi::SessionOptionsAppendExecutionProvider_CUDA_V2, options, cuda.get());
}

} // namespace quantscope
