# Built and run by `packaging/dev.sh bench`. They are no tests: CTest does not know them.
find_package(benchmark QUIET)
if(NOT benchmark_FOUND)
    return()
endif()

add_executable(bench_kernels bench_kernels.cpp)
target_link_libraries(bench_kernels PRIVATE quantscope_analysis benchmark::benchmark)

add_executable(bench_prediction bench_prediction.cpp)
target_link_libraries(bench_prediction PRIVATE quantscope_workspace)

add_executable(bench_time_left bench_time_left.cpp)
target_link_libraries(bench_time_left PRIVATE quantscope_search)

add_executable(bench_stalls bench_stalls.cpp)
target_link_libraries(bench_stalls PRIVATE quantscope_ui)

add_executable(bench_window bench_window.cpp)
target_link_libraries(bench_window PRIVATE quantscope_ui benchmark::benchmark)
