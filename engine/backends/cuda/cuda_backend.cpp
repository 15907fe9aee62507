#include "engine/backends/cuda/cuda_backend.h"

#include "engine/backends/cuda/range_search.h"

#include <algorithm>
#include <bit>

namespace quantscope {
namespace cuda {
namespace {

constexpr int oldestCapability = 75;

GroupWindow windowOf(const Grouping& grouping, const Chunk& chunk)
{
    return quantscope::windowOf(grouping, chunk.begin, chunk.begin + chunk.count);
}

/// Sends only the parameters that the chunk needs.
ParamsView uploadParams(Lane& lane, const QuantParams& params, const Chunk& chunk)
{
    const GroupWindow window = windowOf(params.grouping, chunk);
    const auto send = [&](const auto& values) {
        return values.empty() ? nullptr
                              : lane.upload(std::span(values).subspan(window.first, window.count));
    };
    return {params.grouping,          window.first,
            send(params.scales),      send(params.zeroPoints),
            send(params.multipliers), send(params.floatZeroPoints),
            params.codec(),           infoOf(params.format)};
}

/// The bytes of `storage`, the codes of a whole tensor, that hold the chunk's.
template <typename Byte>
std::span<Byte> codesOf(std::span<Byte> storage, DType type, const Chunk& chunk)
{
    return storage.subspan(storageBytes(type, chunk.begin), storageBytes(type, chunk.count));
}

/// For a kernel to set.
std::uint32_t* makeFlag(Lane& lane)
{
    return lane.zeroed<std::uint32_t>(1);
}

void downloadFlag(Lane& lane, const std::uint32_t* flag, bool& raised)
{
    lane.download(flag, 1, [&raised](std::span<const std::uint32_t> value) {
        raised = raised || value[0] != 0;
    });
}

void queueMeasurement(Lane& lane, Queue queue, const Chunk& chunk, const QuantParams& params,
                      const Grouping& channels, Measurement& result)
{
    const std::array histograms{&result.values, &result.dequantized, &result.errors};
    const GroupWindow window = windowOf(channels, chunk);
    MeasureTargets targets{channels, window.first, lane.zeroed<ChannelSums>(window.count),
                           lane.zeroed<ClippingSums>(1)};
    std::size_t bins = 0;
    for (std::size_t i = 0; i < histograms.size(); ++i) {
        targets.binnings.at(i) =
            histograms.at(i)->counts.empty() ? Binning{.bins = 0} : histograms.at(i)->binning;
        bins += targets.binnings.at(i).bins;
    }
    targets.counts = bins > 0 ? lane.zeroed<std::uint32_t>(bins) : nullptr;
    measure(queue, chunk, uploadParams(lane, params, chunk), targets);

    lane.download(targets.sums, window.count, [&result, window](std::span<const ChannelSums> sums) {
        for (std::size_t i = 0; i < sums.size(); ++i) {
            result.channelSignal[window.first + i] += sums[i].signal;
            result.channelNoise[window.first + i] += sums[i].noise;
        }
    });
    lane.download(targets.clipping, 1, [&result](std::span<const ClippingSums> sums) {
        result.totals.merge({.clippedCount = sums[0].count,
                             .clippingNoise = sums[0].noise,
                             .maxAbsError = std::bit_cast<float>(sums[0].maxAbsErrorBits)});
    });
    if (bins == 0)
        return;
    lane.download(targets.counts, bins, [histograms](std::span<const std::uint32_t> counts) {
        for (Histogram* histogram : histograms) {
            std::ranges::transform(histogram->counts, counts, histogram->counts.begin(),
                                   std::plus());
            counts = counts.subspan(histogram->counts.size());
        }
    });
}

void addCells(std::span<const SummaryCell> cells, ValueSummary& summary)
{
    summary.addZeros(cells.back().count);
    for (std::uint32_t top = 0; top + 1 < cells.size(); ++top) {
        if (const SummaryCell& cell = cells[top]; cell.count > 0)
            summary.addBin((top << 16U) | (cell.invertedLeast ^ 0xffffU),
                           (top << 16U) | cell.greatest, cell.count);
    }
}

class CudaBackend final : public GpuBackend {
public:
    CudaBackend(std::string name, const CudaLimits& limits)
        : m_name(std::move(name))
        , m_limits(limits)
    {
    }

