#pragma once

/// Marks a function that CUDA kernels call too, so that there is one definition of it.
#ifdef __CUDACC__
#define QUANTSCOPE_HOST_DEVICE __host__ __device__
#else
#define QUANTSCOPE_HOST_DEVICE
#endif
