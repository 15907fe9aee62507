#pragma once

#include "engine/workspace/workspace.h"

namespace quantscope {

/// The model and data that come with the programs.
struct Sample {
    Path model;
    DataSettings data;
    std::size_t layerToShow = 8; ///< block4.pw, which has enough weights to fill a histogram.
};

/// `programFolder` is where the running program lies.
[[nodiscard]] inline Sample bundledSample(const Path& programFolder)
{
    const Path folder = (programFolder / "../share/quantscope/sample").lexically_normal();
    return {folder / "model.onnx",
            {.calibration = folder / "calibration.npz", .evaluation = folder / "test.npz"}};
}

} // namespace quantscope
