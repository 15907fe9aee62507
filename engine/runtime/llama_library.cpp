#include "engine/runtime/llama_library.h"

#include "engine/gguf/ggml_library.h"
#include "engine/runtime/matrix_product.h"

#include <algorithm>
#include <dlfcn.h>

namespace quantscope {
namespace {

/// A larger file is mapped. A smaller one is copied, so overwriting it later does no harm.
constexpr std::uint64_t mostBytesCopied = 2'000'000'000;

/// See packaging/stand_ins/blas.cpp.
void multiplyForLlama(int rows, int columns, int depth, const float* left, const float* right,
                      float* result)
{
    std::ranges::copy(matrixProduct(Tensor::view(DType::Float32, {rows, depth}, left), false,
                                    Tensor::view(DType::Float32, {columns, depth}, right), true)
                          .values<float>(),
                      result);
}

void* openLlama()
{
    // conda-forge's build asks for these two, and packaging/stand_ins has what answers.
    dlopen("libggml-vulkan.so.0", RTLD_NOW);
    if (void* blas = dlopen("libmkl_rt.so.3", RTLD_NOW)) {
        if (void* slot = dlsym(blas, "quantscopeMultiply"))
            *static_cast<decltype(&multiplyForLlama)*>(slot) = multiplyForLlama;
    }
    void* library = dlopen("libllama.so.0", RTLD_NOW);
    if (library == nullptr)
        throw badInput(
            "Running a GGUF model needs llama.cpp, which could not be loaded: ",
            dlerror(), // NOLINT(concurrency-mt-unsafe): glibc keeps one for each thread.
            ". Install QuantScope again, or put the folder with libllama.so.0 of "
            "conda-forge's llama.cpp 9222 on LD_LIBRARY_PATH. Without data, the file can "
            "still be inspected and quantized.");
    reinterpret_cast<decltype(&llama_log_set)>(dlsym(library, "llama_log_set"))(recordGgmlMessage,
                                                                                nullptr);
    reinterpret_cast<decltype(&llama_backend_init)>(dlsym(library, "llama_backend_init"))();
    return library;
}

} // namespace

void* findInLlama(const char* name)
{
    static void* const library = openLlama();
    void* function = dlsym(library, name);
    if (function == nullptr)
        throw badInput("This llama.cpp has no function ", inQuotes(name), ". Build 9222 has.");
    return function;
}

std::shared_ptr<llama_model> loadInLlama(const Path& path, bool isVocabularyAlone, const Job& job)
{
    listenToGgml();
    llama_model_params settings = LLAMA_CALL(llama_model_default_params);
    settings.n_gpu_layers = 0;
    settings.vocab_only = isVocabularyAlone;
    settings.use_mmap = FileStamp::of(path).size > mostBytesCopied;
    settings.use_extra_bufts = false; // Repacked weights would not go through matrix products.
    std::stop_token stop = job.stop;
    settings.progress_callback_user_data = &stop;
    settings.progress_callback = [](float /*share*/, void* token) {
        return !static_cast<std::stop_token*>(token)->stop_requested();
    };
    llama_model* model = LLAMA_CALL(llama_model_load_from_file, path.c_str(), settings);
    if (model != nullptr)
        return {model, [](llama_model* own) { LLAMA_CALL(llama_model_free, own); }};
    job.throwIfCancelled();
    throw badInput("llama.cpp cannot load ", shown(path.filename()), ": ", ggmlComplaint(), '.');
}

} // namespace quantscope
