add_library(quantscope_kernels STATIC
    backend.cpp for_each_group.cpp offloading_backend.cpp reference_backend.cpp self_check.cpp)
target_link_libraries(quantscope_kernels PUBLIC quantscope_quant)

# The tests compile these once more, for their emulated device.
file(GLOB cuda_host_code CONFIGURE_DEPENDS cuda/*.cpp)
list(FILTER cuda_host_code EXCLUDE REGEX "no_cuda")
set_property(GLOBAL PROPERTY QUANTSCOPE_CUDA_HOST_SOURCES ${cuda_host_code})

if(CMAKE_CUDA_COMPILER)
    file(GLOB cuda_kernels CONFIGURE_DEPENDS cuda/*.cu)
    add_library(quantscope_cuda STATIC ${cuda_host_code} ${cuda_kernels})
    target_link_libraries(quantscope_cuda PRIVATE CUDA::cudart_static)
    # Each operation rounds as it does on the CPU. The last flag lets kernels use std::array.
    target_compile_options(quantscope_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:
        --fmad=false --prec-div=true --ftz=false --expt-relaxed-constexpr>)
else()
    add_library(quantscope_cuda STATIC cuda/no_cuda.cpp)
endif()
target_link_libraries(quantscope_cuda PUBLIC quantscope_kernels)

if(NOT TARGET hwy::hwy)
    return()
endif()

quantscope_library(cpu cpu PUBLIC quantscope_kernels PRIVATE hwy::hwy)
# The kernels use nothing that the later AVX-512 extensions add, and need two lanes or more.
target_compile_definitions(quantscope_cpu PRIVATE
    "HWY_DISABLED_TARGETS=(HWY_AVX10_2|HWY_AVX3_SPR|HWY_AVX3_ZEN4|HWY_AVX3_DL|HWY_SSSE3|HWY_SCALAR|HWY_ALL_SVE)")
if(QUANTSCOPE_KERNELS_ONLY)
    return()
endif()

add_library(quantscope_backends STATIC devices.cpp versions.cpp)
target_link_libraries(quantscope_backends PUBLIC quantscope_cpu quantscope_cuda PRIVATE hwy::hwy)
if(CMAKE_CUDA_COMPILER)
    set_property(SOURCE versions.cpp
        PROPERTY COMPILE_DEFINITIONS QUANTSCOPE_CUDA_VERSION="${CUDAToolkit_VERSION}")
endif()
