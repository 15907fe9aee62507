# These need a GPU to run, and nothing but a compiler and nvcc to build.

add_executable(gpu_conformance gpu_conformance.cpp)
target_link_libraries(gpu_conformance PRIVATE quantscope_conformance quantscope_cuda)
add_test(NAME gpu_conformance COMMAND gpu_conformance)
set_tests_properties(gpu_conformance PROPERTIES SKIP_RETURN_CODE 77)

if(CMAKE_CUDA_COMPILER)
    add_executable(gpu_benchmark gpu_benchmark.cpp)
    target_link_libraries(gpu_benchmark PRIVATE quantscope_cuda CUDA::cudart_static)
endif()

add_executable(gpu_thresholds gpu_thresholds.cpp)
find_package(Threads REQUIRED)
target_link_libraries(gpu_thresholds PRIVATE quantscope_cuda Threads::Threads)
if(TARGET quantscope_cpu)
    target_link_libraries(gpu_thresholds PRIVATE quantscope_cpu)
    target_compile_definitions(gpu_thresholds PRIVATE QUANTSCOPE_HAS_CPU_BACKEND)
endif()
