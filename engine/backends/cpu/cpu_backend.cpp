#include "engine/backends/cpu/cpu_backend.h"

#include "engine/backends/cpu/kernels.h"
#include "engine/backends/cpu/packing.h"
#include "engine/backends/for_each_group.h"
#include "engine/base/parallel.h"
#include "engine/quant/mse_search.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <numeric>

namespace quantscope {
namespace {

using cpu::Prefetch;
using cpu::Tile;
using cpu::tileSize;

template <typename T>
struct alignas(64) TileBuffer : std::array<T, tileSize> {};

/// Elements per task. A multiple of 4, so that no two tasks share a byte of codes.
constexpr std::size_t taskSize = 64 * tileSize;

/// A fused pass reads a slab twice, and gains only if the second read comes from the L2 cache.
constexpr std::size_t maxFusedSlab = 512 * tileSize;

/// Elements per task where each task keeps its own figures for the groups it meets: enough of
/// them to make those figures a small matter. It depends on the shape alone.
std::size_t reducingTaskSize(const Grouping& grouping)
{
    const std::size_t interleaved = grouping.isBlocked() ? grouping.inner : grouping.length;
    const std::size_t wanted =
        std::max(grouping.elementCount() / 64,
                 grouping.outer == 1 && !grouping.isBlocked() ? 0 : 64 * interleaved);
    // The upper bound keeps a task's histogram counts within 32 bits.
    return divideRoundingUp(std::clamp<std::size_t>(wanted, taskSize, 1U << 30U), tileSize)
        * tileSize;
}

/// The shortest stretch of elements that repeats through the tensor and holds only whole groups.
std::size_t slabSize(const Grouping& grouping)
{
    if (!grouping.isBlocked())
        return grouping.outer == 1 ? grouping.inner : grouping.elementCount();
    const bool ragged = grouping.outer > 1 && grouping.length % grouping.blockSize != 0;
    return (ragged ? grouping.length : std::min(grouping.blockSize, grouping.length))
        * grouping.inner;
}

/// Makes a pass over the elements from `begin` on fetch those from `target` on, so many quarters of
/// an element for each of its own.
Prefetch fetching(const Tensor& tensor, std::size_t begin, std::size_t target, std::size_t quarters)
{
    const std::size_t width = bitWidth(tensor.dtype()) / 8;
    const std::size_t pace = divideRoundingUp(width * quarters, 4);
    return {reinterpret_cast<std::uintptr_t>(tensor.bytes().data()) + (target * width)
                - (begin * pace),
            pace};
}

/// For a pass that goes straight on: far enough ahead to hide the latency of memory.
Prefetch fetchingAhead(const Tensor& tensor)
{
    return fetching(tensor, 0, 2 * tileSize, 4);
}

/// One task's share of a Histogram, in counts narrow enough to stay in the L1 cache.
class PartialHistogram {
public:
    PartialHistogram(const cpu::Kernels& kernels, Histogram& whole)
        : m_kernels(kernels)
        , m_whole(whole)
        , m_counts(whole.counts.size())
    {
    }

    void add(const float* values, std::size_t count)
    {
        if (!m_counts.empty())
            m_kernels.addToBins(values, count, m_whole.binning, m_counts.data());
    }

    void flush() const
    {
        std::ranges::transform(m_whole.counts, m_counts, m_whole.counts.begin(), std::plus());
    }

private:
    const cpu::Kernels& m_kernels;
    Histogram& m_whole;
    std::vector<std::uint32_t> m_counts;
};

class CpuBackend final : public Backend {
public:
    explicit CpuBackend(const cpu::Kernels& kernels)
        : m_kernels(kernels)
    {
    }

    [[nodiscard]] std::string description() const override
    {
        return concat("CPU (", m_kernels.name(), ')');
    }

protected:
    [[nodiscard]] GroupRanges findRanges(const Tensor& tensor,
                                         const Grouping& grouping) const override
    {
        GroupRanges result(grouping.groupCount());
        std::mutex mutex;
        parallelChunks(
            tensor.size(), reducingTaskSize(grouping), [&](std::size_t begin, std::size_t end) {
                const GroupWindow window = windowOf(grouping, begin, end);
                const GroupRanges partial =
                    rangesIn(tensor, grouping, begin, end, window, fetchingAhead(tensor));
                const std::scoped_lock lock(mutex);
                result.merge(partial, window.first);
            });
        return result;
    }

    [[nodiscard]] Tensor encode(const Tensor& tensor, const QuantParams& params) const override
    {
        Tensor codes = Tensor::allocate(infoOf(params.format).storage, tensor.shape());
        parallelChunks(tensor.size(), taskSize, [&](std::size_t begin, std::size_t end) {
            encodeInto(codes, tensor, params, begin, end, fetchingAhead(tensor));
        });
        return codes;
    }