    [[nodiscard]] std::string description() const override { return concat("CUDA (", m_name, ')'); }

    [[nodiscard]] bool holds(const Tensor& tensor) const override
    {
        // While the device is busy, waiting for the answer would cost more than it could save.
        const std::unique_lock lock(m_mutex, std::try_to_lock);
        return lock && m_pipeline && m_pipeline->residentCopy(tensor);
    }

protected:
    [[nodiscard]] GroupRanges findRanges(const Tensor& tensor,
                                         const Grouping& grouping) const override
    {
        GroupRanges result(grouping.groupCount());
        forEachChunk(tensor, [&](Lane& lane, Queue queue, const Chunk& chunk) {
            const GroupWindow window = windowOf(grouping, chunk);
            auto* keys = lane.zeroed<RangeKeys>(window.count);
            std::uint32_t* nonFinite = makeFlag(lane);
            cuda::findRanges(queue, chunk, grouping, window.first, keys, nonFinite);
            downloadFlag(lane, nonFinite, result.hasNonFinite);
            lane.download(keys, window.count, [&result, window](std::span<const RangeKeys> found) {
                GroupRanges partial(found.size());
                for (std::size_t i = 0; i < found.size(); ++i)
                    partial.set(i, rangeOf(found[i]));
                result.merge(partial, window.first);
            });
        });
        return result;
    }

    [[nodiscard]] Tensor encode(const Tensor& tensor, const QuantParams& params) const override
    {
        Tensor result = Tensor::allocate(infoOf(params.format).storage, tensor.shape());
        forEachChunk(tensor, [&](Lane& lane, Queue queue, const Chunk& chunk) {
            const std::span<std::byte> stored =
                codesOf(result.writable<std::byte>(), result.dtype(), chunk);
            auto* codes = lane.allocate<std::byte>(stored.size());
            cuda::encode(queue, chunk, uploadParams(lane, params, chunk), codes);
            lane.downloadTo(stored, codes);
        });
        return result;
    }

    [[nodiscard]] std::optional<QuantizedTensor> encodeMinMax(
        const Tensor& tensor, const Quantizer& quantizer) const override
    {
        const std::size_t run = runLengthOf(quantizer.grouping);
        if (run == 0 || run % packSize != 0 || run > std::min(maxRunLength, m_limits.chunkElements))
            return std::nullopt;
        const FormatInfo& format = infoOf(quantizer.scheme.format);
        QuantizedTensor result{Tensor::allocate(format.storage, tensor.shape()),
                               quantizer.blankParams()};
        bool hasNonFinite = false;
        const auto work = [&](Lane& lane, Queue queue, const Chunk& chunk) {
            const std::size_t first = chunk.begin / run;
            const std::size_t runs = chunk.count / run;
            const std::span<std::byte> stored =
                codesOf(result.codes.writable<std::byte>(), format.storage, chunk);
            const float* minScales = quantizer.minScales.empty()
                ? nullptr
                : lane.upload(std::span(quantizer.minScales).subspan(first, runs));
            const RunEncoding encoding{run,
                                       quantizer.rule,
                                       format.bits,
                                       minScales,
                                       lane.allocate<float>(runs),
                                       lane.allocate<std::int32_t>(runs),
                                       lane.allocate<std::byte>(stored.size()),
                                       makeFlag(lane)};
            encodeRuns(queue, chunk, encoding);
            lane.downloadTo(stored, encoding.codes);
            lane.downloadTo(
                std::as_writable_bytes(std::span(result.params.scales).subspan(first, runs)),
                encoding.scales);
            lane.downloadTo(
                std::as_writable_bytes(std::span(result.params.zeroPoints).subspan(first, runs)),
                encoding.zeroPoints);
            downloadFlag(lane, encoding.nonFinite, hasNonFinite);
        };
        forEachChunk(tensor, work, run);
        return hasNonFinite ? std::nullopt : std::optional(std::move(result));
    }

