cmake_minimum_required(VERSION 3.25)
project(QuantScope VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "A quantization inspector for ONNX models")

option(QUANTSCOPE_BUILD_TESTS "Build the tests" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release)
endif()

include(packaging/cmake/Dependencies.cmake)
include(packaging/cmake/Targets.cmake)

add_subdirectory(engine)
add_subdirectory(resources)
add_subdirectory(viewers)
add_subdirectory(ui)
add_subdirectory(app)

if(QUANTSCOPE_BUILD_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