    [[nodiscard]] std::optional<QuantizedTensor> encodeMinMax(
        const Tensor& tensor, const Quantizer& quantizer) const override
    {
        const Grouping& grouping = quantizer.grouping;
        const std::size_t slab = slabSize(grouping);
        if (slab > maxFusedSlab)
            return std::nullopt;
        QuantizedTensor result{
            Tensor::allocate(infoOf(quantizer.scheme.format).storage, tensor.shape()),
            quantizer.blankParams()};
        const std::size_t run =
            tensor.dtype() == DType::Float32 && result.params.isPlain() ? runLengthOf(grouping) : 0;
        // The first run of a task is read by itself, so a task has many where the tensor allows.
        const std::size_t wanted =
            run > 0 ? std::clamp(tensor.size() / 16, taskSize, 8 * taskSize) : 4 * tileSize;
        const std::size_t step = std::lcm(divideRoundingUp(wanted, slab) * slab,
                                          divideRoundingUp(8, bitWidth(result.codes.dtype())));

        std::atomic<bool> hasNonFinite = false;
        parallelChunks(tensor.size(), step, [&](std::size_t begin, std::size_t end) {
            if (!(run > 0 ? encodeRuns(tensor, quantizer, begin, end, result)
                          : encodeSlabs(tensor, quantizer, begin, end, result)))
                hasNonFinite = true;
        });
        if (hasNonFinite)
            return std::nullopt;
        return result;
    }

    [[nodiscard]] Tensor decode(const QuantizedTensor& quantized) const override
    {
        Tensor result = Tensor::allocate(DType::Float32, quantized.codes.shape());
        float* out = result.writable<float>().data();
        const std::uint8_t* stored = quantized.codes.values<std::uint8_t>().data();
        const std::size_t bits = bitWidth(quantized.codes.dtype());
        parallelChunks(result.size(), taskSize, [&](std::size_t first, std::size_t end) {
            TileBuffer<std::uint8_t> unpacked;
            for (std::size_t begin = first; begin < end; begin += tileSize) {
                const std::size_t count = std::min(tileSize, end - begin);
                const std::uint8_t* codes = stored + (begin * bits / 8);
                if (bits < 8)
                    cpu::unpackFields(codes, count, bits, unpacked.data());
                m_kernels.decode(bits < 8 ? unpacked.data() : codes, begin, count, quantized.params,
                                 out + begin);
            }
        });
        return result;
    }

    void searchMse(const Tensor& tensor, const Quantizer& quantizer, GroupRanges& ranges,
                   const Job& job) const override
    {
        const ScaleRule& rule = quantizer.rule;
        forEachGroup(
            tensor, quantizer.grouping, job, [&](std::size_t group, std::span<const float> values) {
                const float units = errorUnitsPerValue(ranges[group]);
                ranges.set(group, searchMseRange(ranges[group], quantizer.rule, [&](Affine affine) {
                               if (values.size() <= 2 * taskSize)
                                   return m_kernels.searchCost(values, affine, rule, units);
                               job.throwIfCancelled();
                               std::atomic<std::uint64_t> cost = 0;
                               parallelChunks(values.size(), taskSize,
                                              [&](std::size_t begin, std::size_t end) {
                                                  cost += m_kernels.searchCost(
                                                      values.subspan(begin, end - begin), affine,
                                                      rule, units);
                                              });
                               return cost.load();
                           }));
            });
    }

    void gather(const Tensor& tensor, const QuantParams& params, const Grouping& channels,
                Measurement& result) const override
    {
        struct Sums {
            ErrorStats totals;
            std::size_t firstChannel = 0;
            std::vector<double> signal;
            std::vector<double> noise;
        };
        const std::size_t step = reducingTaskSize(channels);
        std::vector<Sums> tasks(divideRoundingUp(tensor.size(), step));
        std::mutex mutex;
        parallelChunks(tensor.size(), step, [&](std::size_t begin, std::size_t end) {
            const GroupWindow window = windowOf(channels, begin, end);
            Sums sums{{},
                      window.first,
                      std::vector<double>(window.count),
                      std::vector<double>(window.count)};
            PartialHistogram valueBins(m_kernels, result.values);
            PartialHistogram restoredBins(m_kernels, result.dequantized);
            PartialHistogram errorBins(m_kernels, result.errors);
            TileBuffer<float> restored;
            TileBuffer<float> errors;
            forEachTile(tensor, begin, end, fetchingAhead(tensor), [&](Tile tile) {
                m_kernels.roundTrip(tile, params, restored.data(), errors.data(), sums.totals);
                m_kernels.addSquares(tile, errors.data(), channels, window.first,
                                     sums.signal.data(), sums.noise.data());
                valueBins.add(tile.values, tile.count);
                restoredBins.add(restored.data(), tile.count);
                errorBins.add(errors.data(), tile.count);
            });
            tasks[begin / step] = std::move(sums);
            const std::scoped_lock lock(mutex);
            valueBins.flush();
            restoredBins.flush();
            errorBins.flush();
        });
        // Floating-point sums are merged in task order, whichever thread made them.
        for (const Sums& sums : tasks) {
            result.totals.merge(sums.totals);
            for (std::size_t i = 0; i < sums.signal.size(); ++i) {
                result.channelSignal[sums.firstChannel + i] += sums.signal[i];
                result.channelNoise[sums.firstChannel + i] += sums.noise[i];
            }
        }
    }

