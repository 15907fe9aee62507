// The search for the range with the least squared error. Costs are integers, so however the work is
// shared out, the search takes the same steps as on the CPU.
#include "engine/backends/cuda/device_tools.h"
#include "engine/quant/mse_search.h"

namespace quantscope::cuda {
namespace {

struct CostArguments {
    Chunk chunk;
    Affine affine;
    ScaleRule rule;
    float unitsPerValue;
    Count* cost;
};

template <DType Type>
__global__ void __launch_bounds__(threadsPerBlock) costKernel(const CostArguments arguments)
{
    Count cost = 0;
    forEachValue<Type>(arguments.chunk, [&](float value) {
        cost += searchCostOf(value, arguments.affine, arguments.rule, arguments.unitsPerValue);
    });
    cost = acrossBlock(cost, Plus());
    if (threadIdx.x == 0)
        atomicAdd(arguments.cost, cost);
}

struct SearchArguments {
    const void* values;
    Grouping grouping;
    GroupWindow groups;
    ScaleRule rule;
    Range* ranges;
};

/// Groups of up to this many get a thread each.
constexpr std::size_t maxForThread = 128;

/// The same for a warp. Longer ones get a block.
constexpr std::size_t maxForWarp = 1024;

/// As much of a group as a block keeps in shared memory.
constexpr std::size_t maxKept = 11264;

template <DType Type>
__global__ void __launch_bounds__(threadsPerBlock)
    searchByThreadKernel(const SearchArguments arguments)
{
    for (std::size_t i = threadInGrid(); i < arguments.groups.count; i += threadsInGrid()) {
        const GroupExtent extent = extentOf(arguments.grouping, arguments.groups.first + i);
        const float units = errorUnitsPerValue(arguments.ranges[i]);
        arguments.ranges[i] =
            searchMseRange(arguments.ranges[i], arguments.rule, [&](Affine affine) {
                Count cost = 0;
                for (std::size_t run = 0; run < extent.runs; ++run) {
                    for (std::size_t k = 0; k < extent.runLength; ++k)
                        cost +=
                            searchCostOf(loadValue<Type>(arguments.values,
                                                         extent.first + (run * extent.stride) + k),
                                         affine, arguments.rule, units);
                }
                return cost;
            });
    }
}

/// Every thread gets the same costs, so all go through the search, and its barriers, in step.
template <DType Type, std::size_t Kept>
__global__ void __launch_bounds__(threadsPerBlock)
    searchByBlockKernel(const SearchArguments arguments)
{
    __shared__ std::array<float, Kept> kept;
    const GroupExtent extent = extentOf(arguments.grouping, arguments.groups.first + blockIdx.x);
    const auto size = static_cast<unsigned>(extent.size());
    const auto load = [&](unsigned k) {
        const auto runLength = static_cast<unsigned>(extent.runLength);
        return loadValue<Type>(arguments.values,
                               extent.first + (k / runLength * extent.stride) + (k % runLength));
    };
    const Range full = arguments.ranges[blockIdx.x];
    for (unsigned k = threadIdx.x; k < size && k < Kept; k += blockDim.x)
        kept[k] = load(k);
    __syncthreads(); // All have read the range that the first thread will replace.

    const float units = errorUnitsPerValue(full);
    const Range best = searchMseRange(full, arguments.rule, [&](Affine affine) {
        Count cost = 0;
        for (unsigned k = threadIdx.x; k < size; k += blockDim.x)
            cost += searchCostOf(k < Kept ? kept[k] : load(k), affine, arguments.rule, units);
        return acrossBlock(cost, Plus());
    });
    if (threadIdx.x == 0)
        arguments.ranges[blockIdx.x] = best;
}

} // namespace

void addSearchCost(Queue queue, Chunk chunk, Affine affine, const ScaleRule& rule,
                   float unitsPerValue, Count* cost)
{
    withType(chunk.type, [&](auto type) {
        launchOver(divideRoundingUp(chunk.count, 8 * packSize), costKernel<decltype(type)::value>,
                   queue, {chunk, affine, rule, unitsPerValue, cost});
    });
}

void searchGroups(Queue queue, Chunk tensor, const Grouping& grouping, GroupWindow groups,
                  ScaleRule rule, Range* ranges)
{
    const SearchArguments arguments{tensor.values, grouping, groups, rule, ranges};
    const std::size_t size = extentOf(grouping, 0).size();
    withType(tensor.type, [&](auto type) {
        constexpr DType chosen = decltype(type)::value;
        if (size <= maxForThread)
            launchOver(groups.count, searchByThreadKernel<chosen>, queue, arguments);
        else if (size <= maxForWarp)
            launch(searchByBlockKernel<chosen, maxForWarp>, groups.count, lanesPerWarp,
                   queue.stream, arguments);
        else
            launch(searchByBlockKernel<chosen, maxKept>, groups.count, threadsPerBlock,
                   queue.stream, arguments);
    });
}

} // namespace quantscope::cuda
