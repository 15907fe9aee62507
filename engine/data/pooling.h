#pragma once

#include "engine/base/input_file.h"

#include <string>
#include <vector>

namespace quantscope {

/// A way to make one vector of those of a text's tokens.
enum class PoolingMode {
    FirstToken,
    Max,
    Mean,
    SumByRootOfLength,
    MeanWeightedByPosition,
    LastToken,
};

/// How sentence-transformers makes a model's embedding.
struct Pooling {
    std::vector<PoolingMode> modes{PoolingMode::Mean}; ///< Their vectors are concatenated.
    std::vector<std::string> unapplied; ///< The names of the steps that are not known here.
    bool isStated = false;              ///< Otherwise the mean is only assumed.
};

/// Returns the weight of each of the `places` that hold text, in any mode but the maximum.
[[nodiscard]] std::vector<double> poolingWeights(PoolingMode mode,
                                                 const std::vector<std::size_t>& places);

/// Returns the mean if the folder has no pooling module. Throws if the module's settings are
/// missing or not known here.
[[nodiscard]] Pooling poolingOf(const Path& model);

/// Returns the file with the pooling module's settings, or nothing if there is no such module.
[[nodiscard]] Path poolingFileOf(const Path& model);

} // namespace quantscope
