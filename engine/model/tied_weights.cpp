#include "engine/model/tied_weights.h"

#include "engine/model/operators.h"
#include "engine/tensor/tensor_ops.h"

namespace quantscope {
namespace {

bool isTransposeOf(const Tensor& weight, const Tensor& table)
{
    if (table.rank() != 2 || weight.dtype() != table.dtype()
        || weight.shape() != Shape{table.shape()[1], table.shape()[0]})
        return false;
    // A few rows at a time, so that both are read along cache lines.
    constexpr std::size_t tile = 16;
    const std::size_t rows = table.shape()[0];
    const std::size_t columns = table.shape()[1];
    for (std::size_t first = 0; first < rows; first += tile) {
        for (std::size_t column = 0; column < columns; ++column) {
            for (std::size_t row = first; row < std::min(first + tile, rows); ++row) {
                if (floatAt(table, (row * columns) + column)
                    != floatAt(weight, (column * rows) + row))
                    return false;
            }
        }
    }
    return true;
}

} // namespace

std::map<std::string, std::string> findTiedWeights(const std::vector<Layer>& layers)
{
    std::map<std::string, std::string> tied;
    for (const Layer& lookup : layers) {
        if (kindOf(lookup) != LayerKind::Lookup)
            continue;
        const LayerWeight& table = lookup.weights.front();
        for (const Layer& layer : layers) {
            for (const LayerWeight& weight : layer.weights) {
                if (weight.name != table.name && !tied.contains(weight.name)
                    && isTransposeOf(weight.values, table.values) && operatorOf(layer).isProduct())
                    tied.emplace(weight.name, table.name);
            }
        }
    }
    return tied;
}

} // namespace quantscope