    void addToSummary(const Tensor& tensor, ValueSummary& summary) const override
    {
        // After a ReLU every other value is zero, in no order that a branch could predict.
        TileBuffer<float> nonZero;
        forEachTile(tensor, 0, tensor.size(), {}, [&](Tile tile) {
            const std::size_t count =
                m_kernels.copyNonZero(tile.values, tile.count, nonZero.data());
            summary.add({nonZero.data(), count});
            summary.addZeros(tile.count - count);
        });
    }

private:
    /// Float32 is read where it lies, in pieces of `longest`; other types are widened tile by tile.
    template <typename Visitor>
    void forEachTile(const Tensor& tensor, std::size_t begin, std::size_t end, Prefetch prefetch,
                     const Visitor& visit, std::size_t longest = tileSize) const
    {
        const std::byte* data = tensor.bytes().data();
        if (tensor.dtype() == DType::Float32) {
            for (; begin < end; begin += longest)
                visit(Tile{reinterpret_cast<const float*>(data) + begin, begin,
                           std::min(longest, end - begin), prefetch});
            return;
        }
        TileBuffer<float> widened;
        for (; begin < end; begin += tileSize) {
            const std::size_t count = std::min(tileSize, end - begin);
            m_kernels.widen(reinterpret_cast<const std::uint16_t*>(data) + begin, count,
                            tensor.dtype(), widened.data());
            visit(Tile{widened.data(), begin, count, prefetch});
        }
    }

    [[nodiscard]] GroupRanges rangesIn(const Tensor& tensor, const Grouping& grouping,
                                       std::size_t begin, std::size_t end, GroupWindow window,
                                       Prefetch prefetch) const
    {
        GroupRanges found(window.count);
        forEachTile(
            tensor, begin, end, prefetch,
            [&](Tile tile) { m_kernels.extendRanges(tile, grouping, window.first, found); },
            end - begin);
        return found;
    }

    // These two find the parameters and codes of the whole groups in [begin, end), and return false
    // if a value may not be finite.

    bool encodeRuns(const Tensor& tensor, const Quantizer& quantizer, std::size_t begin,
                    std::size_t end, QuantizedTensor& result) const
    {
        std::uint8_t* stored = result.codes.writable<std::uint8_t>().data();
        const Tile tile{tensor.values<float>().data() + begin, begin, end - begin,
                        fetchingAhead(tensor)};
        const std::size_t run = runLengthOf(quantizer.grouping);
        const std::size_t bits = bitWidth(result.codes.dtype());
        if (bits == 8)
            return m_kernels.encodeRuns(tile, run, quantizer, result.params, stored + begin);
        std::vector<std::uint8_t> unpacked(tile.count);
        const bool isFinite =
            m_kernels.encodeRuns(tile, run, quantizer, result.params, unpacked.data());
        cpu::packFields(unpacked, bits, stored + (begin * bits / 8));
        return isFinite;
    }

    bool encodeSlabs(const Tensor& tensor, const Quantizer& quantizer, std::size_t begin,
                     std::size_t end, QuantizedTensor& result) const
    {
        // Between them the two passes fetch what comes next, so that memory is never idle.
        const GroupWindow window = windowOf(quantizer.grouping, begin, end);
        const GroupRanges found = rangesIn(tensor, quantizer.grouping, begin, end, window,
                                           fetching(tensor, begin, end, 1));
        for (std::size_t i = 0; i < window.count; ++i) {
            const Affine affine = quantizer.affine(window.first + i, found[i]);
            result.params.scales[window.first + i] = affine.scale;
            result.params.zeroPoints[window.first + i] = affine.zeroPoint;
        }
        encodeInto(result.codes, tensor, result.params, begin, end,
                   fetching(tensor, begin, end + ((end - begin) / 4), 3));
        return !found.hasNonFinite;
    }

    /// `begin` starts a byte of the codes.
    void encodeInto(Tensor& codes, const Tensor& tensor, const QuantParams& params,
                    std::size_t begin, std::size_t end, Prefetch prefetch) const
    {
        std::uint8_t* stored = codes.writable<std::uint8_t>().data();
        const std::size_t bits = bitWidth(codes.dtype());
        const bool packed = bits < 8;
        TileBuffer<std::uint8_t> unpacked;
        const auto encodeTile = [&](Tile tile) {
            std::uint8_t* out = stored + (tile.begin * bits / 8);
            m_kernels.encode(tile, params, packed ? unpacked.data() : out);
            if (packed)
                cpu::packFields({unpacked.data(), tile.count}, bits, out);
        };
        forEachTile(tensor, begin, end, prefetch, encodeTile, packed ? tileSize : end - begin);
    }

    const cpu::Kernels& m_kernels;
};

} // namespace

std::shared_ptr<const Backend> makeCpuBackend()
{
    return makeCpuBackendPerInstructionSet().front();
}

std::vector<std::shared_ptr<const Backend>> makeCpuBackendPerInstructionSet()
{
    std::vector<std::shared_ptr<const Backend>> backends;
    for (const cpu::Kernels* kernels : cpu::supportedKernels())
        backends.push_back(std::make_shared<CpuBackend>(*kernels));
    return backends;
}

} // namespace quantscope
