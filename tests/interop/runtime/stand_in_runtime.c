/* A library that passes for another ONNX Runtime, by handing all calls to the one that REAL names.
 * It claims the VERSION given, and to have a CUDA provider, whose options it prints. That provider
 * does nothing, or fails with the text of CUDA_ERROR. */
#include <dlfcn.h>
#include <onnxruntime_c_api.h>
#include <stdio.h>

static OrtApi api;

static OrtStatus* providers(char*** names, int* count)
{
    static char* all[] = {"CUDAExecutionProvider", "CPUExecutionProvider"};
    *names = all;
    *count = 2;
    return NULL;
}

static OrtStatus* releaseProviders(char** names, int count)
{
    return NULL;
}
static OrtStatus* createOptions(OrtCUDAProviderOptionsV2** options)
{
    return NULL;
}

static OrtStatus* updateOptions(OrtCUDAProviderOptionsV2* options, const char* const* keys,
                                const char* const* values, size_t count)
{
    for (size_t i = 0; i < count; ++i)
        fprintf(stderr, "cuda: %s=%s\n", keys[i], values[i]);
    return NULL;
}

static OrtStatus* append(OrtSessionOptions* session, const OrtCUDAProviderOptionsV2* options)
{
    const char* error = getenv("CUDA_ERROR");
    return error ? api.CreateStatus(ORT_FAIL, error) : NULL;
}

static const OrtApi* getApi(uint32_t version)
{
    const OrtApiBase* (*base)(void) = dlsym(dlopen(getenv("REAL"), RTLD_NOW), "OrtGetApiBase");
    api = *base()->GetApi(ORT_API_VERSION);
    api.GetAvailableProviders = providers;
    api.ReleaseAvailableProviders = releaseProviders;
    api.CreateCUDAProviderOptions = createOptions;
    api.UpdateCUDAProviderOptions = updateOptions;
    api.SessionOptionsAppendExecutionProvider_CUDA_V2 = append;
    return &api;
}

static const char* getVersion(void)
{
    return getenv("VERSION");
}

const OrtApiBase* OrtGetApiBase(void)
{
    static const OrtApiBase base = {getApi, getVersion};
    return &base;
}
