#include "engine/gguf/blocks.h"

#include "engine/base/parallel.h"
#include "engine/gguf/ggml_library.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <cmath>

namespace quantscope {
namespace {

/// The slowest types take about 50 ms for so many, after which a job can be stopped.
constexpr std::size_t valuesPerTask = 1U << 16U;

} // namespace

std::optional<std::string> whyNotInBlocks(Format type, const Shape& shape, const TensorAxes& axes)
{
    const FormatInfo& info = infoOf(type);
    if (shape.size() < 2 || resolveAxis(axes.reduction, shape.size()) + 1 != shape.size())
        return concat("the blocks of ", info.name,
                      " run along the last axis, and the layer does not sum over that");
    if (shape.back() % info.blockSize != 0)
        return concat("its rows of ", shape.back(), " are no multiple of ", info.name,
                      "'s blocks of ", info.blockSize);
    return std::nullopt;
}

bool heedsImportance(Format type)
{
    return infoOf(type).isGgml() && infoOf(type).bits < 8;
}

QuantizedTensor encodeBlocks(const Tensor& weight, Format type, std::span<const float> importance,
                             const Job& job)
{
    listenToGgml();
    const FormatInfo& info = infoOf(type);
    if (const auto reason = whyNotInBlocks(type, weight.shape(), {.reduction = -1}))
        throw badInput(*reason, '.');
    const ggml_type own = ggmlTypeOf(type);
    Shape shape = weight.shape();
    const std::size_t width = shape.back();
    const std::size_t height = shape[shape.size() - 2];
    const std::size_t rowBytes = width / info.blockSize * info.blockBytes;
    shape.back() = static_cast<std::int64_t>(rowBytes);
    QuantizedTensor result{Tensor::allocate(DType::UInt8, shape), {.format = type}};
    const std::vector<float> even(ggml_quantize_requires_imatrix(own) ? width : 0, 1);
    const Tensor rows = weight.reshaped(
        {static_cast<std::int64_t>(weight.size() / width), static_cast<std::int64_t>(width)});
    for (std::size_t matrix = 0; matrix * height * width < weight.size(); ++matrix) {
        const std::span<const float> columns = importance.empty()
            ? even
            : importance.subspan(matrix * width % importance.size(), width);
        parallelChunks(
            height, divideRoundingUp(valuesPerTask, width),
            [&](std::size_t first, std::size_t end) {
                job.throwIfCancelled();
                const std::size_t row = (matrix * height) + first;
                const Tensor part = convert(rows.rows(row, end - first), DType::Float32);
                const std::span<const float> values = part.values<float>();
                if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
                    throw badInput("it holds NaN or infinity.");
                std::byte* const bytes = &result.codes.writable<std::byte>()[row * rowBytes];
                const std::size_t size = ggml_quantize_chunk(
                    own, values.data(), bytes, 0, static_cast<std::int64_t>(end - first),
                    static_cast<std::int64_t>(width), columns.empty() ? nullptr : columns.data());
                if (std::ranges::any_of(values, [](float value) { return std::abs(value) > 65504; })
                    && !ggml_validate_row_data(own, bytes, size))
                    throw badInput("its values are too large for ", info.name, '.');
            });
    }
    return result;
}

Tensor decodeBlocks(const QuantizedTensor& blocks)
{
    const FormatInfo& info = infoOf(blocks.params.format);
    Shape shape = blocks.codes.shape();
    shape.back() = shape.back() / static_cast<std::int64_t>(info.blockBytes) * info.blockSize;
    Tensor values = Tensor::allocate(DType::Float32, shape);
    const ggml_to_float_t decode = ggml_get_type_traits(ggmlTypeOf(info.format))->to_float;
    parallelChunks(values.size(), valuesPerTask, [&](std::size_t first, std::size_t end) {
        decode(&blocks.codes.bytes()[first / info.blockSize * info.blockBytes],
               &values.writable<float>()[first], static_cast<std::int64_t>(end - first));
    });
    return values;
}

QuantizedTensor blocksAround(const QuantizedTensor& blocks, std::size_t first, std::size_t count)
{
    const FormatInfo& info = infoOf(blocks.params.format);
    const std::size_t start = first / info.blockSize;
    const std::size_t end = divideRoundingUp(first + count, info.blockSize);
    return {Tensor::view(DType::UInt8,
                         {1, static_cast<std::int64_t>((end - start) * info.blockBytes)},
                         &blocks.codes.bytes()[start * info.blockBytes], blocks.codes.owner()),
            blocks.params};
}

} // namespace quantscope
