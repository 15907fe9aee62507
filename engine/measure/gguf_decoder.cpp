#include "engine/measure/gguf_decoder.h"

#include "engine/data/derived_source.h"
#include "engine/measure/token_windows.h"
#include "engine/model/decoder_graph.h"
#include "engine/model/gguf_weights.h"

#include <algorithm>
#include <fstream>
#include <sys/resource.h>
#include <unistd.h>

namespace quantscope {
namespace {

/// The graph's weights, llama.cpp's copy of the file, the export, and a backward pass.
constexpr double copiesInFloat32 = 2.5;

/// The least of the machine's memory, the container's limit and the process's.
std::uint64_t memoryAtHand()
{
    std::uint64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    if (std::uint64_t limit = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> limit)
        bytes = std::min(bytes, limit);
    for (const auto kind : {RLIMIT_AS, RLIMIT_DATA}) {
        if (rlimit limit{}; getrlimit(kind, &limit) == 0)
            bytes = std::min<std::uint64_t>(bytes, limit.rlim_cur);
    }
    return bytes;
}

} // namespace

GgufDecoder decoderOf(const Model& model, const SampleSource& windows)
{
    std::vector<Feed> feeds(windows.feedCount());
    for (const SampleSource::Reader next = windows.read(); Feed& feed : feeds)
        feed.inputs = {{scoredTokensName, wholeWindowOf(next())}};
    const std::int64_t tokens = feeds.front().inputs.front().tensor.shape().back();
    return {std::make_shared<Model>(decoderGraphOf(*model.gguf(), tokens)),
            holdFeeds(std::move(feeds))};
}

void requireMemoryForDecoder(const Model& model)
{
    if (!model.gguf() || whyNoDecoderGraph(*model.gguf()))
        return;
    double weights = 0;
    for (const GgufTensor& tensor : model.gguf()->tensors())
        weights += static_cast<double>(elementCount(tensor.shape));
    if (const std::uint64_t needed = std::llround(copiesInFloat32 * sizeof(float) * weights);
        needed > memoryAtHand())
        throw badInput("Measuring this model's sensitivity takes about ", formatBytes(needed),
                       " of memory, and there are ", formatBytes(memoryAtHand()),
                       ". Without data, it can still be inspected and quantized.");
}

} // namespace quantscope
