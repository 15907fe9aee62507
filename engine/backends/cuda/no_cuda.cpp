// Stands in for this folder where there is no nvcc.
#include "engine/backends/cuda/cuda_backend.h"

namespace quantscope {
namespace {

constexpr const char* reason = "this build was made without the CUDA Toolkit";

} // namespace

std::optional<std::string> whyNoCuda()
{
    return reason;
}

std::shared_ptr<const GpuBackend> makeCudaBackend(const CudaLimits& /*limits*/)
{
    throw badInput("The device 'cuda' cannot be used: ", reason, '.');
}

} // namespace quantscope
