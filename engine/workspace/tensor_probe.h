#pragma once

#include "engine/analysis/tensor_map.h"
#include "engine/workspace/workspace.h"

#include <mutex>

namespace quantscope {

/// One quantizer's tensor, with all that is needed to draw it.
struct TensorScene {
    std::shared_ptr<const TensorMap> map;
    std::string tensor;
    Scheme scheme;
    std::string down; ///< These two say what the map's axes are.
    std::string across;

    // The rest is about the sample, and is empty for a weight.

    std::string sampleName;
    std::vector<std::string> tokens; ///< If not empty, they repeat down the rows.
    std::optional<Picture> picture;
};

/// Reads the values that single quantizers round. The float models that it has run stay loaded for
/// as long as it lives. Any thread may use it.
class TensorProbe {
public:
    /// An activation is the float model's for that evaluation sample, so its errors are those of
    /// this quantizer alone. `plan` is one of the workspace's. Throws if the tensor cannot be seen.
    [[nodiscard]] TensorScene look(const Workspace& workspace, const Plan& plan,
                                   const QuantizerId& id, std::size_t sample,
                                   const Job& job = {}) const;

private:
    [[nodiscard]] TensorScene lookAtActivation(const Workspace& workspace, const Plan& plan,
                                               const QuantizerId& id, std::size_t sample,
                                               const Job& job) const;
    [[nodiscard]] Session sessionFor(const Workspace& workspace, const Job& job) const;

    mutable std::timed_mutex m_loading;
    mutable std::vector<std::pair<std::shared_ptr<const Model>, Session>> m_sessions;
};

} // namespace quantscope
