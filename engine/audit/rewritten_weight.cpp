#include "engine/audit/rewritten_weight.h"

#include "engine/quant/block_rotation.h"
#include "engine/tensor/tensor_ops.h"

#include <algorithm>
#include <cmath>

namespace quantscope {
namespace {

Tensor restoredValues(const QuantizedTensor& stored)
{
    const std::vector<std::int32_t> codes = unpackCodes(stored.codes);
    const Codec codec = stored.params.codec();
    std::vector<float> values(codes.size());
    for (std::size_t i = 0; i < codes.size(); ++i)
        values[i] = codec.decode(codes[i], stored.params.of(stored.params.grouping.groupOf(i)));
    return Tensor::from(stored.codes.shape(), values);
}

double decibelsAgainst(const Tensor& reference, const Tensor& restored)
{
    const std::span<const float> x = reference.values<float>();
    const std::span<const float> y = restored.values<float>();
    double signal = 0;
    double noise = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
        signal += double{x[i]} * x[i];
        noise += double{x[i] - y[i]} * (x[i] - y[i]);
    }
    return 10 * std::log10(signal / noise);
}

/// `matrix` with a gain on each row and each column, fitted to `target` by turns.
Tensor withFittedGains(const Tensor& matrix, const Tensor& target)
{
    constexpr int turns = 8;
    const auto rows = static_cast<std::size_t>(matrix.shape()[0]);
    const auto columns = static_cast<std::size_t>(matrix.shape()[1]);
    const std::span<const float> wanted = target.values<float>();
    std::vector<float> values = toVector<float>(matrix);
    for (int turn = 0; turn < turns; ++turn) {
        const bool isByRow = turn % 2 == 0;
        std::vector<double> products(isByRow ? rows : columns);
        std::vector<double> squares(products.size());
        const auto forEach = [&](const auto& visit) {
            for (std::size_t row = 0; row < rows; ++row) {
                for (std::size_t column = 0; column < columns; ++column)
                    visit((row * columns) + column, isByRow ? row : column);
            }
        };
        forEach([&](std::size_t i, std::size_t line) {
            products[line] += double{values[i]} * wanted[i];
            squares[line] += double{values[i]} * values[i];
        });
        for (std::size_t line = 0; line < products.size(); ++line)
            products[line] = squares[line] > 0 ? products[line] / squares[line] : 1;
        forEach([&](std::size_t i, std::size_t line) {
            values[i] *= static_cast<float>(products[line]);
        });
    }
    return Tensor::from(matrix.shape(), values);
}

} // namespace

std::optional<RewrittenWeight> findRewriting(const Tensor& matrix, std::size_t reductionAxis,
                                             const QuantizedTensor& stored)
{
    // Gains fit some of any noise, and with few rows or columns they fit much of it.
    constexpr std::int64_t shortestLine = 8;
    constexpr double leastGainDb = 6;
    if (matrix.rank() != 2 || std::ranges::min(matrix.shape()) < shortestLine)
        return std::nullopt;
    const Tensor floats = convert(matrix, DType::Float32);
    const Tensor restored = restoredValues(stored);
    const BlockRotation rotation = BlockRotation::forChannels(matrix.shape()[reductionAxis]);

    RewrittenWeight best{withFittedGains(floats, restored)};
    best.sqnrDb = decibelsAgainst(best.values, restored);
    const Tensor rotated = rotation.apply(
        withFittedGains(floats, rotation.inverse().apply(restored, reductionAxis)), reductionAxis);
    if (const double decibels = decibelsAgainst(rotated, restored); decibels > best.sqnrDb)
        best = {rotated, true, decibels};
    if (best.sqnrDb > std::max(decibelsAgainst(floats, restored), 0.0) + leastGainDb)
        return best;
    return std::nullopt;
}

} // namespace quantscope
