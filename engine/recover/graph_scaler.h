#pragma once

#include "engine/quant/block_rotation.h"
#include "engine/recover/scale_path.h"

namespace quantscope {

/// `weight` with each input channel multiplied by its scale, and each output channel divided by its
/// own. Either list may be empty.
[[nodiscard]] Tensor scaledWeight(const Tensor& weight, const LayerMatrix& matrix,
                                  std::span<const float> inputScales,
                                  std::span<const float> outputScales);

/// Rewrites a float model without changing its result: some layers' input is scaled or rotated, and
/// their weights make up for it.
class GraphScaler {
public:
    explicit GraphScaler(const Model& model);

    /// `readers` are the places of layers with the same input. With a path to that input they must
    /// be all that read it; without one, a Mul is put before them.
    void scale(std::span<const std::size_t> readers, const std::optional<ScalePath>& path,
               const std::vector<float>& scales);

    /// Rotates the input of `readers`, and their weights. `means`, unless empty, are taken off the
    /// input first, and each reader needs a bias to make up for them. They come out of the constant
    /// `offset` if there is one, and are otherwise subtracted. `rank` is the input's, or 0.
    void rotate(std::span<const std::size_t> readers, const BlockRotation& rotation,
                const std::vector<float>& means, std::optional<GraphIndex::Use> offset,
                std::size_t rank);

    /// Null if nothing was changed.
    [[nodiscard]] std::shared_ptr<const Model> finish() &&;

private:
    [[nodiscard]] const Tensor& constantAt(GraphIndex::Use use) const;
    void replace(GraphIndex::Use use, Tensor value);
    [[nodiscard]] std::string store(const std::string& name, Tensor value);
    [[nodiscard]] std::string insert(std::size_t before, const std::string& op,
                                     std::vector<std::string> inputs, const std::string& hint,
                                     std::vector<Attribute> attributes = {});
    [[nodiscard]] std::string storeList(const std::string& name, const Shape& values);
    [[nodiscard]] std::string insertRotation(std::size_t before, const std::string& value,
                                             const Tensor& matrix, std::int64_t channels,
                                             std::size_t rank);
    [[nodiscard]] std::string insertProduct(std::size_t before, const std::string& value,
                                            const Tensor& matrix);
    void addToBias(const Layer& layer, const std::vector<float>& means);
    void fold(const ScalePath& path, const std::vector<float>& scales);
    void spreadCeiling(ScalePath::Ceiling ceiling, const Tensor& bounds);

    const Model& m_model;
    GraphFile m_file;
    NamePool m_names;
    std::unordered_map<std::string, std::size_t> m_initializers;
    std::multimap<std::size_t, Node> m_inserted;     ///< By the node that each goes before.
    std::map<std::int64_t, std::string> m_rotations; ///< The stored matrices, by their size.
    bool m_isChanged = false;
};

} // namespace quantscope
