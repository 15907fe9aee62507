# Enables CUDA where nvcc is found. CMAKE_CUDA_COMPILER is false afterwards if it is not.

option(QUANTSCOPE_CUDA "Build the CUDA back end where nvcc is found" ON)

option(QUANTSCOPE_ALL_GPUS "Build native code for every supported GPU architecture" OFF)

include(CheckLanguage)
if(QUANTSCOPE_CUDA)
    # check_language() remembers that it found none, and nvcc may have been installed since.
    if(NOT CMAKE_CUDA_COMPILER)
        unset(CMAKE_CUDA_COMPILER CACHE)
    endif()
    check_language(CUDA)
else()
    set(CMAKE_CUDA_COMPILER NOTFOUND)
endif()
if(NOT CMAKE_CUDA_COMPILER)
    message(STATUS "Building without the CUDA back end")
    return()
endif()

# The driver compiles PTX for the GPU at hand when it first loads it. What is installed or packaged
# also has native code for each architecture, which takes several times as long to build.
if(NOT DEFINED CACHE{CMAKE_CUDA_ARCHITECTURES})
    if(QUANTSCOPE_ALL_GPUS OR QUANTSCOPE_KERNELS_ONLY)
        set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 86-real 89-real 90)
        execute_process(COMMAND "${CMAKE_CUDA_COMPILER}" --list-gpu-code
                        OUTPUT_VARIABLE known_gpus ERROR_QUIET)
        foreach(architecture IN ITEMS 100 120)
            if(known_gpus MATCHES "sm_${architecture}")
                list(APPEND CMAKE_CUDA_ARCHITECTURES ${architecture}-real)
            endif()
        endforeach()
    else()
        set(CMAKE_CUDA_ARCHITECTURES 75-virtual)
    endif()
endif()
enable_language(CUDA)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12)
    message(WARNING "nvcc ${CMAKE_CUDA_COMPILER_VERSION} has no C++20, so there is no CUDA back end")
    set(CMAKE_CUDA_COMPILER NOTFOUND)
    return()
endif()
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_EXTENSIONS OFF)
if(CMAKE_VERSION VERSION_LESS 3.25.2) # It does not know that nvcc has C++20.
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
endif()
# The static runtime loads the driver only when called, so the programs start without one.
find_package(CUDAToolkit REQUIRED)
