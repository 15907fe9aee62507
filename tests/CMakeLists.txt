add_subdirectory(conformance)
add_subdirectory(gpu)
if(QUANTSCOPE_KERNELS_ONLY)
    return()
endif()

add_subdirectory(benchmarks)

find_package(Qt6 REQUIRED COMPONENTS Test)
set(CMAKE_AUTOMOC ON)

# quantscope_tests(FOLDER libraries...): a Qt Test program for each tst_*.cpp in FOLDER.
function(quantscope_tests folder)
    file(GLOB sources CONFIGURE_DEPENDS "${folder}/tst_*.cpp")
    foreach(source IN LISTS sources)
        cmake_path(GET source STEM name)
        add_executable(${name} "${source}")
        target_link_libraries(${name} PRIVATE Qt6::Test ${ARGN})
        target_compile_definitions(${name} PRIVATE
            SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" CLI_PROGRAM="$<TARGET_FILE:quantscope-cli>")
        # Beside bin, so that the window finds the sample from here too.
        set_target_properties(${name} PROPERTIES
            RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
        add_test(NAME ${name} COMMAND ${name})
        set_tests_properties(${name} PROPERTIES ENVIRONMENT QT_QPA_PLATFORM=offscreen TIMEOUT 600)
    endforeach()
endfunction()

quantscope_tests(base quantscope_base)
quantscope_tests(tensor quantscope_tensor)
quantscope_tests(quant quantscope_backends)
quantscope_tests(backends quantscope_backends quantscope_conformance)
add_subdirectory(cuda)
quantscope_tests(frameworks quantscope_frameworks)
quantscope_tests(model quantscope_runtime)
quantscope_tests(data quantscope_data)
# Run by tests/interop/data/test_tokenizers.py.
add_executable(token_probe data/token_probe.cpp)
set_target_properties(token_probe PROPERTIES
    AUTOMOC OFF RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(token_probe PRIVATE quantscope_text nlohmann_json::nlohmann_json)
quantscope_tests(plan quantscope_plan)
quantscope_tests(fuzz quantscope_plan)
# Compiled here for the linters; packaging/fuzz.sh builds it with libFuzzer.
add_library(fuzz_parsers OBJECT fuzz/fuzz_parsers.cpp)
target_link_libraries(fuzz_parsers PRIVATE quantscope_options)
quantscope_tests(targets quantscope_workspace)
quantscope_tests(metrics quantscope_measure)
quantscope_tests(measure quantscope_workspace)
quantscope_tests(analysis quantscope_workspace)
quantscope_tests(sensitivity quantscope_workspace)
quantscope_tests(allocate quantscope_search)
quantscope_tests(outline quantscope_outline)
quantscope_tests(workspace quantscope_workspace)
quantscope_tests(viewers quantscope_viewers)
quantscope_tests(ui quantscope_ui)
add_dependencies(tst_window quantscope-cli)
add_dependencies(tst_recover_button quantscope-cli)
# Run by `packaging/dev.sh screenshots`.
add_executable(take_screenshots ui/take_screenshots.cpp)
target_link_libraries(take_screenshots PRIVATE Qt6::Test quantscope_ui)
target_compile_definitions(take_screenshots PRIVATE SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")

# Run by hand on real models; see docs/contributing.md.
add_executable(tour EXCLUDE_FROM_ALL ui/tour.cpp)
set_target_properties(tour PROPERTIES AUTOMOC OFF)
target_link_libraries(tour PRIVATE Qt6::Test quantscope_ui)
target_compile_definitions(tour PRIVATE SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")

add_test(NAME includes_point_one_way
         COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}"
                 -P "${CMAKE_CURRENT_SOURCE_DIR}/check_includes.cmake")
