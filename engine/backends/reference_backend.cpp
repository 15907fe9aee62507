#include "engine/backends/reference_backend.h"

#include "engine/backends/for_each_group.h"
#include "engine/quant/mse_search.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>

namespace quantscope {
namespace {

class ReferenceBackend final : public Backend {
public:
    [[nodiscard]] std::string description() const override { return "Reference (scalar)"; }

protected:
    [[nodiscard]] GroupRanges findRanges(const Tensor& tensor,
                                         const Grouping& grouping) const override
    {
        GroupRanges result(grouping.groupCount());
        for (std::size_t i = 0; i < tensor.size(); ++i) {
            const float value = floatAt(tensor, i);
            const std::size_t group = grouping.groupOf(i);
            if (std::isfinite(value))
                result.set(
                    group,
                    {std::min(result.lower[group], value), std::max(result.upper[group], value)});
            else
                result.hasNonFinite = true;
        }
        return result;
    }

    [[nodiscard]] Tensor encode(const Tensor& tensor, const QuantParams& params) const override
    {
        const Codec codec = params.codec();
        std::vector<std::int32_t> codes(tensor.size());
        for (std::size_t i = 0; i < codes.size(); ++i)
            codes[i] = codec.encode(floatAt(tensor, i), params.of(params.grouping.groupOf(i)));
        return packCodes(params.format, tensor.shape(), codes);
    }

    [[nodiscard]] Tensor decode(const QuantizedTensor& quantized) const override
    {
        const QuantParams& params = quantized.params;
        const std::vector<std::int32_t> codes = unpackCodes(quantized.codes);
        const Codec codec = params.codec();
        std::vector<float> values(codes.size());
        for (std::size_t i = 0; i < codes.size(); ++i)
            values[i] = codec.decode(codes[i], params.of(params.grouping.groupOf(i)));
        return Tensor::from(quantized.codes.shape(), values);
    }

    void searchMse(const Tensor& tensor, const Quantizer& quantizer, GroupRanges& ranges,
                   const Job& job) const override
    {
        forEachGroup(
            tensor, quantizer.grouping, job, [&](std::size_t group, std::span<const float> values) {
                const float units = errorUnitsPerValue(ranges[group]);
                ranges.set(group, searchMseRange(ranges[group], quantizer.rule, [&](Affine affine) {
                               job.throwIfCancelled();
                               std::uint64_t cost = 0;
                               for (const float value : values)
                                   cost += searchCostOf(value, affine, quantizer.rule, units);
                               return cost;
                           }));
            });
    }

    void gather(const Tensor& tensor, const QuantParams& params, const Grouping& channels,
                Measurement& result) const override
    {
        const Codec codec = params.codec();
        for (std::size_t i = 0; i < tensor.size(); ++i) {
            const float value = floatAt(tensor, i);
            const GroupParams group = params.of(params.grouping.groupOf(i));
            const float restored = codec.roundTrip(value, group);
            const float error = restored - value;
            result.totals.add(value, error, codec.clips(value, group));
            result.channelSignal[channels.groupOf(i)] += double{value} * value;
            result.channelNoise[channels.groupOf(i)] += double{error} * error;
            result.values.add(value);
            result.dequantized.add(restored);
            result.errors.add(error);
        }
    }
};

} // namespace

std::shared_ptr<const Backend> makeReferenceBackend()
{
    return std::make_shared<ReferenceBackend>();
}

} // namespace quantscope
