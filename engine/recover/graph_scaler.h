#pragma once

#include "engine/recover/scale_path.h"

namespace quantscope {

/// `weight` with each input channel multiplied by its scale, and each output channel divided by its
/// own. Either list may be empty.
[[nodiscard]] Tensor scaledWeight(const Tensor& weight, const LayerMatrix& matrix,
                                  std::span<const float> inputScales,
                                  std::span<const float> outputScales);

/// Rewrites a float model without changing its result: some layers' input is divided by a scale per
/// channel, and their weights are multiplied by it.
class GraphScaler {
public:
    explicit GraphScaler(const Model& model);

    /// `readers` are the places of layers with the same input. With a path to that input they must
    /// be all that read it; without one, a Mul is put before them.
    void scale(std::span<const std::size_t> readers, const std::optional<ScalePath>& path,
               const std::vector<float>& scales);

    /// Null if nothing was scaled.
    [[nodiscard]] std::shared_ptr<const Model> finish() &&;

private:
    [[nodiscard]] const Tensor& constantAt(GraphIndex::Use use) const;
    void replace(GraphIndex::Use use, Tensor value);
    [[nodiscard]] std::string store(const std::string& name, Tensor value);
    void fold(const ScalePath& path, const std::vector<float>& scales);
    void spreadCeiling(ScalePath::Ceiling ceiling, const Tensor& bounds);

    const Model& m_model;
    GraphFile m_file;
    NamePool m_names;
    std::unordered_map<std::string, std::size_t> m_initializers;
    std::multimap<std::size_t, Node> m_inserted; ///< By the node that each goes before.
    bool m_isChanged = false;
};

} // namespace quantscope