    [[nodiscard]] Tensor decode(const QuantizedTensor& quantized) const override
    {
        const Tensor& codes = quantized.codes;
        Tensor result = Tensor::allocate(DType::Float32, codes.shape());
        const std::scoped_lock lock(m_mutex);
        pipeline().forEachPiece(
            codes.size(), m_limits.chunkElements,
            [&](Lane& lane, std::size_t begin, std::size_t end) {
                Chunk chunk{nullptr, codes.dtype(), begin, end - begin};
                chunk.values = lane.upload(codesOf(codes.bytes(), codes.dtype(), chunk));
                auto* values = lane.allocate<float>(chunk.count);
                cuda::decode(pipeline().queueOf(lane), chunk,
                             uploadParams(lane, quantized.params, chunk), values);
                lane.downloadTo(
                    std::as_writable_bytes(result.writable<float>().subspan(begin, chunk.count)),
                    values);
            });
        return result;
    }

    void searchMse(const Tensor& tensor, const Quantizer& quantizer, GroupRanges& ranges,
                   const Job& job) const override
    {
        const std::scoped_lock lock(m_mutex);
        searchRanges(pipeline(), tensor, quantizer, ranges, job);
    }

    void gather(const Tensor& tensor, const QuantParams& params, const Grouping& channels,
                Measurement& result) const override
    {
        forEachChunk(tensor, [&](Lane& lane, Queue queue, const Chunk& chunk) {
            queueMeasurement(lane, queue, chunk, params, channels, result);
        });
    }

    void addToSummary(const Tensor& tensor, ValueSummary& summary) const override
    {
        forEachChunk(tensor, [&](Lane& lane, Queue queue, const Chunk& chunk) {
            auto* cells = lane.zeroed<SummaryCell>(summaryCells);
            cuda::summarize(queue, chunk, cells);
            lane.download(cells, summaryCells, [&summary](std::span<const SummaryCell> found) {
                addCells(found, summary);
            });
        });
    }

private:
    /// With the mutex held.
    Pipeline& pipeline() const
    {
        if (!m_pipeline)
            m_pipeline = std::make_unique<Pipeline>(m_limits);
        return *m_pipeline;
    }

    void forEachChunk(const Tensor& tensor,
                      const std::function<void(Lane&, Queue, const Chunk&)>& work,
                      std::size_t unit = packSize) const
    {
        const std::scoped_lock lock(m_mutex);
        pipeline().forEachChunk(
            tensor,
            [&](Lane& lane, const Chunk& chunk) { work(lane, pipeline().queueOf(lane), chunk); },
            unit);
    }

    std::string m_name;
    CudaLimits m_limits;
    mutable std::mutex m_mutex;
    mutable std::unique_ptr<Pipeline> m_pipeline;
};

std::string versionText(int version)
{
    return concat(version / 1000, '.', version % 1000 / 10);
}

/// Fills `properties` in where it returns nothing.
std::optional<std::string> findDevice(cudaDeviceProp& properties)
{
    int driver = 0;
    if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0)
        return "no NVIDIA driver is installed";
    int devices = 0;
    cudaError_t status = cudaGetDeviceCount(&devices);
    if (status == cudaErrorInsufficientDriver)
        return concat("the NVIDIA driver supports CUDA ", versionText(driver),
                      ", and this build needs ", versionText(CUDART_VERSION));
    if (status == cudaErrorNoDevice || (status == cudaSuccess && devices == 0))
        return "no NVIDIA GPU was found";
    if (status == cudaSuccess)
        status = cudaGetDeviceProperties(&properties, 0);
    if (status != cudaSuccess)
        return concat("the NVIDIA driver reports '", cudaGetErrorString(status), '\'');
    if ((properties.major * 10) + properties.minor < oldestCapability)
        return concat("the ", properties.name, " has compute capability ", properties.major, '.',
                      properties.minor, ", and 7.5 is the least that will do");
    return std::nullopt;
}

} // namespace
} // namespace cuda

std::optional<std::string> whyNoCuda()
{
    cudaDeviceProp properties{};
    return cuda::findDevice(properties);
}

std::shared_ptr<const GpuBackend> makeCudaBackend(const CudaLimits& limits)
{
    cudaDeviceProp properties{};
    if (const std::optional<std::string> obstacle = cuda::findDevice(properties))
        throw badInput("The device 'cuda' cannot be used: ", *obstacle, '.');
    if (limits.chunkElements == 0 || limits.chunkElements % cuda::packSize != 0
        || limits.chunkElements > (std::size_t{1} << 31U))
        throw badInput("A chunk must hold a multiple of 4 elements, up to 2^31.");
    return std::make_shared<cuda::CudaBackend>(properties.name, limits);
}

} // namespace quantscope
