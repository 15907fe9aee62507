# The CUDA back end's source, compiled as C++ against the stand-in headers in host/.
find_package(Boost QUIET COMPONENTS context CONFIG)
if(NOT TARGET Boost::context)
    add_test(NAME tst_cuda_on_host COMMAND "${CMAKE_COMMAND}" -E echo "Skipped: needs Boost.Context")
    set_tests_properties(tst_cuda_on_host PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
    return()
endif()

file(GLOB kernels CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/engine/backends/cuda/*.cu")
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX
    COMPILE_OPTIONS "-include;${CMAKE_CURRENT_SOURCE_DIR}/host/device_arithmetic.h")
get_property(host_code GLOBAL PROPERTY QUANTSCOPE_CUDA_HOST_SOURCES)
add_library(quantscope_emulated_cuda STATIC
    ${kernels} ${host_code} emulated_grid.cpp emulated_runtime.cpp)
target_include_directories(quantscope_emulated_cuda BEFORE PUBLIC host)
target_link_libraries(quantscope_emulated_cuda PUBLIC quantscope_kernels PRIVATE Boost::context)
set_target_properties(quantscope_emulated_cuda PROPERTIES AUTOMOC OFF)

# The alignment check stands in for the GPU's, which faults on a misaligned load.
set(sanitizers -fsanitize=address,alignment,bounds,shift,float-cast-overflow -fno-sanitize-recover=all)
target_compile_options(quantscope_emulated_cuda
    PUBLIC ${sanitizers} -O1 -g1 -fno-strict-aliasing -Wno-unknown-pragmas)
target_link_options(quantscope_emulated_cuda PUBLIC ${sanitizers})

quantscope_tests(. quantscope_emulated_cuda quantscope_cpu quantscope_conformance)
# It takes longest, so it starts first.
set_property(TEST tst_cuda_on_host PROPERTY COST 100)
# The emulator counts leaked handles itself, and LeakSanitizer cannot run in many containers.
set_property(TEST tst_cuda_on_host APPEND PROPERTY ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
