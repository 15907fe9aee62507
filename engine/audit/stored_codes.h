#pragma once

#include "engine/model/graph_index.h"
#include "engine/quant/quantizer.h"

namespace quantscope {

/// The constants of a graph, and the values that nodes make of constants alone by casting,
/// multiplying, reshaping or transposing them. Codes that two layers share reach one of them so.
class StoredConstants {
public:
    StoredConstants(const Graph& graph, const GraphIndex& index);

    /// Null if the value is not such.
    [[nodiscard]] const Tensor* find(const std::string& value, int steps = 4) const;
    [[nodiscard]] const Node* producerOf(const std::string& value) const;

    /// The value that a layer reads at that input; for a grouped ConvTranspose, as it is before
    /// nodes take its groups apart. See `LayerWeight::joinedGroups`.
    [[nodiscard]] std::string operandOf(const Node& layer, std::size_t input) const;

private:
    [[nodiscard]] std::optional<Tensor> evaluate(const Node& node, int steps) const;

    const Graph& m_graph;
    const GraphIndex& m_index;
    mutable std::unordered_map<std::string, std::optional<Tensor>> m_made;
};

/// The scales lie along `axis`, in blocks if `blockSize` is positive. Throws where the operands are
/// not the constants of a weight that can be read.
[[nodiscard]] QuantizedTensor assemble(const Tensor* codes, const Tensor* scales,
                                       const Tensor* zeroPoints, std::int64_t axis,
                                       std::int64_t blockSize);

/// How MatMulNBits lays its codes out in bytes.
struct NBitsPacking {
    std::int64_t rows;
    std::int64_t length;
    std::int64_t bits;
    std::int64_t blockSize;
};

/// Its rows are padded to whole blocks, and so are its rows of zero points to whole bytes.
[[nodiscard]] QuantizedTensor unpackNBits(const NBitsPacking& packing, const Tensor* packed,
                                          const Tensor* scales, const Tensor* zeroPoints);

} // namespace quantscope
